/* The replica's tables: their names, their indexes and the record of what they stand for. */
#include "replica/replica_private.h"

static const char *const index_prefixes[] = {
    [INDEX_KEY] = "cdcscope_key_", [INDEX_ROWS] = "cdcscope_rows_"};

ReplicaTable *replica_table(Replica *replica, const char *name)
{
    ReplicaTable *table = map_get(&replica->tables, slice_of(name));
    if (!table) {
        table = xcalloc(1, sizeof *table);
        table->name = xstrdup(name);
        map_put(&replica->tables, slice_of(name), table);
    }
    return table;
}

ReplicaTable *replica_table_for(Replica *replica, Slice schema, Slice name)
{
    char *own_name = replica_name_for(schema, name);
    ReplicaTable *table = replica_table(replica, own_name);
    free(own_name);
    return table;
}

void replica_table_reset(ReplicaTable *table)
{
    for (IndexKind kind = 0; kind < INDEX_KINDS; kind++)
        replace_string(&table->indexed[kind], NULL);
    table->fitted = NULL;
}

bool replica_list_columns(Replica *replica, const char *name, StringList *columns, Error *error)
{
    string_list_free(columns);
    return database_list(replica->database, columns, error,
                         "SELECT name FROM pragma_table_info(%Q, 'main')", name);
}

bool replica_claim_name(Replica *replica, const char *name, const Relation *source, Error *error)
{
    int64_t is_taken = false;
    if (!database_number(replica->database, &is_taken, error,
                         "SELECT source_schema <> %Q OR source_table <> %Q FROM "
                         "cdcscope_replica_tables WHERE name = %Q AND EXISTS (SELECT 1 FROM "
                         "pragma_table_info(%Q, 'main'))",
                         source->schema.data, source->name.data, name, name))
        return false;
    if (is_taken) {
        error_set(error, ERROR_FAILED, "two tables would both be named \"%s\" in the replica",
                  name);
        error_hint(error, "SQLite ignores letter case in names. Start a new replica with a "
                          "--filter that leaves one out.");
        return false;
    }
    return database_run(replica->database, error,
                        "REPLACE INTO cdcscope_replica_tables VALUES (%Q, %Q, %Q, %u)", name,
                        source->schema.data, source->name.data, source->oid);
}

static bool drop_indexes(Replica *replica, const char *name, Error *error)
{
    replica_table_reset(replica_table(replica, name));
    return database_run(replica->database, error,
                        "DROP INDEX IF EXISTS \"%w%w\"; DROP INDEX IF EXISTS \"%w%w\"",
                        index_prefixes[INDEX_KEY], name, index_prefixes[INDEX_ROWS], name);
}

static bool forget_name(Replica *replica, const char *name, Error *error)
{
    return database_run(replica->database, error,
                        "DELETE FROM cdcscope_replica_types WHERE table_name = %Q;"
                        "DELETE FROM cdcscope_replica_tables WHERE name = %Q;"
                        "DELETE FROM cdcscope_replica_checks WHERE name = %Q",
                        name, name, name);
}

bool replica_rename_table(Replica *replica, const char *from, const char *to, Error *error)
{
    replica_table_reset(replica_table(replica, to));
    return drop_indexes(replica, from, error) &&
           database_run(
               replica->database, error,
               "ALTER TABLE \"%w\" RENAME TO \"%w\";"
               "UPDATE OR REPLACE cdcscope_replica_types SET table_name = %Q WHERE table_name = %Q;"
               "UPDATE OR REPLACE cdcscope_replica_checks SET name = %Q WHERE name = %Q",
               from, to, to, from, to, from) &&
           forget_name(replica, from, error);
}

bool replica_drop_table(Replica *replica, const char *name, Error *error)
{
    replica_table_reset(replica_table(replica, name));
    return database_run(replica->database, error, "DROP TABLE IF EXISTS main.\"%w\"", name) &&
           forget_name(replica, name, error);
}

