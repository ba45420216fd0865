#include "diagnose/verify/repair.h"

#include "base/sql_text.h"
#include "export/export.h"

#include <inttypes.h>

typedef struct Repair {
    Buffer *out;
    const TablePair *pair;
    const EndTable *table;
    bool is_postgres;
} Repair;

void repair_add_opening(Buffer *out, const Verification *verification)
{
    if (verification->target_engine != ENGINE_POSTGRES) {
        buffer_add(out, "PRAGMA foreign_keys = OFF;\n");
        return;
    }
    buffer_add(out, EXPORT_SQL_SETTINGS "SET lc_monetary = 'C'; SET array_nulls = on;\n");
    if (verification->is_subscriber)
        buffer_add(
            out, "-- Keeps triggers and foreign keys out of it, as they are for the apply worker.\n"
                 "SET session_replication_role = replica;\n");
}

void repair_add_closing(Buffer *out, const Verification *verification)
{
    if (verification->is_subscriber)
        buffer_add(out, "RESET session_replication_role;\n");
}

static const Column *column_at(const Repair *repair, size_t column)
{
    return &repair->table->relation->columns[column];
}

static void add_name(const Repair *repair, const char *before, Slice name)
{
    buffer_add(repair->out, before);
    if (repair->is_postgres)
        sql_add_name(repair->out, name);
    else
        buffer_add_quoted(repair->out, name, '"');
}

static void add_table(const Repair *repair, const char *before, bool is_read)
{
    const Relation *relation = repair->table->relation;
    buffer_add(repair->out, before);
    if (!repair->is_postgres) {
        add_name(repair, "", relation->name);
        return;
    }
    buffer_add(repair->out, is_read && !repair->table->is_partitioned ? "ONLY " : "");
    sql_add_table(repair->out, relation->schema, relation->name);
}

static void add_value(const Repair *repair, const char *before, Value value)
{
    buffer_add(repair->out, before);
    export_sql_value(repair->out, repair->table->engine, value);
}

/* The index's own comparison, which finds the row quickly. Gives what to write before a next term.
 */
static const char *add_lookup(const Repair *repair, const Value *row)
{
    const Index *index = &repair->table->lookup;
    const char *separator = " WHERE ";
    for (size_t i = 0; i < index->count; i++) {
        const IndexColumn *part = &index->columns[i];
        if (row[part->column].state != VALUE_SENT)
            continue;
        add_name(repair, separator, part->name);
        buffer_printf(repair->out, " %s", repair->is_postgres ? part->equals.data : "=");
        add_value(repair, " ", row[part->column]);
        separator = " AND ";
    }
    return separator;
}

/* By text, which every type has, where = may be missing or call 1.0 and 1.00 the same. */
static void add_postgres_match(const Repair *repair, const Value *row, const size_t *columns,
                               size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_name(repair, i ? ", " : "ROW(", column_at(repair, columns ? columns[i] : i)->name);
    for (size_t i = 0; i < count; i++) {
        size_t column = columns ? columns[i] : i;
        add_value(repair, i ? ", " : ")::text = ROW(", row[column]);
        if (row[column].state == VALUE_SENT)
            buffer_printf(repair->out, "::%s", column_at(repair, column)->type.data);
    }
    buffer_add(repair->out, ")::text");
}

static void add_sqlite_match(const Repair *repair, const Value *row, const size_t *columns,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t column = columns ? columns[i] : i;
        add_name(repair, i ? ", " : "(", column_at(repair, column)->name);
        add_name(repair, " COLLATE BINARY, typeof(", column_at(repair, column)->name);
        buffer_add(repair->out, ")");
    }
    for (size_t i = 0; i < count; i++) {
        size_t column = columns ? columns[i] : i;
        add_value(repair, i ? ", " : ") IS (", row[column]);
        add_value(repair, ", typeof(", row[column]);
        buffer_add(repair->out, ")");
    }
    buffer_add(repair->out, ")");
}

