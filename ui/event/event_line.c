#include "ui/event/event_line.h"

#include "base/json_text.h"
#include "base/text.h"
#include "diff/schema_summary.h"
#include "export/export.h"
#include "ui/widgets/name_text.h"
#include "ui/widgets/value_text.h"

#include <inttypes.h>

enum {
    ROOMY = 60,
    WIDE = 100,
    SHORT_NAME = 12,
    SHORT_KEY = 9,
    LARGEST_DOCUMENT = 64 << 10,
    KIND_WIDTH = 10,
    KEY_WIDTH = 8,
    SHORTEST_VALUE = 14,
    MESSAGE_SHOWN = 2000,
    MEASURED_RELATIONS = 200
};

static const struct {
    char sign;
    Style style;
} looks[] = {[EVENT_BEGIN] = {' ', STYLE_TITLE},      [EVENT_COMMIT] = {' ', STYLE_TITLE},
             [EVENT_INSERT] = {'+', STYLE_INSERT},    [EVENT_UPDATE] = {'~', STYLE_UPDATE},
             [EVENT_DELETE] = {'-', STYLE_DELETE},    [EVENT_READ] = {'=', STYLE_NAME},
             [EVENT_TRUNCATE] = {'!', STYLE_WARNING}, [EVENT_MESSAGE] = {'"', STYLE_NAME},
             [EVENT_ORIGIN] = {'@', STYLE_QUIET},     [EVENT_SCHEMA] = {'#', STYLE_SCHEMA},
             [EVENT_GAP] = {'!', STYLE_WARNING},      [EVENT_UNDECODABLE] = {'?', STYLE_WARNING},
             [EVENT_CONTROL] = {'@', STYLE_QUIET}};

Style event_style(EventKind kind)
{
    return looks[kind].style;
}

static void add_kind(Line *line, EventKind kind, bool is_brief)
{
    int start = line->width;
    line_add(line, looks[kind].style, "%c ", looks[kind].sign);
    if (is_brief && event_is_row_change(kind))
        return;
    line_add(line, looks[kind].style, "%s ", event_name(kind));
    line_pad(line, start + KIND_WIDTH);
}

void event_line_add_kind(Line *line, EventKind kind)
{
    add_kind(line, kind, line->limit < ROOMY);
}

void event_line_add_table(Line *line, const Relation *relation, bool with_schema)
{
    if (with_schema && relation->schema.length) {
        line_add_data(line, STYLE_QUIET, relation->schema);
        line_add(line, STYLE_QUIET, ".");
    }
    line_add_data(line, STYLE_NAME, relation->name);
}

static int room_of(const Line *line)
{
    return line->limit - line->width;
}

static void add_column_name(Line *line, const Relation *relation, size_t column, int width)
{
    Slice name = relation->columns[column].name;
    size_t alike = 0;
    for (size_t i = 0; name.length > (size_t)width && i < relation->column_count; i++)
        alike = name_likeness(name, relation->columns[i].name, alike);
    name_text_add(line, STYLE_QUIET, name, alike, width);
}

static void add_transition(Line *line, ColumnDiff diff, int width)
{
    ValuePair pair = value_pair(diff);
    int after =
        diff.after.state == VALUE_SENT ? text_width(diff.after.text, width) : (int)strlen("NULL");
    int room = room_of(line) - (int)strlen(" > ");
    line_pad(line, line->width + 1);
    value_text_add(line, &pair, SIDE_BEFORE,
                   MIN(width, MAX(MAX(room / 2, room - after - 1), SHORT_KEY)));
    line_add(line, STYLE_QUIET, " → ");
    value_text_add(line, &pair, SIDE_AFTER, MIN(width, room_of(line)));
}

static bool is_document(Value value)
{
    return value.state == VALUE_SENT && value.text.length < LARGEST_DOCUMENT &&
           slice_starts(value.text, "{") && json_is_valid(value.text);
}

