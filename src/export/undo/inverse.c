#include "export/undo/inverse.h"

#include "base/text.h"
#include "model/change.h"

static Value old_value(const Event *change, size_t column, bool recalls)
{
    Value value = change->before ? change->before[column] : (Value){0};
    if (change->relation->columns[column].key && change->relation->identity != IDENTITY_NOTHING)
        value = change_key_value(change, column, SIDE_BEFORE);
    if (value_is_known(value) || !recalls)
        return value;
    if (change->recalled && value_is_known(change->recalled[column]))
        return change->recalled[column];
    return value.state == VALUE_PROBABLY_NULL ? (Value){.state = VALUE_NULL, .recalled = true}
                                              : value;
}

Inverse inverse_of(Arena *arena, Engine engine, const Event *change, bool recalls)
{
    const Relation *relation = change->relation;
    Inverse inverse = {engine, change, arena_alloc(arena, relation->column_count * sizeof(Value))};
    bool is_delete = change->kind == EVENT_DELETE;
    inverse.is_complete = is_delete ? relation->column_count : change->after != NULL;
    for (size_t i = 0;
         change->kind != EVENT_INSERT && inverse.is_complete && i < relation->column_count; i++) {
        Value old = old_value(change, i, recalls);
        Value new = is_delete ? (Value){0} : change->after[i];
        /* A changelog may leave out the columns that an update did not touch. */
        bool is_untouched = new.state == VALUE_UNCHANGED ||
                            (!is_delete && new.state == VALUE_NOT_SENT && !value_is_known(old));
        if (relation->columns[i].generated || is_untouched)
            continue;
        inverse.is_complete = value_is_known(old);
        inverse.is_recalled |= old.recalled;
        inverse.old[i] = old;
        inverse.written += is_delete || !value_equal(old, new);
    }
    return inverse;
}

static Value current_value(const Event *change, size_t column)
{
    Value value = change->after[column];
    return value.state == VALUE_UNCHANGED && change->before ? change->before[column] : value;
}

static void add_matches(Buffer *out, const Inverse *inverse, bool has_key)
{
    const Event *change = inverse->change;
    const char *joint = " WHERE ";
    for (size_t i = 0; has_key && i < change->relation->column_count; i++)
        if (change->relation->columns[i].key) {
            buffer_add(out, joint);
            term_add_key_match(out, inverse->engine, &change->relation->columns[i],
                               change_key_value(change, i, SIDE_AFTER));
            joint = " AND ";
        }
    for (size_t i = 0; i < change->relation->column_count; i++)
        if (value_is_known(current_value(change, i)) &&
            !(has_key && change->relation->columns[i].key)) {
            buffer_add(out, joint);
            term_add_exact_match(out, inverse->engine, change, i, current_value(change, i));
            joint = " AND ";
        }
    buffer_add(out, strcmp(joint, " AND ") == 0 ? "" : " WHERE 1 = 1");
}

/* Of twins, it takes one. A deferrable key has twins too, until the commit. */
static void add_condition(Buffer *out, const Inverse *inverse, const char *condition)
{
    const Relation *relation = inverse->change->relation;
    bool has_key = change_has_key(inverse->change, SIDE_AFTER);
    bool may_have_twins =
        !has_key || (inverse->engine == ENGINE_POSTGRES && relation->identity != IDENTITY_DEFAULT &&
                     relation->identity != IDENTITY_INDEX);
    if (may_have_twins) {
        const char *row = inverse->engine == ENGINE_SQLITE ? "_rowid_" : "tableoid, ctid";
        buffer_printf(out, " WHERE (%s) = (SELECT %s FROM ", row, row);
        term_add_table_alone(out, inverse->engine, relation);
    }
    add_matches(out, inverse, has_key);
    buffer_add(out, may_have_twins ? " LIMIT 1)" : "");
    if (condition)
        buffer_printf(out, " AND %s", condition);
}

void inverse_add_insert(Buffer *out, const Inverse *inverse, const char *condition)
{
    const Relation *relation = inverse->change->relation;
    bool is_sqlite = inverse->engine == ENGINE_SQLITE;
    buffer_add(out, is_sqlite ? "INSERT OR ABORT INTO " : "INSERT INTO ");
    term_add_table(out, inverse->engine, relation);
    for (size_t i = 0, count = 0; i < relation->column_count; i++)
        if (value_is_known(inverse->old[i])) {
            buffer_add(out, count++ ? ", " : " (");
            term_add_name(out, inverse->engine, relation->columns[i].name);
        }
    buffer_add(out, is_sqlite ? ") " : ") OVERRIDING SYSTEM VALUE ");
    buffer_add(out, condition ? "SELECT " : "VALUES (");
    for (size_t i = 0, count = 0; i < relation->column_count; i++)
        if (value_is_known(inverse->old[i])) {
            buffer_add(out, count++ ? ", " : "");
            export_sql_value(out, inverse->engine, inverse->old[i]);
        }
    buffer_printf(out, "%s%s", condition ? " WHERE " : ")", condition ? condition : "");
}

void inverse_add_update(Buffer *out, const Inverse *inverse, const char *on_conflict,
                        const char *condition)
{
    const Event *change = inverse->change;
    buffer_printf(out, "UPDATE %s", inverse->engine == ENGINE_SQLITE ? on_conflict : "");
    term_add_table_alone(out, inverse->engine, change->relation);
    for (size_t i = 0, count = 0; i < change->relation->column_count; i++)
        if (value_is_known(inverse->old[i]) && !value_equal(inverse->old[i], change->after[i])) {
            buffer_add(out, count++ ? ", " : " SET ");
            term_add_name(out, inverse->engine, change->relation->columns[i].name);
            buffer_add(out, " = ");
            export_sql_value(out, inverse->engine, inverse->old[i]);
        }
    add_condition(out, inverse, condition);
}

void inverse_add_delete(Buffer *out, const Inverse *inverse, const char *condition)
{
    buffer_add(out, "DELETE FROM ");
    term_add_table_alone(out, inverse->engine, inverse->change->relation);
    add_condition(out, inverse, condition);
}

void inverse_add_row_name(Buffer *out, const Inverse *inverse)
{
    enum {
        LONGEST_VALUE = 40,
        MOST_COLUMNS = 4
    };
    const Event *change = inverse->change;
    const Relation *relation = change->relation;
    Side side = change->kind == EVENT_DELETE ? SIDE_BEFORE : SIDE_AFTER;
    bool has_key = relation_has_key(relation);
    text_add_visible(out, relation->name);
    for (size_t i = 0, count = 0; i < relation->column_count && count < MOST_COLUMNS; i++) {
        Value value = change_key_value(change, i, side);
        if (value.state != VALUE_SENT || (has_key && !relation->columns[i].key))
            continue;
        buffer_add(out, count++ ? ", " : " ");
        text_add_visible(out, relation->columns[i].name);
        buffer_add_char(out, '=');
        text_add_visible(out, utf8_head(value.text, LONGEST_VALUE));
    }
}
