#include "ui/views/verify/items.h"

#include "diagnose/verify/output.h"
#include "ui/widgets/name_text.h"

enum {
    STATE_WIDTH = 12
};

static const struct {
    const char *sign;
    Style style;
    const char *meaning;
} states[] = {
    [ROW_EXTRA] = {"+", STYLE_DELETE, "The target has this row, and should not."},
    [ROW_DIFFERENT] = {"~", STYLE_UPDATE, "No change on its way explains the difference."},
    [ROW_MISSING] = {"-", STYLE_DELETE,
                     "The target lacks this row, and no change on its way brings it."},
    [ROW_BEHIND] = {"…", STYLE_QUIET, "A change to this row is still on its way."},
    [ROW_EQUAL] = {"=", STYLE_GOOD, NULL},
};

static void add_name(Line *line, const TablePair *pair, int width)
{
    char *name = pair_name(pair);
    int limit = width ? line_open_field(line, width) : 0;
    Slice shown = slice_of(name);
    if (width && shown.length > (size_t)width)
        slice_skip(&shown, "public.");
    name_text_add(line, STYLE_NAME, shown, shown.length, line->limit - line->width);
    if (width)
        line_close_field(line, limit);
    free(name);
}

static void add_key(Line *line, const VerifiedItem *item)
{
    Buffer key = {0};
    comparison_add_key(&key, item->pair, &item->row);
    Line part = line_start(line->limit / 4);
    line_add_data(&part, STYLE_PLAIN, buffer_slice(&key));
    line_add_line(line, &part);
    line_free(&part);
    buffer_free(&key);
}

static ValuePair pair_values(const RowComparison *row, size_t column)
{
    ColumnDiff diff = {.difference = DIFFERENCE_ONE_SIDED};
    if (row->source.values)
        diff.before = row->source.values[column];
    /* Or a number that SQLite has as one would stand beside the same in quotes. */
    if (row->source.values && slice_equal(diff.before.text, row->source.as_read[column].text))
        diff.before = row->source.as_read[column];
    if (row->target)
        diff.after = row->target[column];
    if (row->source.values && row->target)
        diff.difference =
            column_agrees(row->source, row->target, column) ? DIFFERENCE_NONE : DIFFERENCE_CHANGED;
    ValuePair values = value_pair(diff);
    values.good_side = SIDE_BEFORE;
    return values;
}

/* The columns that differ, or else those beside the key. */
static void add_values(Line *line, const VerifiedItem *item)
{
    enum {
        VALUE_WIDTH = 24
    };
    const RowComparison *row = &item->row;
    bool has_both = row->source.values && row->target;
    for (size_t column = 0;
         item->pair->has_key && column < item->pair->column_count && !line->is_cut; column++) {
        ValuePair values = pair_values(row, column);
        bool is_changed = values.difference == DIFFERENCE_CHANGED;
        const Column *described = pair_column(item->pair, END_SOURCE, column);
        if (described->key || (has_both && row->kind != ROW_EQUAL && !is_changed))
            continue;
        line_pad(line, line->width + 2);
        line_add_data(line, STYLE_QUIET, described->name);
        line_add(line, STYLE_QUIET, is_changed ? " " : "=");
        value_text_add(line, &values, row->source.values ? SIDE_BEFORE : SIDE_AFTER, VALUE_WIDTH);
        if (!is_changed)
            continue;
        line_add(line, STYLE_QUIET, " │ ");
        value_text_add(line, &values, SIDE_AFTER, VALUE_WIDTH);
    }
}

