/* For a changelog or a file: keeps the tables in the shape that the stream shows. The replica
 * itself is the record of their columns, so a user can settle by hand what the stream leaves open.
 */
#include "replica/replica_private.h"

#include <assert.h>

typedef struct TableMigration {
    Replica *replica;
    sqlite3 *database;
    ReplicaTable *table;
    const Relation *relation;
    const Event *change;
    StringList columns; /* that the replica has */
    Error *error;
} TableMigration;

static bool refuse(const TableMigration *migration)
{
    return replica_refuse_table(migration->replica, migration->table->name, migration->error);
}

static bool is_postgres(const TableMigration *migration)
{
    return migration->replica->source->info.engine == ENGINE_POSTGRES;
}

/* Text keeps every digit of a numeric. A column with no type keeps SQLite's values as they are. */
static const char *declared_type(const TableMigration *migration, const Column *column)
{
    if (!is_postgres(migration))
        return "";
    if (type_is_integer(column->type))
        return " INTEGER";
    return " TEXT";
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
           (type_is_integer(old) && type_is_integer(new)) ||
           (is_string_type(old) && is_string_type(new));
}

/* Some versions borrow columns from today's catalog, which the table may not have had yet. */
static bool is_shown(const TableMigration *migration, size_t column)
{
    const Event *change = migration->change;
    if (migration->relation->columns[column].generated == GENERATED_VIRTUAL)
        return false;
    return migration->relation->columns_proven || migration->relation->columns[column].key ||
           (change && ((change->after && change->after[column].state != VALUE_NOT_SENT) ||
                       (change->before && value_is_known(change->before[column]))));
}

static bool list_columns(TableMigration *migration)
{
    return replica_list_columns(migration->replica, migration->table->name, &migration->columns,
                                migration->error);
}

static bool follow_rename(TableMigration *migration)
{
    StringList old = {0};
    bool sound = database_list(migration->database, &old, migration->error,
                               "SELECT name FROM cdcscope_replica_tables WHERE oid = %u",
                               migration->relation->oid);
    if (sound && old.count)
        sound = replica_rename_table(migration->replica, old.items[0], migration->table->name,
                                     migration->error) &&
                list_columns(migration);
    string_list_free(&old);
    return sound;
}

/* Makes sure that the replica's table of this name stands for this table of the source. */
static bool claim_name(TableMigration *migration)
{
    const Relation *relation = migration->relation;
    const char *name = migration->table->name;
    int64_t oid = 0;
    if (!migration->columns.count && relation->oid && !follow_rename(migration))
        return false;
    if (!migration->columns.count && !migration->change)
        return true;
    if (!database_number(migration->database, &oid, migration->error,
                         "SELECT oid FROM cdcscope_replica_tables WHERE name = %Q", name) ||
        !replica_claim_name(migration->replica, name, relation, migration->error))
        return false;
    if (!oid || !relation->oid || oid == relation->oid)
        return true;
    error_set(migration->error, ERROR_FAILED,
              "table \"%s\" was replaced by another of the same name", name);
    return refuse(migration);
}

/* A changelog's replica is compared with its source instead, and --force takes the user's word. */
static bool must_prove_rows(const TableMigration *migration)
{
    const Source *source = migration->replica->source;
    return source->info.is_archive && !source->options.force;
}

static bool check_no_rows(TableMigration *migration, const char *column, const char *what)
{
    int64_t has_rows = false;
    if (!database_number(migration->database, &has_rows, migration->error,
                         "SELECT 1 FROM \"%w\" LIMIT 1", migration->table->name))
        return false;
    if (!has_rows)
        return true;
    error_set(migration->error, ERROR_FAILED,
              "column \"%s\" of table \"%s\" %s, and the file does not say what the older rows "
              "have there",
              column, migration->table->name, what);
    error_hint(migration->error, "If no default or USING clause gave them values, pass --force. "
                                 "Otherwise apply from the file's source.");
    return false;
}

static bool create_table(TableMigration *migration)
{
    const Relation *relation = migration->relation;
    Buffer columns = {0};
    for (size_t i = 0; i < relation->column_count; i++)
        if (is_shown(migration, i)) {
            buffer_add(&columns, columns.length ? ", " : "");
            buffer_add_quoted(&columns, relation->columns[i].name, '"');
            buffer_add(&columns, declared_type(migration, &relation->columns[i]));
        }
    if (!columns.length) {
        error_set(migration->error, ERROR_FAILED, "the stream shows no column of table \"%s\"",
                  migration->table->name);
        return refuse(migration);
    }
    bool created = database_run(migration->database, migration->error, "CREATE TABLE \"%w\" (%s)",
                                migration->table->name, buffer_string(&columns)) &&
                   list_columns(migration);
    buffer_free(&columns);
    return created;
}

/* A changelog's triggers may leave out a column that the table still has. */
static bool find_dropped(TableMigration *migration, StringList *dropped)
{
    Source *source = migration->replica->source;
    const Relation *relation = migration->relation;
    bool trusts_stream = is_postgres(migration) && relation->columns_proven;
    Arena arena = {0};
    Relation *live = NULL;
    bool sound = true;
    for (size_t i = 0; sound && i < migration->columns.count; i++) {
        Slice name = slice_of(migration->columns.items[i]);
        if (relation_find_column(relation, name, i) != SIZE_MAX)
            continue;
        if (!live && !is_postgres(migration) && source->ops->describe)
            sound = source->ops->describe(source, &arena, relation, &live, migration->error);
        if (trusts_stream ||
            (live && relation->columns_proven && relation_find_column(live, name, i) == SIZE_MAX))
            string_list_add(dropped, slice_dup(name));
    }
    arena_free(&arena);
    return sound;
}