/* As in "notify.sms false → true". False if the values are no JSON objects that differ. */
static bool add_json_change(Line *line, const Event *change, size_t column, int width)
{
    ColumnDiff diff = change_column(change, column);
    if (!is_document(diff.before) || !is_document(diff.after))
        return false;
    Comparison comparison = compare_json(&diff.before.text, &diff.after.text);
    bool differs = comparison.paths.count;
    if (differs) {
        const char *noted = comparison.paths.items[0] + strlen("$");
        Slice path = {noted, (size_t)(strrchr(noted, ' ') - noted)};
        if (room_of(line) > ROOMY || !slice_skip(&path, "."))
            add_column_name(line, change->relation, column, room_of(line) / 3);
        name_text_add(line, STYLE_QUIET, path, path.length, MAX(room_of(line) / 2, SHORT_NAME));
        Value *sides[] = {&diff.before, &diff.after};
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            sides[i]->text =
                comparison.first_values[i].length ? comparison.first_values[i] : slice_of("(none)");
            sides[i]->is_json = true;
        }
        add_transition(line, diff, width);
        if (comparison.path_count > 1)
            line_add(line, STYLE_QUIET, " and %s more",
                     label_count(comparison.path_count - 1).text);
    }
    comparison_free(&comparison);
    return differs;
}

static void add_column(Line *line, const Event *change, size_t column, Side side, int width)
{
    ColumnDiff diff = change_column(change, column);
    bool is_changed = diff.difference == DIFFERENCE_CHANGED;
    if (is_changed && add_json_change(line, change, column, width))
        return;
    add_column_name(line, change->relation, column, MAX(2 * room_of(line) / 5, SHORT_NAME));
    if (is_changed) {
        add_transition(line, diff, width);
        return;
    }
    ValuePair pair = value_pair(diff);
    /* A recalled value brings its own sign. */
    line_add(line, STYLE_QUIET, pair.values[side].recalled ? " " : "=");
    value_text_add(line, &pair, side, width);
}

static Side telling_side(const Event *change)
{
    return change->kind == EVENT_DELETE ? SIDE_BEFORE : SIDE_AFTER;
}

static int value_width(const Line *line)
{
    return MAX(line->limit / 5, SHORTEST_VALUE);
}

static void add_key(Line *line, const Event *change, int width)
{
    for (size_t i = 0, added = 0; i < change->relation->column_count; i++)
        if (change->relation->columns[i].key) {
            line_add(line, STYLE_QUIET, added++ ? ", " : "");
            add_column(line, change, i, telling_side(change), width);
        }
}

void event_line_add_key(Line *line, const Event *change)
{
    add_key(line, change, value_width(line));
}

void event_line_add_values(Line *line, const Event *change)
{
    int start = line->width;
    add_key(line, change, MAX(line->limit / 9, SHORT_KEY));
    if (line->width > start)
        line_pad(line, MAX(line->width + 2, line->limit < ROOMY ? 0 : start + KEY_WIDTH));
    Side side = telling_side(change);
    size_t added = 0;
    bool is_same = change->kind == EVENT_UPDATE;
    bool is_certain = true;
    for (size_t i = 0; i < change->relation->column_count && !line->is_cut; i++) {
        ColumnDiff diff = change_column(change, i);
        is_same &= diff.difference == DIFFERENCE_NONE;
        is_certain &= !diff.before.recalled;
        if (change->relation->columns[i].key || diff.difference == DIFFERENCE_NONE ||
            !value_is_known(side == SIDE_BEFORE ? diff.before : diff.after))
            continue;
        /* Without the old row, nothing says which of these have changed. */
        bool is_whole_row = change->kind == EVENT_UPDATE && !change->before && !change->recalled;
        if (added++)
            line_add(line, STYLE_QUIET, ", ");
        else if (is_whole_row)
            line_add(line, STYLE_ABSENT, "? → ");
        add_column(line, change, i, side, value_width(line));
    }
    if (is_same)
        line_add(line, STYLE_ABSENT, is_certain ? "no value changed" : "≈ no value changed");
}

static bool shows_schema(const Relation *relation, int width)
{
    return width >= WIDE || !slice_is(relation->schema, "public");
}

static int longest_name(int width)
{
    return width / (width < WIDE ? 5 : 4);
}

void event_line_add_short_table(Line *line, RelationSet *relations, const Relation *relation,
                                bool with_schema, int width)
{
    Line whole = line_start(width);
    event_line_add_table(&whole, relation, with_schema);
    size_t alike = 0;
    for (uint32_t id = MIN(relation_set_count(relations), MEASURED_RELATIONS); whole.is_cut && id;
         id--) {
        const Relation *other = relation_set_get(relations, id);
        alike = name_likeness(relation->name, other->name, alike);
        /* Only their schemas tell these apart. */
        if (slice_equal(relation->name, other->name) &&
            !slice_equal(relation->schema, other->schema)) {
            line_free(&whole);
            whole = line_start(line->limit);
            event_line_add_table(&whole, relation, true);
            whole.is_cut = false;
        }
    }
    if (whole.is_cut)
        name_text_add(line, STYLE_NAME, relation->name, alike, width);
    else
        line_add_line(line, &whole);
    line_free(&whole);
}