bool replica_drop_column(Replica *replica, ReplicaTable *table, const char *column, Error *error)
{
    const char *name = table->name;
    bool dropped =
        drop_indexes(replica, name, error) &&
        database_run(
            replica->database, error,
            "ALTER TABLE \"%w\" DROP COLUMN \"%w\";"
            "DELETE FROM cdcscope_replica_types WHERE table_name = %Q AND column_name = %Q",
            name, column, name, column);
    if (dropped)
        observer_notice(replica->observer, "dropped column \"%s\" of \"%s\"", column, name);
    return dropped;
}

bool replica_note_type(Replica *replica, const char *name, Slice column, Slice type, Error *error)
{
    return database_run(replica->database, error,
                        "REPLACE INTO cdcscope_replica_types VALUES (%Q, %Q, %Q)", name,
                        column.data, type.data);
}

bool replica_fit_index(Replica *replica, ReplicaTable *table, IndexKind kind, const char *columns,
                       bool is_unique, Error *error)
{
    if (table->indexed[kind] && strcmp(table->indexed[kind], columns) == 0)
        return true;
    sqlite3 *database = replica->database;
    const char *prefix = index_prefixes[kind];
    const char *name = table->name;
    int64_t fits = false;
    bool sound = database_number(
        database, &fits, error,
        "SELECT (SELECT group_concat('\"' || replace(name, '\"', '\"\"') || '\"', ', ')"
        " FROM pragma_index_info(i.name)) = %Q AND \"unique\" = %d"
        " FROM pragma_index_list(%Q) i WHERE name = '%q%q'",
        columns, is_unique, name, prefix, name);
    if (sound && !fits)
        sound =
            database_run(database, error, "DROP INDEX IF EXISTS \"%w%w\"", prefix, name) &&
            (!*columns || database_run(database, error, "CREATE %s INDEX \"%w%w\" ON \"%w\" (%s)",
                                       is_unique ? "UNIQUE" : "", prefix, name, name, columns));
    replace_string(&table->indexed[kind], sound ? xstrdup(columns) : NULL);
    return sound;
}

static void forget_relation(void *table)
{
    ((ReplicaTable *)table)->fitted = NULL;
}

void replica_forget_relations(Replica *replica)
{
    map_visit(&replica->tables, forget_relation);
}

static void free_table(void *memory)
{
    ReplicaTable *table = memory;
    replica_table_reset(table);
    free(table->name);
    free(table);
}

void replica_forget_tables(Replica *replica)
{
    map_free(&replica->tables, free_table);
    replica->tables = (Map){0};
    replica->last_table = NULL;
}

/* It is pasted into a shell. */
void resync_add_name(Buffer *names, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    buffer_add(names, names->length ? "," : "");
    if (!name[strspn(name, plain)]) {
        buffer_add(names, name);
        return;
    }
    buffer_add(names, "'\"");
    for (const char *at = name; *at; at++) {
        if (*at == '\'')
            buffer_add(names, "'\\'");
        else if (*at == '"')
            buffer_add_char(names, '"');
        buffer_add_char(names, *at);
    }
    buffer_add(names, "\"'");
}

bool replica_offer_resync(const Replica *replica, const char *names, Error *error)
{
    const StreamInfo *info = &replica->source->info;
    if (info->is_archive)
        error_hint(error, "A file cannot settle that. Apply from its source, with --snapshot.");
    else if (!info->identity)
        error_hint(error, "Start a new replica with --snapshot.");
    else
        error_hint(error,
                   "To take the rows afresh and go on, run the command again with --resync %s",
                   names);
    return false;
}

bool replica_refuse_table(const Replica *replica, const char *name, Error *error)
{
    Buffer names = {0};
    resync_add_name(&names, name);
    replica_offer_resync(replica, buffer_string(&names), error);
    buffer_free(&names);
    return false;
}
