#include "filter/terms.h"

#include "base/text.h"
#include "model/change.h"

#include <fnmatch.h>
#include <strings.h>

static Match match_if(bool condition)
{
    return condition ? MATCH_YES : MATCH_NO;
}

static bool order_holds(const Term *term, int order)
{
    unsigned found = ORDER_EQUAL;
    if (order < 0)
        found = ORDER_BELOW;
    else if (order > 0)
        found = ORDER_ABOVE;
    return term->orders & (found);
}

bool operand_names_table(const Operand *operand, const Relation *relation)
{
    char *qualified = relation_name(relation);
    const char *glob = operand->text.data;
    int flags = operand->quoted ? 0 : FNM_CASEFOLD;
    bool found = false;
    /* Only a pattern with a dot is about the schema, or p* would match all of public. */
    if (operand->pattern)
        found = pattern_matches(operand->pattern, slice_of(qualified), &(Interruption){0});
    else
        found = fnmatch(glob, relation->name.data, flags) == 0 ||
                (strchr(glob, '.') && fnmatch(glob, qualified, flags) == 0);
    free(qualified);
    return found;
}

static int32_t find_table(const Term *term, const Relation *relation)
{
    for (size_t i = 0; i < term->operands.count; i++)
        if (operand_names_table(&term->operands.items[i], relation))
            return true;
    return false;
}

int32_t filter_find_column(const Relation *relation, Slice name)
{
    size_t exact = relation_find_column(relation, name, 0);
    for (size_t i = 0; i < relation->column_count && exact == SIZE_MAX; i++)
        if (strcasecmp(relation->columns[i].name.data, name.data) == 0)
            return (int32_t)i;
    return exact == SIZE_MAX ? -1 : (int32_t)exact;
}

static int32_t look_up(Term *term, const Relation *relation)
{
    while (term->by_relation.count <= relation->id)
        ARRAY_PUSH(term->by_relation, 0);
    int32_t *known = &term->by_relation.items[relation->id];
    if (*known == 0)
        *known = 2 + (term->kind == TERM_TABLE ? find_table(term, relation)
                                               : filter_find_column(relation, term->column));
    return *known - 2;
}

static bool names_table(Term *term, const Event *event)
{
    if (event->kind == EVENT_TRUNCATE) {
        for (size_t i = 0; i < event->truncate.count; i++)
            if (look_up(term, event->truncate.tables[i]))
                return true;
        return false;
    }
    return (event->relation && look_up(term, event->relation)) ||
           (event->kind == EVENT_SCHEMA && look_up(term, event->previous_relation));
}

