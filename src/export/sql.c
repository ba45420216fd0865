/* Statements that replay the stream on its own kind of database. */
#include "export/export.h"

#include "base/sql_text.h"
#include "base/text.h"
#include "diff/schema_diff.h"
#include "model/change.h"

static void add_name(Buffer *out, Engine engine, Slice name)
{
    if (engine == ENGINE_SQLITE)
        buffer_add_quoted(out, name, '"');
    else
        sql_add_name(out, name);
}

static void add_table(Buffer *out, Engine engine, const Relation *relation)
{
    if (engine == ENGINE_SQLITE)
        add_name(out, engine, relation->name);
    else
        sql_add_table(out, relation->schema, relation->name);
}

static void add_table_alone(Buffer *out, Engine engine, const Relation *relation)
{
    buffer_add(out, relation->has_children ? "ONLY " : "");
    add_table(out, engine, relation);
}

void export_sql_value(Buffer *out, Engine engine, Value value)
{
    Slice hex;
    if (value.state != VALUE_SENT)
        buffer_add(out, "NULL");
    else if (engine == ENGINE_POSTGRES)
        sql_add_literal(out, value.text);
    else if (value_holds_hex(value, "hex", &hex))
        buffer_printf(out, "X'%.*s'", SLICE_ARGS(hex));
    else if (value.is_json && value.text.data[0] != '{' && value.text.data[0] != '[')
        buffer_add_slice(out, value.text);
    else
        sqlite_add_literal(out, value.text);
}

static bool is_written(const Event *event, size_t column)
{
    return event->after && value_is_known(event->after[column]) &&
           !event->relation->columns[column].generated;
}

/* SQLite fires no trigger for a row that REPLACE removes, so the replay has to remove it again.
 * Watching does see it go. */
static const char *conflict_clause(Engine engine, const Event *event)
{
    if (engine != ENGINE_SQLITE)
        return "";
    return event->relation->identity == IDENTITY_FULL ? "OR ABORT " : "OR REPLACE ";
}

static void add_insert(Buffer *out, Engine engine, const Event *event)
{
    Buffer values = {0};
    buffer_printf(out, "INSERT %sINTO ", conflict_clause(engine, event));
    add_table(out, engine, event->relation);
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (is_written(event, i)) {
            buffer_add(out, values.length ? ", " : " (");
            add_name(out, engine, event->relation->columns[i].name);
            buffer_add(&values, values.length ? ", " : "(");
            export_sql_value(&values, engine, event->after[i]);
        }
    const char *keyword = ") OVERRIDING SYSTEM VALUE VALUES ";
    if (!values.length)
        keyword = " DEFAULT VALUES";
    else if (engine == ENGINE_SQLITE)
        keyword = ") VALUES ";
    buffer_add(out, keyword);
    buffer_add_slice(out, buffer_slice(&values));
    buffer_add(out, values.length ? ");\n" : ";\n");
    buffer_free(&values);
}

/* By text, which every type has, where = may be missing or call 1.0 and 1.00 the same. */
static void add_exact_match(Buffer *out, Engine engine, const Column *column, Value value)
{
    bool by_text = value.state == VALUE_SENT && engine == ENGINE_POSTGRES;
    buffer_add(out, by_text ? "concat(" : "");
    add_name(out, engine, column->name);
    const char *comparison = " IS NOT DISTINCT FROM ";
    if (by_text)
        comparison = ") COLLATE \"C\" = ";
    else if (engine == ENGINE_SQLITE)
        comparison = " IS ";
    buffer_add(out, comparison);
    export_sql_value(out, engine, value);
    if (by_text && value.text.length == 0) {
        buffer_add(out, " AND ");
        add_name(out, engine, column->name);
        buffer_add(out, " IS NOT NULL");
    } else if (engine == ENGINE_SQLITE && value.state == VALUE_SENT) {
        buffer_add(out, " COLLATE BINARY AND typeof(");
        add_name(out, engine, column->name);
        buffer_add(out, ") = typeof(");
        export_sql_value(out, engine, value);
        buffer_add_char(out, ')');
    }
}

/* One of the rows that look like the old one. A column that is only probably NULL is not required
 * to be, but rows where it is come first. */
static bool add_lookalike_condition(Buffer *out, Engine engine, const Event *event)
{
    const Relation *relation = event->relation;
    if (!event->before)
        return false;
    const char *row = engine == ENGINE_SQLITE ? "_rowid_" : "tableoid, ctid";
    buffer_printf(out, "(%s) = (SELECT %s FROM ", row, row);
    add_table_alone(out, engine, relation);
    size_t terms = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        if (value_is_known(event->before[i])) {
            buffer_add(out, terms++ ? " AND " : " WHERE ");
            add_exact_match(out, engine, &relation->columns[i], event->before[i]);
        }
    for (size_t i = 0, orders = 0; i < relation->column_count; i++)
        if (!value_is_known(event->before[i]) && !relation->columns[i].generated) {
            buffer_add(out, orders++ ? ", " : " ORDER BY ");
            /* IS NULL would look inside a composite value. */
            buffer_add(out, engine == ENGINE_POSTGRES ? "num_nonnulls(" : "(");
            add_name(out, engine, relation->columns[i].name);
            buffer_add(out, engine == ENGINE_POSTGRES ? ")" : " IS NOT NULL)");
        }
    buffer_add(out, " LIMIT 1)");
    return terms || !relation->column_count;
}

