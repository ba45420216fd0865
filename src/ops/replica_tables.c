/* Keeps the replica's tables in the shape that the stream shows. The file itself is the record of
 * their columns, so a user can settle by hand what the stream leaves open. */
#include "ops/replica_private.h"

typedef struct Fitting {
    Replica *replica;
    sqlite3 *database;
    ReplicaTable *table;
    const Relation *relation;
    const Event *change;
    StringList columns; /* that the replica has */
    Error *error;
} Fitting;

static void notify(const Fitting *fitting, char *text)
{
    Observer *observer = fitting->replica->observer;
    if (observer->notice)
        observer->notice(observer, text);
    free(text);
}

static bool is_postgres(const Fitting *fitting)
{
    return fitting->replica->source->info.engine == ENGINE_POSTGRES;
}

static bool is_integer_type(Slice type)
{
    return slice_is(type, "smallint") || slice_is(type, "integer") || slice_is(type, "bigint");
}

/* Text keeps every digit of a numeric. A column with no type keeps SQLite's values as they are. */
static const char *declared_type(const Fitting *fitting, const Column *column)
{
    return !is_postgres(fitting) ? "" : is_integer_type(column->type) ? " INTEGER" : " TEXT";
}

static bool is_string_type(Slice type)
{
    return slice_is(type, "text") || slice_starts(type, "character varying");
}

/* test_decoding names a type without its modifier. */
static bool keeps_values(Slice old, Slice new)
{
    Slice old_modifier = old;
    Slice new_modifier = new;
    bool same_base = slice_equal(slice_split(&old_modifier, '('), slice_split(&new_modifier, '('));
    if (same_base && old_modifier.length && new_modifier.length && slice_starts(old, "numeric")) {
        slice_split(&old_modifier, ',');
        slice_split(&new_modifier, ',');
        return slice_equal(old_modifier, new_modifier);
    }
    return slice_equal(old, new) || (same_base && (!old_modifier.length || !new_modifier.length)) ||
           (is_integer_type(old) && is_integer_type(new)) ||
           (is_string_type(old) && is_string_type(new));
}

/* Some versions borrow columns from today's catalog, which the table may not have had yet. */
static bool is_shown(const Fitting *fitting, size_t column)
{
    const Event *change = fitting->change;
    return fitting->relation->columns_proven || fitting->relation->columns[column].key ||
           (change && ((change->after && change->after[column].state != VALUE_NOT_SENT) ||
                       (change->before && value_is_known(change->before[column]))));
}

static bool list_columns(Fitting *fitting)
{
    string_list_free(&fitting->columns);
    return database_list(fitting->database, &fitting->columns, fitting->error,
                         "SELECT name FROM pragma_table_info(%Q)", fitting->table->name);
}

static bool follow_rename(Fitting *fitting)
{
    const char *name = fitting->table->name;
    StringList old = {0};
    bool sound = database_list(fitting->database, &old, fitting->error,
                               "SELECT name FROM cdcscope_replica_tables JOIN sqlite_schema USING "
                               "(name) WHERE oid = %u AND oid <> 0",
                               fitting->relation->oid);
    if (sound && old.count)
        sound = database_run(
                    fitting->database, fitting->error,
                    "ALTER TABLE \"%w\" RENAME TO \"%w\"; DROP INDEX IF EXISTS \"cdcscope_key_%w\";"
                    "UPDATE cdcscope_replica_types SET table_name = %Q WHERE table_name = %Q;"
                    "DELETE FROM cdcscope_replica_tables WHERE name = %Q",
                    old.items[0], name, old.items[0], name, old.items[0], old.items[0]) &&
                list_columns(fitting);
    string_list_free(&old);
    return sound;
}

/* Makes sure that the replica's table of this name stands for this table of the source. */
static bool claim_name(Fitting *fitting)
{
    const Relation *relation = fitting->relation;
    const char *name = fitting->table->name;
    int64_t same_name = 0;
    int64_t oid = 0;
    if (!fitting->columns.count)
        return database_run(fitting->database, fitting->error,
                            "DELETE FROM cdcscope_replica_types WHERE table_name = %Q", name) &&
               follow_rename(fitting) &&
               database_run(fitting->database, fitting->error,
                            "REPLACE INTO cdcscope_replica_tables VALUES (%Q, %Q, %Q, %u)", name,
                            relation->schema.data, relation->name.data, relation->oid);
    if (!database_number(fitting->database, &same_name, fitting->error,
                         "SELECT source_schema = %Q AND source_table = %Q FROM "
                         "cdcscope_replica_tables WHERE name = %Q",
                         relation->schema.data, relation->name.data, name) ||
        !database_number(fitting->database, &oid, fitting->error,
                         "SELECT oid FROM cdcscope_replica_tables WHERE name = %Q", name))
        return false;
    if (!same_name) {
        error_set(fitting->error, ERROR_FAILED,
                  "two tables would both be named \"%s\" in the replica", name);
        error_hint(fitting->error, "SQLite ignores letter case in names. Start a new replica with "
                                   "a --filter that leaves one out.");
        return false;
    }
    if (oid && relation->oid && oid != relation->oid) {
        error_set(fitting->error, ERROR_FAILED,
                  "table \"%s\" was replaced by another of the same name", name);
        error_hint(fitting->error, "If the new one started empty, drop the table in the replica "
                                   "and apply again. " RESNAPSHOT_HINT);
        return false;
    }
    return true;
}