static void add_table_line(Line *line, const TablePair *pair, int name_width)
{
    static const char *const words[] = {[AGREEMENT_PROVEN] = "agrees",
                                        [AGREEMENT_UNKNOWN] = "not proven",
                                        [AGREEMENT_REFUTED] = "differs"};
    const Outcome *outcome = &pair->outcome;
    Agreement agreement = outcome_agreement(outcome);
    line_add(line, agreement == AGREEMENT_PROVEN ? STYLE_GOOD : STYLE_WARNING, " %s",
             words[agreement]);
    line_pad(line, STATE_WIDTH + 1);
    add_name(line, pair, name_width);
    line_pad(line, line->width + 2);
    char *counts = outcome_describe(outcome);
    if (pair_is_comparable(pair))
        line_add(line, STYLE_PLAIN, "%s%s%s  ", label_plural(outcome->rows, "row").text,
                 *counts ? ": " : "", counts);
    free(counts);
    if (outcome->error.message)
        line_add_data(line, STYLE_WARNING, slice_of(outcome->error.message));
    else if (outcome->findings.count)
        line_add_data(line, STYLE_WARNING, slice_of(outcome->findings.items[0]));
}

void item_add_line(Line *line, const VerifiedItem *item, int name_width)
{
    if (!item->is_row) {
        add_table_line(line, item->pair, name_width);
        return;
    }
    RowState state = item->row.kind;
    line_add(line, states[state].style, " %s %s", states[state].sign, row_state_name(state));
    line_pad(line, STATE_WIDTH + 1);
    add_name(line, item->pair, name_width);
    line_pad(line, line->width + 2);
    add_key(line, item);
    add_values(line, item);
}

static void show_row(Sides *sides, const VerifiedItem *item)
{
    const RowComparison *row = &item->row;
    line_add(&sides->title, STYLE_QUIET, " · ");
    add_key(&sides->title, item);
    line_add(&sides->title, states[row->kind].style, " · %s", row_state_name(row->kind));
    sides->headings[SIDE_BEFORE] =
        label_format("source%s", row->source.values ? "" : ": no such row");
    sides->headings[SIDE_AFTER] = label_format("target%s", row->target ? "" : ": no such row");
    for (size_t column = 0; column < item->pair->column_count; column++) {
        const Column *described = pair_column(item->pair, END_SOURCE, column);
        ValuePair values = pair_values(row, column);
        ARRAY_PUSH(sides->rows, (SideRow){described->name,
                                          described->type,
                                          values,
                                          {row->source.values != NULL, row->target != NULL},
                                          described->key,
                                          values.difference == DIFFERENCE_CHANGED ? '~' : '\0',
                                          column});
    }
    if (states[row->kind].meaning)
        report_add(&sides->notes.report, TONE_NOTE, "%s", states[row->kind].meaning);
}

static void show_table(Sides *sides, const Verified *verified, const VerifiedItem *item)
{
    const Outcome *outcome = &item->pair->outcome;
    const StringList *general = &verified->verification.plan.notes;
    Report *notes = &sides->notes.report;
    if (outcome->error.message)
        report_add_error(notes, &outcome->error);
    for (size_t i = 0; i < outcome->findings.count; i++)
        report_add(notes, TONE_WARNING, "Found: %s.", outcome->findings.items[i]);
    for (size_t i = 0; i < outcome->notes.count; i++)
        report_add(notes, TONE_NOTE, "Note: %s.", outcome->notes.items[i]);
    if (outcome_count_differences(outcome) > item->row_count)
        report_add(notes, TONE_NOTE,
                   "Only %s are listed. \"cdcscope verify --format json\" lists all.",
                   label_plural(item->row_count, "row").text);
    for (size_t i = 0; i < general->count; i++)
        report_add(notes, TONE_NOTE, "%s", general->items[i]);
    report_add(notes, TONE_NOTE, "All tables, at %.8s. %s", timestamp_clock(verified->time).text,
               ARRAY_LAST(verified->remarks).text);
}

void item_show(Sides *sides, const Verified *verified, const VerifiedItem *item)
{
    add_name(&sides->title, item->pair, 0);
    if (item->is_row)
        show_row(sides, item);
    else
        show_table(sides, verified, item);
}