static void add_key_match(Buffer *out, Engine engine, const Column *column, Value value)
{
    size_t start = out->length;
    add_name(out, engine, column->name);
    buffer_add(out, " = ");
    export_sql_value(out, engine, value);
    if (engine != ENGINE_SQLITE || value.is_json)
        return;
    /* A SQLite key may tell apart what its column's collation does not. */
    char *match = slice_dup(slice_from(buffer_slice(out), start));
    buffer_printf(out, " AND %s COLLATE BINARY", match);
    free(match);
}

/* The condition that finds the changed row, for its own kind of database. False if it has none. */
static bool add_row_condition(Buffer *out, Engine engine, const Event *change)
{
    const Relation *relation = change->relation;
    if (!change_has_key(change, SIDE_BEFORE) ||
        (relation->identity == IDENTITY_NOTHING && !change->before))
        return add_lookalike_condition(out, engine, change);
    for (size_t i = 0, terms = 0; i < relation->column_count; i++)
        if (relation->columns[i].key) {
            buffer_add(out, terms++ ? " AND " : "");
            add_key_match(out, engine, &relation->columns[i],
                          change_key_value(change, i, SIDE_BEFORE));
        }
    return true;
}

/* Under the full identity the key is only today's catalog's: it may be deferred, or younger than
 * the change. So of the rows with that key, one is taken, and first the one that looks the same. */
static bool add_full_row_condition(Buffer *out, const Event *event)
{
    const Relation *relation = event->relation;
    buffer_add(out, "(tableoid, ctid) = (SELECT tableoid, ctid FROM ");
    add_table_alone(out, ENGINE_POSTGRES, relation);
    buffer_add(out, " WHERE ");
    bool identified = add_row_condition(out, ENGINE_POSTGRES, event);
    size_t terms = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        if (!relation->columns[i].key && value_is_known(event->before[i])) {
            buffer_add(out, terms++ ? " AND " : " ORDER BY ");
            add_exact_match(out, ENGINE_POSTGRES, &relation->columns[i], event->before[i]);
        }
    buffer_add(out, terms ? " DESC LIMIT 1)" : " LIMIT 1)");
    return identified;
}

static bool is_assigned(const Event *event, size_t column)
{
    const Column *definition = &event->relation->columns[column];
    bool is_compared = event->before && value_is_known(event->before[column]);
    /* An identity column refuses even its own value. */
    if (definition->always_identity && !is_compared)
        return false;
    bool keeps_key = definition->key && !event->before;
    return is_written(event, column) && !keeps_key &&
           !(is_compared && value_equal(event->before[column], event->after[column]));
}

/* No UPDATE can give a GENERATED ALWAYS AS IDENTITY column a value of our choosing. One whose old
 * value was not sent may have been SET to DEFAULT. */
static bool may_change_identity(const Event *event, size_t column)
{
    const Column *definition = &event->relation->columns[column];
    return definition->always_identity && !definition->key && is_written(event, column) &&
           !(event->before && value_is_known(event->before[column]));
}

static void add_comment(Exporter *exporter, const Transaction *transaction, const Event *event,
                        const char *remark)
{
    buffer_printf(&exporter->out, "-- %s", remark);
    Event sent = *event;
    sent.recalled = NULL;
    export_text(exporter, transaction, &sent);
}

static void skip_change(Exporter *exporter, const Transaction *transaction, const Event *event,
                        const char *cause)
{
    char *remark = xformat("NOT REPLAYED, because %s:", cause);
    add_comment(exporter, transaction, event, remark);
    exporter->unreplayable++;
    free(remark);
}

/* False if the stream does not say which row. */
static bool add_condition(Buffer *out, const Exporter *exporter, const Event *event)
{
    Engine engine = exporter->info->engine;
    const Relation *relation = event->relation;
    if (exporter->doubts_key)
        return false;
    if (engine == ENGINE_SQLITE || !event->before)
        return add_row_condition(out, engine, event);
    bool is_old_key = relation_has_key(relation);
    bool shows_key = is_old_key;
    for (size_t i = 0; i < relation->column_count; i++) {
        is_old_key &= relation->columns[i].key == value_is_known(event->before[i]);
        shows_key &= !relation->columns[i].key || value_is_known(event->before[i]);
    }
    if (is_old_key && relation->identity != IDENTITY_FULL)
        return add_row_condition(out, engine, event);
    return shows_key ? add_full_row_condition(out, event)
                     : add_lookalike_condition(out, engine, event);
}