static bool holds_text(const Column *column)
{
    static const char *const starts[] = {"text", "char", "varchar", "citext"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (column->type.length >= strlen(starts[i]) &&
            strncasecmp(column->type.data, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static bool value_satisfies(Filter *filter, const Term *term, const Operand *operand,
                            const Column *column, Value value)
{
    if (operand->is_null)
        return value_is_known(value) && order_holds(term, value.state != VALUE_NULL);
    if (value.state != VALUE_SENT)
        return false;
    if (operand->pattern)
        return pattern_matches(operand->pattern, value.text, &filter->interruption);
    Decimal number;
    /* As codes, 007 and 7 are not the same. */
    bool tests_equality = !(term->orders & ORDER_BELOW) == !(term->orders & ORDER_ABOVE);
    if (operand->is_decimal && !(tests_equality && holds_text(column)))
        return decimal_parse(value.text, &number)
                   ? order_holds(term, decimal_compare(number, operand->decimal))
                   : term->orders == (ORDER_BELOW | ORDER_ABOVE);
    size_t shared = MIN(value.text.length, operand->text.length);
    int order = shared ? memcmp(value.text.data, operand->text.data, shared) : 0;
    return order_holds(
        term, order ? order : (value.text.length > shared) - (operand->text.length > shared));
}

static bool image_satisfies(Filter *filter, const Term *term, const Event *event,
                            const Value *image, int32_t column)
{
    /* a!=1,2 means neither. */
    bool needs_all = term->orders == (ORDER_BELOW | ORDER_ABOVE);
    if (!image)
        return false;
    for (size_t i = 0; i < term->operands.count; i++)
        if (value_satisfies(filter, term, &term->operands.items[i],
                            &event->relation->columns[column], image[column]) != needs_all)
            return !needs_all;
    return needs_all;
}

static Match column_changed(const Event *event, Slice name)
{
    int32_t column = event->kind == EVENT_UPDATE ? filter_find_column(event->relation, name) : -1;
    if (column < 0)
        return MATCH_NO;
    Difference difference = change_column(event, (size_t)column).difference;
    return difference == DIFFERENCE_UNKNOWN ? MATCH_UNKNOWN
                                            : match_if(difference == DIFFERENCE_CHANGED);
}

static bool image_contains(const Event *event, const Value *image, Slice word)
{
    for (size_t i = 0; image && i < event->relation->column_count; i++)
        if (image[i].state == VALUE_SENT && text_search(image[i].text, word) != SIZE_MAX)
            return true;
    return false;
}

bool event_contains(const Event *event, Slice word)
{
    if (event->kind == EVENT_MESSAGE)
        return text_search(event->message.prefix, word) != SIZE_MAX ||
               text_search(event->message.content, word) != SIZE_MAX;
    return image_contains(event, event->after, word) ||
           image_contains(event, event->before, word) || text_search(event->text, word) != SIZE_MAX;
}

static Match judge_operand(const Term *term, const Operand *operand, const Transaction *transaction,
                           const Event *event)
{
    Timestamp time = event->time ? event->time : transaction->time;
    Position position = event->kind == EVENT_BEGIN ? transaction->position : event->position;
    switch (term->kind) {
    case TERM_KIND:
        return match_if(operand->number >> event->kind & 1);
    case TERM_XID:
        return match_if(transaction->has_xid && transaction->xid == operand->number);
    case TERM_SINCE:
        return match_if(time && time >= (Timestamp)operand->number);
    case TERM_UNTIL:
        return match_if(time && time <= (Timestamp)operand->number);
    case TERM_POSITION:
        return match_if(
            order_holds(term, (position > operand->number) - (position < operand->number)));
    case TERM_CHANGED:
        return column_changed(event, operand->text);
    default:
        return match_if(event_contains(event, operand->text));
    }
}

static bool shows_value(const Value *image, int32_t column)
{
    return image && value_is_known(image[column]);
}

static Match judge_column(Filter *filter, Term *term, const Event *event)
{
    int32_t column = event_is_row_change(event->kind) ? look_up(term, event->relation) : -1;
    if (column < 0)
        return MATCH_NO;
    if (!shows_value(event->after, column) && !shows_value(event->before, column))
        return MATCH_UNKNOWN;
    return match_if(image_satisfies(filter, term, event, event->after, column) ||
                    image_satisfies(filter, term, event, event->before, column));
}

static Match judge_term(Filter *filter, Term *term, const Transaction *transaction,
                        const Event *event)
{
    if (term->kind == TERM_TABLE)
        return match_if(names_table(term, event));
    if (term->kind == TERM_COMPARE || term->kind == TERM_REGEX)
        return judge_column(filter, term, event);
    Match best = MATCH_NO;
    for (size_t i = 0; i < term->operands.count && best != MATCH_YES; i++) {
        Match match = judge_operand(term, &term->operands.items[i], transaction, event);
        best = MAX(best, match);
    }
    return best;
}

static bool outline_suffices(Term *term, const Transaction *transaction, const Event *outline)
{
    switch (term->kind) {
    case TERM_TABLE:
        return event_is_row_change(outline->kind);
    case TERM_COMPARE:
    case TERM_REGEX:
        return !event_is_row_change(outline->kind) || look_up(term, outline->relation) < 0;
    case TERM_CHANGED:
        return outline->kind != EVENT_UPDATE;
    case TERM_SINCE:
    case TERM_UNTIL:
        return transaction->commit_lsn != 0; /* then the rows have no time of their own */
    default:
        return term->kind != TERM_WORD;
    }
}

static Match judge(Filter *filter, const Transaction *transaction, const Event *event,
                   bool is_outline)
{
    /* What matches may have been in these, so no filter hides them. */
    if (event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE)
        return MATCH_YES;
    Match worst = MATCH_YES;
    for (size_t i = 0; i < filter->terms.count && worst != MATCH_NO; i++) {
        Term *term = &filter->terms.items[i];
        if (is_outline && !outline_suffices(term, transaction, event)) {
            worst = MATCH_UNKNOWN;
            continue;
        }
        Match match = judge_term(filter, term, transaction, event);
        /* A negated value leaves out only the changes that are seen to have it. */
        if (term->negated && match == MATCH_UNKNOWN && term->kind != TERM_CHANGED)
            match = MATCH_NO;
        if (term->negated && match != MATCH_UNKNOWN)
            match = match_if(match == MATCH_NO);
        worst = MIN(worst, match);
    }
    return worst;
}

Match filter_prejudge(Filter *filter, const Transaction *transaction, const Event *outline)
{
    return judge(filter, transaction, outline, true);
}

Match filter_judge(Filter *filter, const Transaction *transaction, const Event *event)
{
    return judge(filter, transaction, event, false);
}

static bool demands_table(const Term *term)
{
    return !term->negated &&
           (term->kind == TERM_TABLE || term->kind == TERM_COMPARE || term->kind == TERM_REGEX);
}

bool filter_admits_relation(Filter *filter, const Relation *relation)
{
    for (size_t i = 0; i < filter->terms.count; i++) {
        Term *term = &filter->terms.items[i];
        if (demands_table(term) && look_up(term, relation) == (term->kind == TERM_TABLE ? 0 : -1))
            return false;
    }
    return true;
}

bool filter_admits_table(const Filter *filter, Slice schema, Slice name)
{
    Relation relation = {.schema = schema, .name = name};
    for (size_t i = 0; filter && i < filter->terms.count; i++) {
        const Term *term = &filter->terms.items[i];
        if (term->kind == TERM_TABLE && find_table(term, &relation) == term->negated)
            return false;
    }
    return true;
}

static bool judges_values(const Term *term)
{
    return term->kind == TERM_COMPARE || term->kind == TERM_REGEX || term->kind == TERM_WORD;
}

size_t filter_count_value_terms(const Filter *filter)
{
    size_t count = 0;
    for (size_t i = 0; filter && i < filter->terms.count; i++)
        count += judges_values(&filter->terms.items[i]);
    return count;
}

bool filter_picks_events(const Filter *filter)
{
    for (size_t i = 0; filter && i < filter->terms.count; i++)
        if (filter->terms.items[i].kind != TERM_TABLE && !judges_values(&filter->terms.items[i]))
            return true;
    return false;
}

bool filter_reads_column(const Filter *filter, Slice name)
{
    for (size_t i = 0; filter && i < filter->terms.count; i++) {
        const Term *term = &filter->terms.items[i];
        if (term->kind == TERM_WORD ||
            (judges_values(term) && strcasecmp(term->column.data, name.data) == 0))
            return true;
    }
    return false;
}

static bool has_unknown_value(const Relation *relation, const Value *row)
{
    for (size_t i = 0; i < relation->column_count; i++)
        if (!value_is_known(row[i]) && relation->columns[i].generated != GENERATED_VIRTUAL)
            return true;
    return false;
}

Match filter_judge_row(Filter *filter, const Relation *relation, Value *row)
{
    const Event event = {EVENT_INSERT, .relation = relation, .after = row};
    Match worst = MATCH_YES;
    for (size_t i = 0; i < filter->terms.count && worst != MATCH_NO; i++) {
        Term *term = &filter->terms.items[i];
        if (!judges_values(term))
            continue;
        Match match = judge_term(filter, term, &(Transaction){0}, &event);
        if (match == MATCH_NO && term->kind == TERM_WORD && has_unknown_value(relation, row))
            match = MATCH_UNKNOWN;
        if (term->negated && match != MATCH_UNKNOWN)
            match = match_if(match == MATCH_NO);
        worst = MIN(worst, match);
    }
    return worst;
}

Interruption *filter_interruption(Filter *filter)
{
    return &filter->interruption;
}

bool filter_needs_table(const Filter *filter)
{
    for (size_t i = 0; i < filter->terms.count; i++)
        if (demands_table(&filter->terms.items[i]))
            return true;
    return false;
}

static bool has_term(const Filter *filter, TermKind kind)
{
    for (size_t i = 0; filter && i < filter->terms.count; i++)
        if (filter->terms.items[i].kind == kind)
            return true;
    return false;
}

bool filter_needs_recall(const Filter *filter)
{
    return has_term(filter, TERM_CHANGED);
}

bool filter_needs_time(const Filter *filter)
{
    return has_term(filter, TERM_SINCE) || has_term(filter, TERM_UNTIL);
}
