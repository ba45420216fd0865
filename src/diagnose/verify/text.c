/* A verification for people: a line a table, the first differences, and what it all comes to. */
#include "diagnose/verify/output.h"

#include "base/text.h"
#include "report/grid.h"

enum {
    SHOWN_OF_TABLE = 5,
    SHOWN_IN_ALL = 20,
    SHOWN_COLUMNS = 8,
    VALUE_BYTES = 32,
    LEAD_BYTES = 10
};

typedef struct Excerpts {
    Report *report;
    size_t of_table;
    size_t in_all;
} Excerpts;

/* Text is quoted where it could pass for something else, or hide a space. */
static void add_value(Buffer *out, Value value, size_t from, bool beside_number)
{
    Slice text = value.text;
    if (value.state != VALUE_SENT) {
        buffer_add(out, "NULL");
        return;
    }
    bool is_unclear =
        !text.length || slice_trim(text).length != text.length || slice_is(text, "NULL");
    const char *quote = !value.is_json && (is_unclear || beside_number) ? "'" : "";
    Slice rest = slice_from(text, utf8_floor(text, MIN(from, text.length)));
    Slice shown = utf8_head(rest, VALUE_BYTES);
    buffer_printf(out, "%s%s", quote, rest.length < text.length ? "..." : "");
    text_add_visible(out, shown);
    buffer_printf(out, "%s%s", shown.length < rest.length ? "..." : "", quote);
}

void comparison_add_key(Buffer *out, const TablePair *pair, const RowComparison *row)
{
    const Value *values = row->source.values ? row->source.values : row->target;
    for (size_t i = 0; i < MIN(pair->key_count, (size_t)SHOWN_COLUMNS); i++) {
        buffer_printf(out, "%s%s=", i ? " " : "",
                      pair_column(pair, END_SOURCE, pair->key[i])->name.data);
        add_value(out, values[pair->key[i]], 0, false);
    }
    buffer_add(out, pair->key_count > SHOWN_COLUMNS ? " ..." : "");
}

/* Long values are shown from just before where they part. */
static size_t first_shown(Slice a, Slice b)
{
    size_t same = 0;
    while (same < a.length && same < b.length && a.data[same] == b.data[same])
        same++;
    return same + LEAD_BYTES > VALUE_BYTES && MAX(a.length, b.length) > VALUE_BYTES
               ? same - LEAD_BYTES
               : 0;
}

static void add_column(Grid *grid, const TablePair *pair, const RowComparison *row, size_t column)
{
    Value values[ENDS] = {0};
    if (row->source.values)
        values[END_SOURCE] = row->source.values[column];
    if (row->target)
        values[END_TARGET] = row->target[column];
    bool has_both = row->kind == ROW_DIFFERENT;
    bool is_spelled_alike =
        has_both && slice_equal(values[END_SOURCE].text, values[END_TARGET].text);
    size_t from = has_both ? first_shown(values[END_SOURCE].text, values[END_TARGET].text) : 0;
    Buffer cells[ENDS] = {0};
    for (End end = 0; end < ENDS; end++)
        if (values[end].state == VALUE_NOT_SENT)
            buffer_add(&cells[end], "-");
        else
            add_value(&cells[end], values[end], from, is_spelled_alike);
    grid_add(grid,
             (const char *[]){"", pair_column(pair, END_SOURCE, column)->name.data,
                              buffer_string(&cells[END_SOURCE]), buffer_string(&cells[END_TARGET])},
             NULL, 0);
    buffer_free(&cells[END_SOURCE]);
    buffer_free(&cells[END_TARGET]);
}

static bool is_shown(const TablePair *pair, const RowComparison *row, size_t column)
{
    if (row->kind == ROW_DIFFERENT)
        return !column_agrees(row->source, row->target, column);
    return pair->has_key && !pair_column(pair, END_SOURCE, column)->key;
}

static bool add_difference(void *argument, const TablePair *pair, const RowComparison *row)
{
    Excerpts *excerpts = argument;
    Buffer key = {0};
    char *name = pair_name(pair);
    comparison_add_key(&key, pair, row);
    report_gap(excerpts->report);
    report_add(excerpts->report, TONE_HEADING, "%s %s: %s", name, buffer_string(&key),
               row_state_name(row->kind));
    free(name);
    buffer_free(&key);
    Grid grid = {"llll"};
    size_t count = 0;
    for (size_t column = 0; column < pair->column_count; column++) {
        if (!is_shown(pair, row, column))
            continue;
        if (!count)
            grid_add(&grid, (const char *[]){"", "Column", "Source", "Target"}, NULL, 0);
        if (count++ < SHOWN_COLUMNS)
            add_column(&grid, pair, row, column);
    }
    grid_finish(&grid, excerpts->report);
    if (count > SHOWN_COLUMNS)
        report_add(excerpts->report, TONE_ROW, "  and %s more",
                   label_count(count - SHOWN_COLUMNS).text);
    excerpts->in_all++;
    return ++excerpts->of_table < SHOWN_OF_TABLE && excerpts->in_all < SHOWN_IN_ALL;
}