static size_t add_assignments(Buffer *out, Engine engine, const Event *event)
{
    size_t assigned = 0;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (is_assigned(event, i)) {
            buffer_add(out, assigned++ ? ", " : " SET ");
            add_name(out, engine, event->relation->columns[i].name);
            buffer_add(out, " = ");
            export_sql_value(out, engine, event->after[i]);
        }
    return assigned;
}

static void add_block(Buffer *out, Buffer *body)
{
    buffer_add(out, "DO ");
    sql_add_literal(out, buffer_slice(body));
    buffer_add(out, ";\n");
    buffer_free(body);
}

/* Fails the replay unless the row is there. */
static void add_row_check(Buffer *out, const Event *event, const char *condition)
{
    Buffer body = {0};
    buffer_add(&body, "BEGIN PERFORM FROM ");
    add_table_alone(&body, ENGINE_POSTGRES, event->relation);
    buffer_printf(
        &body, " WHERE %s; IF NOT FOUND THEN RAISE 'the row to change is not there'; END IF; END",
        condition);
    add_block(out, &body);
}

/* The column takes values for a moment. The lock that this needs is on the target, and is taken
 * only if the value does differ. */
static void add_identity_update(Buffer *out, const Event *event, size_t column,
                                const char *condition)
{
    const Relation *relation = event->relation;
    char *name = sql_name(relation->columns[column].name.data);
    char *table = sql_table(relation->schema, relation->name);
    const char *only = relation->has_children ? "ONLY " : "";
    Buffer value = {0};
    export_sql_value(&value, ENGINE_POSTGRES, event->after[column]);
    Buffer body = {0};
    buffer_printf(&body,
                  "BEGIN IF EXISTS (SELECT FROM %s%s WHERE %s AND %s <> %s) THEN"
                  " ALTER TABLE %s ALTER %s SET GENERATED BY DEFAULT;"
                  " UPDATE %s%s SET %s = %s WHERE %s;"
                  " ALTER TABLE %s ALTER %s SET GENERATED ALWAYS; END IF; END",
                  only, table, condition, name, buffer_string(&value), table, name, only, table,
                  name, value.data, condition, table, name);
    add_block(out, &body);
    buffer_free(&value);
    free(table);
    free(name);
}

static void set_identities(Buffer *out, const Event *event, const char *generated)
{
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (event->relation->columns[i].always_identity && is_assigned(event, i)) {
            buffer_add(out, "ALTER TABLE ");
            add_table(out, ENGINE_POSTGRES, event->relation);
            buffer_add(out, " ALTER ");
            sql_add_name(out, event->relation->columns[i].name);
            buffer_printf(out, " SET GENERATED %s;\n", generated);
        }
}

static void add_update(Exporter *exporter, const Transaction *transaction, const Event *event,
                       const char *condition)
{
    Buffer *out = &exporter->out;
    Engine engine = exporter->info->engine;
    size_t start = out->length;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (may_change_identity(event, i))
            add_identity_update(out, event, i, condition);
    Buffer assignments = {0};
    if (add_assignments(&assignments, engine, event)) {
        set_identities(out, event, "BY DEFAULT");
        buffer_printf(out, "UPDATE %s", conflict_clause(engine, event));
        add_table_alone(out, engine, event->relation);
        buffer_add_slice(out, buffer_slice(&assignments));
        buffer_printf(out, " WHERE %s;\n", condition);
        set_identities(out, event, "ALWAYS");
    }
    buffer_free(&assignments);
    if (out->length == start)
        add_comment(exporter, transaction, event, "changes nothing:");
}

static void add_update_or_delete(Exporter *exporter, const Transaction *transaction,
                                 const Event *event)
{
    Buffer *out = &exporter->out;
    Buffer condition = {0};
    bool is_identified = add_condition(&condition, exporter, event);
    if (is_identified && exporter->must_find_row)
        add_row_check(out, event, buffer_string(&condition));
    if (!is_identified) {
        skip_change(exporter, transaction, event, "the stream does not say which row");
    } else if (event->kind == EVENT_UPDATE) {
        add_update(exporter, transaction, event, buffer_string(&condition));
    } else {
        buffer_add(out, "DELETE FROM ");
        add_table_alone(out, exporter->info->engine, event->relation);
        buffer_printf(out, " WHERE %s;\n", buffer_string(&condition));
    }
    buffer_free(&condition);
}