static void add_statement(Line *line, Slice sql)
{
    int start = line->width;
    line_add(line, STYLE_SCHEMA, "# DDL");
    line_pad(line, start + KIND_WIDTH);
    Buffer text = {0};
    text_add_on_one_line(&text, slice_trim(utf8_head(sql, MESSAGE_SHOWN)));
    line_add_data(line, STYLE_CODE, buffer_slice(&text));
    buffer_free(&text);
}

void event_line_add(Line *line, Store *store, const Event *event, int name_width)
{
    if (event_holds_ddl(event)) {
        add_statement(line, event->message.content);
        return;
    }
    add_kind(line, event->kind,
             line->limit < ROOMY ||
                 (line->limit < WIDE && (name_width > SHORT_NAME || line->width > KIND_WIDTH / 2)));
    if (event_is_row_change(event->kind)) {
        int start = line->width;
        event_line_add_short_table(line, store_relations(store), event->relation,
                                   shows_schema(event->relation, line->limit),
                                   MAX(longest_name(line->limit), SHORT_NAME));
        line_pad(line, MAX(line->width, start + name_width) + 2);
        event_line_add_values(line, event);
        return;
    }
    if (event->kind == EVENT_SCHEMA) {
        Buffer summary = {0};
        schema_event_add_summary(&summary, event);
        event_line_add_short_table(line, store_relations(store), event->relation,
                                   shows_schema(event->relation, line->limit),
                                   MAX(longest_name(line->limit), SHORT_NAME));
        line_pad(line, line->width + 2);
        line_add_data(line, STYLE_PLAIN, buffer_slice(&summary));
        buffer_free(&summary);
        return;
    }
    Event brief = *event;
    if (event->kind == EVENT_MESSAGE)
        brief.message.content = slice_head(event->message.content, MESSAGE_SHOWN);
    Buffer text = {0};
    export_describe(&text, store_info(store), &brief);
    line_add_data(line, STYLE_PLAIN, buffer_slice(&text));
    buffer_free(&text);
}

int event_line_name_width(RelationSet *relations, int width)
{
    int widest = 0;
    for (uint32_t id = MIN(relation_set_count(relations), MEASURED_RELATIONS); id; id--) {
        const Relation *relation = relation_set_get(relations, id);
        Line line = line_start(longest_name(width));
        event_line_add_table(&line, relation, shows_schema(relation, width));
        widest = MAX(widest, line.width);
        line_free(&line);
    }
    return width < ROOMY ? 0 : widest;
}

Label transaction_name(const Transaction *transaction)
{
    if (transaction->has_xid)
        return label_format("%" PRIu64, transaction->xid);
    if (transaction->grouping == GROUPING_NET_CHANGE)
        return net_change_label(transaction);
    return label_format("%s", grouping_name(transaction->grouping));
}

void transaction_line_add_head(Line *line, const Transaction *transaction)
{
    line_add(line, STYLE_TITLE, "%s", transaction_name(transaction).text);
    if (transaction->time)
        line_add(line, STYLE_QUIET, "  %.*s", line->limit < ROOMY ? 8 : 12,
                 timestamp_clock(transaction->time).text);
}

void transaction_line_add_tables(Line *line, RelationSet *relations, const Transaction *transaction)
{
    for (const TableSummary *table = transaction->tables;
         table < transaction->tables + SUMMARY_TABLES && table->relation; table++) {
        line_pad(line, line->width + 2);
        event_line_add_short_table(line, relations, relation_set_get(relations, table->relation),
                                   false, MAX(longest_name(line->limit), SHORT_NAME));
        static const char *const nouns[] = {"insert", "update", "delete"};
        const uint32_t counts[] = {table->inserts, table->updates, table->deletes};
        for (int i = 0; i < 3; i++)
            if (counts[i])
                line_add(line, looks[EVENT_INSERT + i].style, " %s",
                         label_plural(counts[i], nouns[i]).text);
    }
    line_add(line, STYLE_QUIET, transaction->more_tables ? "  and more" : "");
    for (int kind = EVENT_TRUNCATE; kind <= EVENT_CONTROL; kind++)
        if (transaction_holds(transaction, (EventKind)kind))
            line_add(line, looks[kind].style, "  %s", event_name((EventKind)kind));
}
