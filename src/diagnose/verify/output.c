#include "diagnose/verify/output.h"

#include "base/json_text.h"
#include "diagnose/verify/repair.h"
#include "export/export.h"
#include "report/json_line.h"

typedef struct Writer {
    FILE *file;
    Buffer line;
} Writer;

static bool flush(Writer *writer)
{
    fwrite(buffer_slice(&writer->line).data, 1, writer->line.length, writer->file);
    buffer_clear(&writer->line);
    return !ferror(writer->file);
}

static void add_object(Buffer *out, const char *name, const TablePair *pair, const Value *row,
                       bool only_key)
{
    buffer_printf(out, ",\"%s\":%s", name, row ? "{" : "null");
    if (!row)
        return;
    for (size_t i = 0; i < (only_key ? pair->key_count : pair->column_count); i++) {
        size_t column = only_key ? pair->key[i] : i;
        buffer_add(out, i ? "," : "");
        json_add_string(out, pair_column(pair, END_SOURCE, column)->name);
        buffer_add_char(out, ':');
        export_json_value(out, row[column]);
    }
    buffer_add_char(out, '}');
}

static bool write_difference(void *argument, const TablePair *pair, const RowComparison *row)
{
    Writer *writer = argument;
    Buffer *out = &writer->line;
    buffer_add(out, "{\"type\":\"difference\",\"schema\":");
    export_json_value(out, (Value){pair->schema, pair->schema.length ? VALUE_SENT : VALUE_NULL});
    buffer_add(out, ",\"table\":");
    json_add_string(out, pair->name);
    add_object(out, "key", pair, row->source.values ? row->source.values : row->target, true);
    buffer_printf(out, ",\"kind\":\"%s\"", row_state_name(row->kind));
    add_object(out, "source", pair, row->source.values, false);
    add_object(out, "target", pair, row->target, false);
    buffer_add(out, "}\n");
    return flush(writer);
}

static json_t *json_of_list(const StringList *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_of_text(list->items[i]));
    return array;
}

static void add_summary(Buffer *out, const TablePair *pair)
{
    static const char *const results[] = {[AGREEMENT_PROVEN] = "agree",
                                          [AGREEMENT_UNKNOWN] = "unknown",
                                          [AGREEMENT_REFUTED] = "differ"};
    const Outcome *outcome = &pair->outcome;
    bool is_counted = pair_is_comparable(pair);
    json_t *object =
        json_pack("{ss so so ss so}", "type", "table", "schema",
                  json_of_text(pair->schema.length ? pair->schema.data : NULL), "table",
                  json_of_text(pair->name.data), "result", results[outcome_agreement(outcome)],
                  "rows", json_of_count(is_counted, outcome->rows));
    for (RowState kind = ROW_EXTRA; kind <= ROW_MISSING; kind++)
        json_object_set_new(object, row_state_name(kind),
                            json_of_count(is_counted, outcome->differences[kind]));
    json_object_set_new(object, "behind", json_of_count(is_counted, outcome->behind));
    json_object_set_new(object, "unsettled", json_of_count(is_counted, outcome->unsettled));
    json_object_set_new(object, "findings", json_of_list(&outcome->findings));
    json_object_set_new(object, "notes", json_of_list(&outcome->notes));
    json_object_set_new(object, "error", json_of_text(outcome->error.message));
    json_line_add(out, object);
}

static bool write_json(Verification *verification, FILE *file, Error *error)
{
    Writer writer = {file};
    bool sound = true;
    for (size_t i = 0; sound && i < verification->plan.pairs.count; i++) {
        const TablePair *pair = &verification->plan.pairs.items[i];
        sound = verification_visit(verification, pair, ROW_ANY, write_difference, &writer, error);
        add_summary(&writer.line, pair);
        flush(&writer);
    }
    buffer_free(&writer.line);
    return sound;
}

static bool write_repair(void *argument, const TablePair *pair, const RowComparison *row)
{
    Writer *writer = argument;
    repair_add_statement(&writer->line, pair, row);
    return flush(writer);
}

static int compare_ancestors(const void *a, const void *b)
{
    const TablePair *first = *(const TablePair *const *)a;
    const TablePair *second = *(const TablePair *const *)b;
    uint64_t counts[] = {first->ends[END_TARGET]->ancestors, second->ends[END_TARGET]->ancestors};
    if (counts[0] != counts[1])
        return counts[0] < counts[1] ? -1 : 1;
    return first->number < second->number ? -1 : 1;
}

/* Deletes go from the referring tables up, and the rest down. A row that was still referred to is
 * deleted after that. */
static bool write_sql(Verification *verification, FILE *file, Error *error)
{
    ARRAY(const TablePair *) pairs = {0};
    for (size_t i = 0; i < verification->plan.pairs.count; i++)
        if (outcome_count_differences(&verification->plan.pairs.items[i].outcome))
            ARRAY_PUSH(pairs, &verification->plan.pairs.items[i]);
    if (!pairs.count)
        return true;
    qsort(pairs.items, pairs.count, sizeof(const TablePair *), compare_ancestors);
    Writer writer = {file};
    bool sound = true;
    repair_add_opening(&writer.line, verification);
    for (size_t i = pairs.count; sound && i-- > 0;)
        sound = verification_visit(verification, pairs.items[i], ROW_EXTRA, write_repair, &writer,
                                   error);
    for (size_t i = 0; i < pairs.count; i++)
        for (RowState kind = ROW_DIFFERENT; sound && kind <= ROW_MISSING; kind++)
            sound = verification_visit(verification, pairs.items[i], kind, write_repair, &writer,
                                       error);
    for (size_t i = pairs.count; sound && i-- > 0;)
        if (pairs.items[i]->ends[END_TARGET]->unreferenced)
            sound = verification_visit(verification, pairs.items[i], ROW_EXTRA, write_repair,
                                       &writer, error);
    repair_add_closing(&writer.line, verification);
    flush(&writer);
    buffer_free(&writer.line);
    free(pairs.items);
    return sound;
}

static const VerifyFormat formats[] = {
    {"text", verification_write_text, true}, {"json", write_json}, {"sql", write_sql}};

const VerifyFormat *verify_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const VerifyFormat *verify_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}