static void add_truncate(Buffer *out, Engine engine, const Event *event)
{
    buffer_add(out, "TRUNCATE ");
    for (size_t i = 0; i < event->truncate.count; i++) {
        buffer_add(out, i ? ", " : "");
        add_table_alone(out, engine, event->truncate.tables[i]);
    }
    buffer_printf(out, "%s%s;\n", event->truncate.restart_identity ? " RESTART IDENTITY" : "",
                  event->truncate.cascade ? " CASCADE" : "");
}

static bool commands_terminal(uint32_t code_point)
{
    return (code_point < ' ' && code_point != '\t' && code_point != '\n') ||
           (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x202a && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

/* PostgreSQL has an escape for any character in a name, but none for a byte. SQLite has neither. */
static bool can_spell(Engine engine, Slice name)
{
    while (name.length) {
        uint32_t code_point;
        size_t length = utf8_decode(name, &code_point);
        if (length == 0 || (engine == ENGINE_SQLITE && commands_terminal(code_point)))
            return false;
        name = slice_from(name, length);
    }
    return true;
}

static bool can_spell_names(Engine engine, const Event *event)
{
    for (size_t i = 0; event->kind == EVENT_TRUNCATE && i < event->truncate.count; i++)
        if (!can_spell(engine, event->truncate.tables[i]->schema) ||
            !can_spell(engine, event->truncate.tables[i]->name))
            return false;
    if (!event_is_row_change(event->kind))
        return true;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (!can_spell(engine, event->relation->columns[i].name))
            return false;
    return can_spell(engine, event->relation->schema) && can_spell(engine, event->relation->name);
}

void export_sql_start(Exporter *exporter)
{
    if (!exporter->has_started && exporter->info->engine == ENGINE_POSTGRES)
        buffer_add(&exporter->out, EXPORT_SQL_SETTINGS);
    /* The stream has the rows of each cascade, and a watched commit has an order of its own. */
    if (!exporter->has_started && exporter->info->engine == ENGINE_SQLITE)
        buffer_add(&exporter->out, "PRAGMA foreign_keys = OFF;\n");
    exporter->has_started = true;
}

static bool loses_changes(const Exporter *exporter, const Event *event)
{
    if (event->kind != EVENT_SCHEMA)
        return event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE ||
               event->kind == EVENT_CONTROL;
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    bool changes_rows = event->provenance.rewrites_rows;
    for (size_t i = 0; i < diff.changes.count; i++) {
        const SchemaChange *change = &diff.changes.items[i];
        if (change->kind == SCHEMA_ALTER_COLUMN)
            changes_rows |= change->old_column->certainty == COLUMN_UNKNOWN;
        else if (change->kind == SCHEMA_REPLICA_IDENTITY || change->kind == SCHEMA_CREATE_TABLE)
            changes_rows |= exporter->info->engine == ENGINE_SQLITE;
        else
            changes_rows |= change->kind < SCHEMA_ALTER_COLUMN;
    }
    schema_diff_free(&diff);
    bool is_replayed =
        event->relation->kind == RELATION_TABLE &&
        !(event->relation->is_unpublished && event->previous_relation->is_unpublished);
    return changes_rows && is_replayed && !exporter->checks_schema;
}

/* An update that takes a row into a publication's filter comes as an insert. */
static bool lacks_value(const Event *event)
{
    if (event->kind != EVENT_INSERT || !event->after)
        return false;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (event->after[i].state == VALUE_UNCHANGED)
            return true;
    return false;
}

void export_sql(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    Engine engine = exporter->info->engine;
    if (!can_spell_names(engine, event)) {
        skip_change(exporter, transaction, event, "a name in it cannot be written as text");
        return;
    }
    if (event_is_row_change(event->kind) && event->kind != EVENT_DELETE && !event->after) {
        skip_change(exporter, transaction, event, "the stream does not have the new row");
        return;
    }
    if (lacks_value(event)) {
        skip_change(exporter, transaction, event, "a large value in it was not sent");
        return;
    }
    if (loses_changes(exporter, event)) {
        add_comment(exporter, transaction, event, "NOT REPLAYED: ");
        exporter->unreplayable++;
        return;
    }
    if (event->kind == EVENT_BEGIN)
        export_sql_start(exporter);
    if (event->kind == EVENT_BEGIN)
        buffer_add(out, "BEGIN;\n");
    else if (event->kind == EVENT_COMMIT)
        buffer_add(out, transaction->state == TRANSACTION_COMMITTED ? "COMMIT;\n" : "ROLLBACK;\n");
    else if (event->kind == EVENT_INSERT || event->kind == EVENT_READ)
        add_insert(out, engine, event);
    else if (event_is_row_change(event->kind))
        add_update_or_delete(exporter, transaction, event);
    else if (event->kind == EVENT_TRUNCATE)
        add_truncate(out, engine, event);
    else
        add_comment(exporter, transaction, event, "");
}

const ExportFormat sql_format = {"sql", ".sql", export_sql, .replays = true};
