/* Statements that replay the stream on its own kind of database. */
#include "export/export.h"

#include "base/sql_text.h"
#include "export/sql_terms.h"
#include "format/json/connect_types.h"
#include "model/change.h"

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
    term_add_table(out, engine, event->relation);
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (is_written(event, i)) {
            buffer_add(out, values.length ? ", " : " (");
            term_add_name(out, engine, event->relation->columns[i].name);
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

/* One of the rows that look like the old one. A column that is only probably NULL is not required
 * to be, but rows where it is come first. */
static bool add_lookalike_condition(Buffer *out, Engine engine, const Event *event)
{
    const Relation *relation = event->relation;
    if (!event->before)
        return false;
    const char *row = engine == ENGINE_SQLITE ? "_rowid_" : "tableoid, ctid";
    buffer_printf(out, "(%s) = (SELECT %s FROM ", row, row);
    term_add_table_alone(out, engine, relation);
    size_t terms = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        if (value_is_known(event->before[i])) {
            buffer_add(out, terms++ ? " AND " : " WHERE ");
            term_add_exact_match(out, engine, event, i, event->before[i]);
        }
    for (size_t i = 0, orders = 0; i < relation->column_count; i++)
        if (!value_is_known(event->before[i]) && !relation->columns[i].generated) {
            buffer_add(out, orders++ ? ", " : " ORDER BY ");
            /* IS NULL would look inside a composite value. */
            buffer_add(out, engine == ENGINE_POSTGRES ? "num_nonnulls(" : "(");
            term_add_name(out, engine, relation->columns[i].name);
            buffer_add(out, engine == ENGINE_POSTGRES ? ")" : " IS NOT NULL)");
        }
    buffer_add(out, " LIMIT 1)");
    return terms || !relation->column_count;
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
            term_add_key_match(out, engine, &relation->columns[i],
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
    term_add_table_alone(out, ENGINE_POSTGRES, relation);
    buffer_add(out, " WHERE ");
    bool identified = add_row_condition(out, ENGINE_POSTGRES, event);
    size_t terms = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        if (!relation->columns[i].key && value_is_known(event->before[i])) {
            buffer_add(out, terms++ ? " AND " : " ORDER BY ");
            term_add_exact_match(out, ENGINE_POSTGRES, event, i, event->before[i]);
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
    if (exporter->doubts_key || event->hides_row)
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
            term_add_name(out, engine, event->relation->columns[i].name);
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
    term_add_table_alone(&body, ENGINE_POSTGRES, event->relation);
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
        if (event->relation->columns[i].always_identity && is_assigned(event, i))
            term_add_identity_switch(out, event->relation, &event->relation->columns[i], generated);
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
        term_add_table_alone(out, engine, event->relation);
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
    /* A value that the connector has altered would match no row. */
    bool is_in_doubt = event->is_from_debezium && !relation_has_key(event->relation);
    if (is_identified && (exporter->must_find_row || is_in_doubt))
        add_row_check(out, event, buffer_string(&condition));
    if (!is_identified) {
        skip_change(exporter, transaction, event, "the stream does not say which row");
    } else if (event->kind == EVENT_UPDATE) {
        add_update(exporter, transaction, event, buffer_string(&condition));
    } else {
        buffer_add(out, "DELETE FROM ");
        term_add_table_alone(out, exporter->info->engine, event->relation);
        buffer_printf(out, " WHERE %s;\n", buffer_string(&condition));
    }
    buffer_free(&condition);
}

static void add_truncate(Buffer *out, Engine engine, const Event *event)
{
    buffer_add(out, "TRUNCATE ");
    for (size_t i = 0; i < event->truncate.count; i++) {
        buffer_add(out, i ? ", " : "");
        term_add_table_alone(out, engine, event->truncate.tables[i]);
    }
    buffer_printf(out, "%s%s;\n", event->truncate.restart_identity ? " RESTART IDENTITY" : "",
                  event->truncate.cascade ? " CASCADE" : "");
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
    if (event->kind == EVENT_SCHEMA)
        return !exporter->checks_schema && ddl_changes_rows(exporter->info->engine, event);
    return event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE ||
           event->kind == EVENT_CONTROL;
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

static void add_doubtful_columns(Buffer *out, const Relation *relation, bool are_strings)
{
    buffer_add(out, "attname = ANY (ARRAY[''");
    for (const Column *column = relation->columns;
         column < relation->columns + relation->column_count; column++)
        if (!connect_column_is_decoded(column) &&
            slice_starts(column->type, "string") == are_strings) {
            buffer_add(out, ", ");
            sql_add_literal(out, column->name);
        }
    buffer_add(out, "])");
}

/* Only the target can tell whether a number or a string from Debezium is the value, or stands for
 * one. */
static void add_type_check(Exporter *exporter, const Relation *relation)
{
    while (exporter->has_type_check.count <= relation->id)
        ARRAY_PUSH(exporter->has_type_check, false);
    if (exporter->has_type_check.items[relation->id])
        return;
    exporter->has_type_check.items[relation->id] = true;
    Buffer body = {0};
    buffer_add(&body, "DECLARE encoded name := (SELECT min(attname) FROM pg_attribute JOIN pg_type "
                      "t ON t.oid = atttypid"
                      " JOIN pg_type base ON base.oid = CASE WHEN t.typcategory = 'A' THEN "
                      "t.typelem ELSE t.oid END"
                      " JOIN pg_type b ON b.oid = coalesce(nullif(base.typbasetype, 0), base.oid) "
                      "WHERE attrelid = ");
    term_add_regclass(&body, relation);
    buffer_add(&body, " AND (b.typname = 'bytea' AND ");
    add_doubtful_columns(&body, relation, true);
    buffer_add(&body,
               " OR b.typname ~ "
               "'^(bytea|bit|varbit|numeric|money|date|time|timestamp|interval|point)$' AND ");
    add_doubtful_columns(&body, relation, false);
    buffer_add(&body, ")); BEGIN IF encoded IS NOT NULL THEN RAISE 'the events have column \"%\" "
                      "in an encoding that they do not name', encoded"
                      " USING HINT = 'Capture them with their schemas, in the default decimal and "
                      "binary modes.'; END IF; END");
    add_block(&exporter->out, &body);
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
    if (change_has_encoded_value(event)) {
        skip_change(exporter, transaction, event,
                    "a value in it is in a binary form that is not understood");
        return;
    }
    if (event->is_from_debezium && event_is_row_change(event->kind) && engine == ENGINE_POSTGRES)
        add_type_check(exporter, event->relation);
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