static void add_tables(const Plan *plan, Report *report)
{
    Grid grid = {"lrrrrrr"};
    grid_add(
        &grid,
        (const char *[]){"Table", "Rows", "Missing", "Extra", "Different", "Behind", "Unsettled"},
        NULL, 0);
    for (size_t i = 0; i < plan->pairs.count; i++) {
        const TablePair *pair = &plan->pairs.items[i];
        const Outcome *outcome = &pair->outcome;
        const uint64_t counts[] = {outcome->rows,
                                   outcome->differences[ROW_MISSING],
                                   outcome->differences[ROW_EXTRA],
                                   outcome->differences[ROW_DIFFERENT],
                                   outcome->behind,
                                   outcome->unsettled};
        Label labels[COUNT_OF(counts)];
        char *name = pair_name(pair);
        const char *cells[COUNT_OF(counts) + 1] = {name};
        for (size_t j = 0; j < COUNT_OF(counts); j++) {
            labels[j] = label_count(counts[j]);
            cells[j + 1] = pair_is_comparable(pair) ? labels[j].text : "?";
        }
        grid_add(&grid, cells, NULL, 0);
        free(name);
    }
    grid_finish(&grid, report);
}

char *outcome_describe(const Outcome *outcome)
{
    const struct {
        uint64_t count;
        const char *word;
    } parts[] = {{outcome->differences[ROW_MISSING], "missing"},
                 {outcome->differences[ROW_EXTRA], "extra"},
                 {outcome->differences[ROW_DIFFERENT], "different"},
                 {outcome->behind, "behind"},
                 {outcome->unsettled, "unsettled"}};
    Buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].count)
            buffer_printf(&text, "%s%s %s", text.length ? ", " : "",
                          label_count(parts[i].count).text, parts[i].word);
    return buffer_take(&text);
}

static void add_conclusion(const Verification *verification, Report *report)
{
    static const char *const openings[] = {[AGREEMENT_PROVEN] = "Source and target agree",
                                           [AGREEMENT_UNKNOWN] = "Agreement is not proven",
                                           [AGREEMENT_REFUTED] = "Source and target differ"};
    Agreement agreement = verification_agreement(verification);
    Outcome totals = verification_totals(verification);
    size_t compared = 0;
    for (size_t i = 0; i < verification->plan.pairs.count; i++)
        compared += pair_is_comparable(&verification->plan.pairs.items[i]);
    char *counts = outcome_describe(&totals);
    report_add(report, agreement == AGREEMENT_PROVEN ? TONE_GOOD : TONE_WARNING,
               "%s: %s in %s compared%s%s.", openings[agreement],
               label_plural(totals.rows, "row").text, label_plural(compared, "table").text,
               *counts ? "; " : "", counts);
    free(counts);
}

void verification_add_remarks(const Verification *verification, Report *report)
{
    const Plan *plan = &verification->plan;
    for (size_t i = 0; i < plan->pairs.count; i++) {
        const Outcome *outcome = &plan->pairs.items[i].outcome;
        char *name = pair_name(&plan->pairs.items[i]);
        for (size_t j = 0; j < outcome->findings.count; j++)
            report_add(report, TONE_WARNING, "%s: %s.", name, outcome->findings.items[j]);
        for (size_t j = 0; j < outcome->notes.count; j++)
            report_add(report, TONE_NOTE, "%s: %s.", name, outcome->notes.items[j]);
        free(name);
    }
    for (size_t i = 0; i < plan->notes.count; i++)
        report_add(report, TONE_NOTE, "%s", plan->notes.items[i]);
    add_conclusion(verification, report);
}

bool verification_write_text(Verification *verification, FILE *file, Error *error)
{
    const Plan *plan = &verification->plan;
    Report report = {0};
    Excerpts excerpts = {&report};
    bool sound = true;
    add_tables(plan, &report);
    for (size_t i = 0; sound && i < plan->pairs.count && excerpts.in_all < SHOWN_IN_ALL; i++) {
        excerpts.of_table = 0;
        sound = verification_visit(verification, &plan->pairs.items[i], ROW_ANY, add_difference,
                                   &excerpts, error);
    }
    report_gap(&report);
    verification_add_remarks(verification, &report);
    Outcome totals = verification_totals(verification);
    uint64_t differences = outcome_count_differences(&totals);
    if (differences)
        report_add(&report, TONE_TEXT, "%s--format sql prints the repair.",
                   differences > excerpts.in_all ? "--format json lists every difference, and "
                                                 : "");
    for (size_t i = 0; i < report.count; i++)
        fprintf(file, "%s\n", report.items[i].text);
    report_free(&report);
    return sound;
}
