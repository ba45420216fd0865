/* Statements that replay the stream on its own kind of database. */
#include "export/export.h"

#include "base/sql_text.h"
#include "base/text.h"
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
    buffer_add(out, relation->has_heirs ? "ONLY " : "");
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

/* SQLite fires no trigger for a row that REPLACE removes, so the replay has to remove it again. */
static const char *conflict_clause(Engine engine)
{
    return engine == ENGINE_SQLITE ? "OR REPLACE " : "";
}

static void add_insert(Buffer *out, Engine engine, const Event *event)
{
    Buffer values = {0};
    buffer_printf(out, "INSERT %sINTO ", conflict_clause(engine));
    add_table(out, engine, event->relation);
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (is_written(event, i)) {
            buffer_add(out, values.length ? ", " : " (");
            add_name(out, engine, event->relation->columns[i].name);
            buffer_add(&values, values.length ? ", " : "(");
            export_sql_value(&values, engine, event->after[i]);
        }
    buffer_add(out, !values.length            ? " DEFAULT VALUES"
                    : engine == ENGINE_SQLITE ? ") VALUES "
                                              : ") OVERRIDING SYSTEM VALUE VALUES ");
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
    buffer_add(out, by_text ? ") = " : engine == ENGINE_SQLITE ? " IS " : " IS NOT DISTINCT FROM ");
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
            add_name(out, engine, relation->columns[i].name);
            buffer_add(out, " IS NOT NULL");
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
            add_name(out, engine, relation->columns[i].name);
            buffer_add(out, " = ");
            export_sql_value(out, engine, change_key_value(change, i, SIDE_BEFORE));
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

/* An identity column refuses even its own value. */
static bool is_assigned(const Event *event, size_t column)
{
    if (event->relation->columns[column].always_identity &&
        !(event->before && value_is_known(event->before[column])))
        return false;
    bool keeps_key = event->relation->columns[column].key &&
                     value_equal(change_key_value(event, column, SIDE_BEFORE),
                                 change_key_value(event, column, SIDE_AFTER));
    return is_written(event, column) && !keeps_key &&
           !(event->before && value_equal(event->before[column], event->after[column]));
}

static void add_comment(Exporter *exporter, const Transaction *transaction, const Event *event,
                        const char *remark)
{
    buffer_printf(&exporter->out, "-- %s", remark);
    Event sent = *event;
    sent.recalled = NULL;
    export_text(exporter, transaction, &sent);
}

static void add_update_or_delete(Exporter *exporter, const Transaction *transaction,
                                 const Event *event)
{
    Buffer *out = &exporter->out;
    Engine engine = exporter->info->engine;
    size_t start = out->length;
    if (event->kind == EVENT_UPDATE)
        buffer_printf(out, "UPDATE %s", conflict_clause(engine));
    else
        buffer_add(out, "DELETE FROM ");
    add_table_alone(out, engine, event->relation);
    size_t assigned = 0;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (is_assigned(event, i)) {
            buffer_add(out, assigned++ ? ", " : " SET ");
            add_name(out, engine, event->relation->columns[i].name);
            buffer_add(out, " = ");
            export_sql_value(out, engine, event->after[i]);
        }
    buffer_add(out, " WHERE ");
    bool key_is_doubtful = engine == ENGINE_POSTGRES &&
                           event->relation->identity == IDENTITY_FULL && event->before &&
                           change_has_key(event, SIDE_BEFORE);
    bool identified = key_is_doubtful ? add_full_row_condition(out, event)
                                      : add_row_condition(out, engine, event);
    buffer_add(out, ";\n");
    if (identified && (assigned || event->kind == EVENT_DELETE))
        return;
    out->length = start;
    add_comment(exporter, transaction, event,
                identified ? "changes nothing:"
                           : "NOT REPLAYED, because the stream does not say which row:");
    exporter->unreplayable += !identified;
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

void export_sql(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    /* Those that the values were printed under. */
    static const char settings[] =
        "SET client_encoding = UTF8; SET DateStyle = ISO; SET IntervalStyle = postgres; SET "
        "TimeZone = UTC; SET bytea_output = hex; SET extra_float_digits = 3;\n";
    Buffer *out = &exporter->out;
    Engine engine = exporter->info->engine;
    if (!can_spell_names(engine, event)) {
        add_comment(exporter, transaction, event,
                    "NOT REPLAYED, because a name in it cannot be written as text:");
        exporter->unreplayable++;
        return;
    }
    if (event->kind == EVENT_BEGIN && engine == ENGINE_POSTGRES && exporter->order++ == 0)
        buffer_add(out, settings);
    if (event->kind == EVENT_BEGIN)
        buffer_add(out, "BEGIN;\n");
    else if (event->kind == EVENT_COMMIT)
        buffer_add(out, transaction->unfinished ? "ROLLBACK;\n" : "COMMIT;\n");
    else if (event->kind == EVENT_INSERT || event->kind == EVENT_READ)
        add_insert(out, engine, event);
    else if (event_is_row_change(event->kind))
        add_update_or_delete(exporter, transaction, event);
    else if (event->kind == EVENT_TRUNCATE)
        add_truncate(out, engine, event);
    else
        add_comment(exporter, transaction, event, "");
}