static bool create_table(Fitting *fitting)
{
    const Relation *relation = fitting->relation;
    Buffer columns = {0};
    for (size_t i = 0; i < relation->column_count; i++)
        if (is_shown(fitting, i)) {
            buffer_add(&columns, columns.length ? ", " : "");
            buffer_add_quoted(&columns, relation->columns[i].name, '"');
            buffer_add(&columns, declared_type(fitting, &relation->columns[i]));
        }
    if (!columns.length) {
        error_set(fitting->error, ERROR_FAILED, "the stream shows no column of table \"%s\"",
                  fitting->table->name);
        error_hint(fitting->error,
                   "Give the table a primary key or REPLICA IDENTITY FULL. " RESNAPSHOT_HINT);
        return false;
    }
    bool created = database_run(fitting->database, fitting->error, "CREATE TABLE \"%w\" (%s)",
                                fitting->table->name, buffer_string(&columns)) &&
                   list_columns(fitting);
    buffer_free(&columns);
    return created;
}

/* A changelog's triggers may leave out a column that the table still has. */
static bool find_dropped(Fitting *fitting, StringList *dropped)
{
    Source *source = fitting->replica->source;
    const Relation *relation = fitting->relation;
    bool trusts_stream = is_postgres(fitting) && relation->columns_proven;
    Arena arena = {0};
    Relation *live = NULL;
    bool sound = true;
    for (size_t i = 0; sound && i < fitting->columns.count; i++) {
        Slice name = slice_of(fitting->columns.items[i]);
        if (relation_find_column(relation, name, i) != SIZE_MAX)
            continue;
        if (!live && !is_postgres(fitting) && source->ops->describe)
            sound = source->ops->describe(source, &arena, relation, &live, fitting->error);
        if (trusts_stream ||
            (live && relation->columns_proven && relation_find_column(live, name, i) == SIZE_MAX))
            string_list_add(dropped, slice_dup(name));
    }
    arena_free(&arena);
    return sound;
}

static bool refuse_rename(Fitting *fitting, const char *old, const char *new)
{
    error_set(fitting->error, ERROR_FAILED,
              "table \"%s\" lost column \"%s\" and gained column \"%s\"", fitting->table->name, old,
              new);
    error_hint(fitting->error,
               "The stream does not say whether that was a rename. Run ALTER TABLE with "
               "RENAME COLUMN or DROP COLUMN in the replica, as on the source, and apply again.");
    return false;
}

static bool alter_columns(Fitting *fitting)
{
    const char *name = fitting->table->name;
    StringList dropped = {0};
    bool sound = find_dropped(fitting, &dropped);
    fitting->table->lacks_columns = false;
    for (size_t i = 0; sound && i < fitting->relation->column_count; i++) {
        const Column *column = &fitting->relation->columns[i];
        if (string_list_has(&fitting->columns, column->name.data))
            continue;
        if (!is_shown(fitting, i)) {
            fitting->table->lacks_columns = true;
            continue;
        }
        sound = dropped.count ? refuse_rename(fitting, dropped.items[0], column->name.data)
                              : database_run(fitting->database, fitting->error,
                                             "ALTER TABLE \"%w\" ADD COLUMN \"%w\"%s", name,
                                             column->name.data, declared_type(fitting, column));
        if (sound)
            notify(fitting, xformat("added column \"%s\" to \"%s\"; older rows have NULL there, "
                                    "because a default sends no rows",
                                    column->name.data, name));
    }
    for (size_t i = 0; sound && i < dropped.count; i++) {
        sound = database_run(
            fitting->database, fitting->error,
            "DROP INDEX IF EXISTS \"cdcscope_key_%w\"; ALTER TABLE \"%w\" DROP COLUMN \"%w\";"
            "DELETE FROM cdcscope_replica_types WHERE table_name = %Q AND column_name = %Q",
            name, name, dropped.items[i], name, dropped.items[i]);
        if (sound)
            notify(fitting, xformat("dropped column \"%s\" of \"%s\"", dropped.items[i], name));
    }
    string_list_free(&dropped);
    return sound;
}

