#include "diff/schema_sql.h"

#include "base/sql_text.h"

static void add_rename_table(StringList *statements, const Relation *old, const Relation *new)
{
    const char *const actions[] = {"SET SCHEMA", "RENAME TO"};
    const Slice from[] = {old->schema, old->name};
    const Slice to[] = {new->schema, new->name};
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (slice_equal(from[i], to[i]))
            continue;
        Buffer sql = {0};
        buffer_add(&sql, "ALTER TABLE ");
        sql_add_table(&sql, i ? new->schema : old->schema, old->name);
        buffer_printf(&sql, " %s ", actions[i]);
        sql_add_name(&sql, to[i]);
        buffer_add_char(&sql, ';');
        string_list_add(statements, buffer_take(&sql));
    }
}

/* What follows the column's name. */
static void add_action(Buffer *sql, const SchemaChange *change)
{
    if (change->kind == SCHEMA_RENAME_COLUMN) {
        buffer_add(sql, " TO ");
        sql_add_name(sql, change->new_column->name);
    } else if (change->kind == SCHEMA_DROP_NOT_NULL) {
        buffer_add(sql, " DROP NOT NULL");
    } else if (change->to) {
        buffer_printf(sql, " %s%s", change->kind == SCHEMA_ALTER_TYPE ? "TYPE " : "", change->to);
    }
}

static void add_alter_column(StringList *statements, const Relation *table,
                             const SchemaChange *change)
{
    static const char *const verbs[] = {[SCHEMA_ADD_COLUMN] = "ADD",
                                        [SCHEMA_DROP_COLUMN] = "DROP",
                                        [SCHEMA_RENAME_COLUMN] = "RENAME",
                                        [SCHEMA_ALTER_TYPE] = "ALTER",
                                        [SCHEMA_DROP_NOT_NULL] = "ALTER"};
    bool has_old_name = change->kind == SCHEMA_DROP_COLUMN || change->kind == SCHEMA_RENAME_COLUMN;
    const Column *column = has_old_name ? change->old_column : change->new_column;
    if (column->is_withheld)
        return;
    Buffer sql = {0};
    buffer_add(&sql, "ALTER TABLE ");
    sql_add_table(&sql, table->schema, table->name);
    buffer_printf(&sql, " %s COLUMN ", verbs[change->kind]);
    sql_add_name(&sql, column->name);
    add_action(&sql, change);
    buffer_add_char(&sql, ';');
    string_list_add(statements, buffer_take(&sql));
}

static bool is_renamed(const SchemaDiff *diff, const char *name)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].kind == SCHEMA_RENAME_COLUMN &&
            strcmp(diff->changes.items[i].from, name) == 0)
            return true;
    return false;
}

static bool is_proved(const SchemaDiff *diff)
{
    /* Any role can send the text of a statement. */
    if (diff->new_relation->is_defined && !diff->new_relation->columns_proven)
        return false;
    bool adds = false;
    bool drops = false;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const SchemaChange *change = &diff->changes.items[i];
        bool is_unknown = change->old_column && change->old_column->certainty == COLUMN_UNKNOWN;
        /* Two columns that swap names would need a third. */
        bool takes_name = change->kind == SCHEMA_RENAME_COLUMN && is_renamed(diff, change->to);
        if (is_unknown || takes_name ||
            (change->inferred && change->kind != SCHEMA_REPLICA_IDENTITY))
            return false;
        adds |= change->kind == SCHEMA_ADD_COLUMN;
        drops |= change->kind == SCHEMA_DROP_COLUMN;
    }
    /* To the stream, a column that was renamed and given a new type looks like those two. */
    return diff->old_relation->is_defined || !adds || !drops;
}

/* A name may be given again in the same step, so it is freed first. */
void schema_sql_add(StringList *statements, const SchemaDiff *diff)
{
    static const SchemaChangeKind order[] = {SCHEMA_RENAME_TABLE,  SCHEMA_DROP_COLUMN,
                                             SCHEMA_RENAME_COLUMN, SCHEMA_ALTER_TYPE,
                                             SCHEMA_DROP_NOT_NULL, SCHEMA_ADD_COLUMN};
    if (diff->new_relation->kind != RELATION_TABLE || !is_proved(diff))
        return;
    for (size_t turn = 0; turn < COUNT_OF(order); turn++)
        for (size_t i = 0; i < diff->changes.count; i++) {
            const SchemaChange *change = &diff->changes.items[i];
            if (change->kind == order[turn] && change->kind == SCHEMA_RENAME_TABLE)
                add_rename_table(statements, diff->old_relation, diff->new_relation);
            else if (change->kind == order[turn])
                add_alter_column(statements, diff->new_relation, change);
        }
}