static void add_condition(const Repair *repair, const Value *row, bool only_key)
{
    const TablePair *pair = repair->pair;
    buffer_add(repair->out, add_lookup(repair, row));
    (repair->is_postgres ? add_postgres_match : add_sqlite_match)(
        repair, row, only_key ? pair->key : NULL, only_key ? pair->key_count : pair->column_count);
}

static void add_count(const Repair *repair, const char *before, const Value *row, bool only_key,
                      uint64_t count)
{
    buffer_add(repair->out, before);
    add_table(repair, "(SELECT count(*) FROM ", true);
    add_condition(repair, row, only_key);
    buffer_printf(repair->out, ") = %" PRIu64, count);
}

static void add_insert(const Repair *repair, const RowComparison *difference)
{
    const Value *row = difference->source.as_read;
    size_t count = repair->pair->column_count;
    bool has_identity = false;
    const char *separator = " (";
    add_table(repair, repair->is_postgres ? "INSERT INTO " : "INSERT OR ABORT INTO ", false);
    for (size_t column = 0; column < count; column++) {
        has_identity |= column_at(repair, column)->always_identity;
        if (column_at(repair, column)->generated)
            continue;
        add_name(repair, separator, column_at(repair, column)->name);
        separator = ", ";
    }
    separator = has_identity ? ") OVERRIDING SYSTEM VALUE SELECT " : ") SELECT ";
    for (size_t column = 0; column < count; column++) {
        if (column_at(repair, column)->generated)
            continue;
        add_value(repair, separator, row[column]);
        separator = ", ";
    }
    add_count(repair, " WHERE ", row, true, difference->twins);
}

static void add_update(const Repair *repair, const RowComparison *difference)
{
    size_t start = repair->out->length;
    size_t assigned = 0;
    add_table(repair, repair->is_postgres ? "UPDATE " : "UPDATE OR ABORT ", true);
    for (size_t column = 0; column < repair->pair->column_count; column++) {
        const Column *target = column_at(repair, column);
        if (column_agrees(difference->source, difference->target, column) || target->generated ||
            target->always_identity)
            continue;
        add_name(repair, assigned++ ? ", " : " SET ", target->name);
        add_value(repair, " = ", difference->source.as_read[column]);
    }
    add_condition(repair, difference->target, false);
    if (assigned)
        return;
    repair->out->length = start;
    buffer_add(repair->out,
               "-- A row differs only in what the target generates, which no statement can set");
}

static void add_delete(const Repair *repair, const RowComparison *difference)
{
    add_table(repair, "DELETE FROM ", true);
    if (difference->twins == 1) {
        add_condition(repair, difference->target, false);
        if (!repair->pair->has_key)
            add_count(repair, " AND ", difference->target, false, 1);
        return;
    }
    const char *address = repair->is_postgres ? "tableoid, ctid" : "_rowid_";
    buffer_printf(repair->out, " WHERE (%s) = (SELECT %s", address, address);
    add_table(repair, " FROM ", true);
    add_condition(repair, difference->target, false);
    add_count(repair, " LIMIT 1) AND ", difference->target, false, difference->twins);
}

void repair_add_statement(Buffer *out, const TablePair *pair, const RowComparison *difference)
{
    const EndTable *table = pair->ends[END_TARGET];
    Repair repair = {out, pair, table, table->engine == ENGINE_POSTGRES};
    if (difference->must_wait)
        buffer_add(
            out, "-- A row with pending changes is left out. Verify again when they have arrived");
    else if (difference->kind == ROW_MISSING)
        add_insert(&repair, difference);
    else if (difference->kind == ROW_DIFFERENT)
        add_update(&repair, difference);
    else
        add_delete(&repair, difference);
    if (difference->kind == ROW_EXTRA && table->unreferenced)
        buffer_add(out, table->unreferenced);
    buffer_add(out, ";\n");
}