static bool check_type(Fitting *fitting, const Column *column)
{
    const char *name = fitting->table->name;
    StringList old = {0};
    bool sound = database_list(
        fitting->database, &old, fitting->error,
        "SELECT type FROM cdcscope_replica_types WHERE table_name = %Q AND column_name = %Q", name,
        column->name.data);
    if (sound && old.count && !keeps_values(slice_of(old.items[0]), column->type)) {
        sound = FAIL(fitting->error, "column \"%s\" of table \"%s\" changed from %s to %s",
                     column->name.data, name, old.items[0], column->type.data);
        error_hint(fitting->error,
                   "Such a change rewrites the rows without sending them. " RESNAPSHOT_HINT);
    }
    string_list_free(&old);
    return sound && database_run(fitting->database, fitting->error,
                                 "REPLACE INTO cdcscope_replica_types VALUES (%Q, %Q, %Q)", name,
                                 column->name.data, column->type.data);
}

static bool check_types(Fitting *fitting)
{
    const Relation *relation = fitting->relation;
    for (size_t i = 0;
         is_postgres(fitting) && relation->columns_proven && i < relation->column_count; i++)
        if (relation->columns[i].type.length && !check_type(fitting, &relation->columns[i]))
            return false;
    return true;
}

/* An index and not a primary key, so that it can follow the source's. */
static bool fit_key(Fitting *fitting)
{
    const char *name = fitting->table->name;
    StringList old = {0};
    Buffer key = {0};
    size_t count = 0;
    bool sound = database_list(fitting->database, &old, fitting->error,
                               "SELECT name FROM pragma_index_info('cdcscope_key_%q')", name);
    bool same = true;
    for (size_t i = 0; i < fitting->relation->column_count; i++) {
        const Column *column = &fitting->relation->columns[i];
        if (!column->key)
            continue;
        buffer_add(&key, count++ ? ", " : "");
        buffer_add_quoted(&key, column->name, '"');
        same &= string_list_has(&old, column->name.data);
    }
    if (sound && !(same && count == old.count))
        sound = database_run(fitting->database, fitting->error,
                             "DROP INDEX IF EXISTS \"cdcscope_key_%w\"", name) &&
                (!count || database_run(fitting->database, fitting->error,
                                        "CREATE UNIQUE INDEX \"cdcscope_key_%w\" ON \"%w\" (%s)",
                                        name, name, buffer_string(&key)));
    buffer_free(&key);
    string_list_free(&old);
    return sound;
}

static ReplicaTable *table_for(Replica *replica, const Relation *relation)
{
    char *name = !relation->schema.length || slice_is(relation->schema, "public")
                     ? slice_dup(relation->name)
                     : xformat("%s_%s", relation->schema.data, relation->name.data);
    ReplicaTable *table = map_get(&replica->tables, slice_of(name));
    if (table) {
        free(name);
        return table;
    }
    table = xcalloc(1, sizeof *table);
    table->name = name;
    map_put(&replica->tables, slice_of(name), table);
    return table;
}

static bool is_fitted(const ReplicaTable *table, const Relation *relation)
{
    return table && table->fitted == relation && !table->lacks_columns;
}

const ReplicaTable *replica_fit_table(Replica *replica, const Relation *relation,
                                      const Event *change, Error *error)
{
    if (!is_fitted(replica->last_table, relation))
        replica->last_table = table_for(replica, relation);
    ReplicaTable *table = replica->last_table;
    if (is_fitted(table, relation))
        return table;
    Fitting fitting = {replica, replica->database, table, relation, change, .error = error};
    bool fitted = list_columns(&fitting) && claim_name(&fitting);
    /* A TRUNCATE needs no more than the name. */
    bool exists = fitting.columns.count;
    if (fitted && change)
        fitted = (exists || create_table(&fitting)) && alter_columns(&fitting) &&
                 check_types(&fitting) && fit_key(&fitting);
    string_list_free(&fitting.columns);
    table->fitted = fitted && change ? relation : NULL;
    return fitted && (change || exists) ? table : NULL;
}

static void free_table(void *table)
{
    free(((ReplicaTable *)table)->name);
    free(table);
}

void replica_forget_tables(Replica *replica)
{
    map_free(&replica->tables, free_table);
    replica->tables = (Map){0};
    replica->last_table = NULL;
}