static bool refuse_rename(TableMigration *migration, const char *old, const char *new)
{
    error_set(migration->error, ERROR_FAILED,
              "table \"%s\" lost column \"%s\" and gained column \"%s\"", migration->table->name,
              old, new);
    error_detail(migration->error, "The stream does not say whether that was a rename.");
    return refuse(migration);
}

static bool add_column(TableMigration *migration, const Column *column)
{
    const char *name = migration->table->name;
    bool added =
        (!must_prove_rows(migration) || check_no_rows(migration, column->name.data, "is new")) &&
        database_run(migration->database, migration->error,
                     "ALTER TABLE \"%w\" ADD COLUMN \"%w\"%s", name, column->name.data,
                     declared_type(migration, column));
    if (added)
        observer_notice(migration->replica->observer, "added column \"%s\" to \"%s\"",
                        column->name.data, name);
    return added;
}

static bool alter_columns(TableMigration *migration)
{
    StringList dropped = {0};
    bool sound = find_dropped(migration, &dropped);
    migration->table->lacks_columns = false;
    for (size_t i = 0; sound && i < migration->relation->column_count; i++) {
        const Column *column = &migration->relation->columns[i];
        if (string_list_has(&migration->columns, column->name.data))
            continue;
        if (!is_shown(migration, i))
            migration->table->lacks_columns = true;
        else if (dropped.count)
            sound = refuse_rename(migration, dropped.items[0], column->name.data);
        else
            sound = add_column(migration, column);
    }
    for (size_t i = 0; sound && i < dropped.count; i++)
        sound = replica_drop_column(migration->replica, migration->table, dropped.items[i],
                                    migration->error);
    string_list_free(&dropped);
    return sound;
}

static bool check_type(TableMigration *migration, const Column *column)
{
    const char *name = migration->table->name;
    StringList old = {0};
    bool sound = database_list(
        migration->database, &old, migration->error,
        "SELECT type FROM cdcscope_replica_types WHERE table_name = %Q AND column_name = %Q", name,
        column->name.data);
    if (sound && old.count && !keeps_values(slice_of(old.items[0]), column->type)) {
        error_set(migration->error, ERROR_FAILED,
                  "column \"%s\" of table \"%s\" changed from %s to %s", column->name.data, name,
                  old.items[0], column->type.data);
        error_detail(migration->error, "Such a change rewrites the rows without sending them.");
        sound = refuse(migration);
    } else if (sound && old.count && must_prove_rows(migration) && type_is_integer(column->type) &&
               !slice_is(column->type, old.items[0])) {
        sound = check_no_rows(migration, column->name.data, "has another type");
    }
    string_list_free(&old);
    return sound && replica_note_type(migration->replica, name, column->name, column->type,
                                      migration->error);
}

static bool check_types(TableMigration *migration)
{
    const Relation *relation = migration->relation;
    for (size_t i = 0;
         is_postgres(migration) && relation->columns_proven && i < relation->column_count; i++)
        if (relation->columns[i].type.length && !check_type(migration, &relation->columns[i]))
            return false;
    return true;
}

static bool is_fitted(const ReplicaTable *table, const Relation *relation)
{
    return table && table->fitted == relation && !table->lacks_columns;
}

ReplicaTable *replica_fit_table(Replica *replica, const Relation *relation, const Event *change,
                                Error *error)
{
    if (!is_fitted(replica->last_table, relation))
        replica->last_table = replica_table_for(replica, relation->schema, relation->name);
    ReplicaTable *table = replica->last_table;
    assert(table);
    if (is_fitted(table, relation))
        return table;
    TableMigration migration = {replica, replica->database, table, relation,
                                change,  .error = error};
    bool fitted = list_columns(&migration) && claim_name(&migration);
    /* A TRUNCATE needs no more than the name. */
    bool exists = migration.columns.count;
    if (fitted && change)
        fitted = (exists || create_table(&migration)) && alter_columns(&migration) &&
                 check_types(&migration);
    string_list_free(&migration.columns);
    table->fitted = fitted && change ? relation : NULL;
    return fitted && (change || exists) ? table : NULL;
}

/* The source sends a new column's values as updates, and so those of a renamed one. A file has
 * neither. */
static bool follow_columns(TableMigration *migration)
{
    const Relation *new = migration->relation;
    const char *dropped = NULL;
    bool sound = true;
    for (size_t i = 0; sound && i < migration->columns.count; i++) {
        const char *name = migration->columns.items[i];
        if (relation_find_column(new, slice_of(name), i) != SIZE_MAX)
            continue;
        dropped = name;
        sound = replica_drop_column(migration->replica, migration->table, name, migration->error);
    }
    for (size_t i = 0; sound && i < new->column_count; i++) {
        const Column *column = &new->columns[i];
        if (string_list_has(&migration->columns, column->name.data))
            continue;
        bool may_be_renamed = dropped && migration->replica->source->info.is_archive;
        sound = may_be_renamed ? refuse_rename(migration, dropped, column->name.data)
                               : add_column(migration, column);
    }
    return sound;
}

bool replica_alter_table(Replica *replica, const Relation *relation, Error *error)
{
    ReplicaTable *table = replica_table_for(replica, relation->schema, relation->name);
    TableMigration migration = {replica, replica->database, table, relation, .error = error};
    replica_table_reset(table);
    bool altered =
        list_columns(&migration) && replica_claim_name(replica, table->name, relation, error) &&
        (migration.columns.count ? follow_columns(&migration) : create_table(&migration));
    string_list_free(&migration.columns);
    return altered;
}
