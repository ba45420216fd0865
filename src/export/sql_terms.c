#include "export/sql_terms.h"

#include "base/sql_text.h"
#include "base/text.h"
#include "diff/schema_diff.h"

void term_add_name(Buffer *out, Engine engine, Slice name)
{
    if (engine == ENGINE_SQLITE)
        buffer_add_quoted(out, name, '"');
    else
        sql_add_name(out, name);
}

void term_add_table(Buffer *out, Engine engine, const Relation *relation)
{
    if (engine == ENGINE_SQLITE)
        term_add_name(out, engine, relation->name);
    else
        sql_add_table(out, relation->schema, relation->name);
}

void term_add_table_alone(Buffer *out, Engine engine, const Relation *relation)
{
    buffer_add(out, relation->has_children ? "ONLY " : "");
    term_add_table(out, engine, relation);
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

/* By text, which every type has, where = may be missing or call 1.0 and 1.00 the same. */
void term_add_exact_match(Buffer *out, Engine engine, const Event *change, size_t index,
                          Value value)
{
    const Column *column = &change->relation->columns[index];
    bool by_text = value.state == VALUE_SENT && engine == ENGINE_POSTGRES;
    buffer_add(out, by_text ? "concat(" : "");
    term_add_name(out, engine, column->name);
    const char *comparison = " IS NOT DISTINCT FROM ";
    if (by_text)
        comparison = ") COLLATE \"C\" = ";
    else if (engine == ENGINE_SQLITE)
        comparison = " IS ";
    buffer_add(out, comparison);
    /* Debezium spells values its own way, and a regclass and its like by the search path. */
    bool is_printed_anew =
        by_text && (change->is_from_debezium || slice_starts(column->type, "reg"));
    buffer_add(out, is_printed_anew ? "concat(coalesce(" : "");
    export_sql_value(out, engine, value);
    if (is_printed_anew) {
        buffer_add(out, ", ");
        term_add_name(out, engine, column->name);
        buffer_add(out, "))");
    }
    if (by_text && value.text.length == 0) {
        buffer_add(out, " AND ");
        term_add_name(out, engine, column->name);
        buffer_add(out, " IS NOT NULL");
    } else if (engine == ENGINE_SQLITE && value.state == VALUE_SENT) {
        buffer_add(out, " COLLATE BINARY AND typeof(");
        term_add_name(out, engine, column->name);
        buffer_add(out, ") = typeof(");
        export_sql_value(out, engine, value);
        buffer_add_char(out, ')');
    }
}

void term_add_key_match(Buffer *out, Engine engine, const Column *column, Value value)
{
    size_t start = out->length;
    term_add_name(out, engine, column->name);
    buffer_add(out, " = ");
    export_sql_value(out, engine, value);
    if (engine != ENGINE_SQLITE || value.is_json)
        return;
    /* A SQLite key may tell apart what its column's collation does not. */
    char *match = slice_dup(slice_from(buffer_slice(out), start));
    buffer_printf(out, " AND %s COLLATE BINARY", match);
    free(match);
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

bool can_spell_names(Engine engine, const Event *event)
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

bool ddl_changes_rows(Engine engine, const Event *event)
{
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    bool changes_rows = event->provenance.rewrites_rows;
    for (size_t i = 0; i < diff.changes.count; i++) {
        const SchemaChange *change = &diff.changes.items[i];
        if (change->kind == SCHEMA_ALTER_COLUMN)
            changes_rows |= change->old_column->certainty == COLUMN_UNKNOWN;
        else if (change->kind == SCHEMA_REPLICA_IDENTITY || change->kind == SCHEMA_CREATE_TABLE)
            changes_rows |= engine == ENGINE_SQLITE;
        else
            changes_rows |= change->kind < SCHEMA_ALTER_COLUMN;
    }
    schema_diff_free(&diff);
    bool is_replayed =
        event->relation->kind == RELATION_TABLE &&
        !(event->relation->is_unpublished && event->previous_relation->is_unpublished);
    return changes_rows && is_replayed;
}

void term_add_identity_switch(Buffer *out, const Relation *relation, const Column *column,
                              const char *generated)
{
    buffer_add(out, "ALTER TABLE ");
    term_add_table(out, ENGINE_POSTGRES, relation);
    buffer_add(out, " ALTER ");
    sql_add_name(out, column->name);
    buffer_printf(out, " SET GENERATED %s;\n", generated);
}

void term_add_regclass(Buffer *out, const Relation *relation)
{
    Buffer name = {0};
    if (relation->schema.length) {
        buffer_add_quoted(&name, relation->schema, '"');
        buffer_add_char(&name, '.');
    }
    buffer_add_quoted(&name, relation->name, '"');
    sql_add_literal(out, buffer_slice(&name));
    buffer_add(out, "::regclass");
    buffer_free(&name);
}
