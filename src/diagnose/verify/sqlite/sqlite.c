#include "diagnose/verify/sqlite/sqlite.h"

#include "sqlite/tables.h"

#include <inttypes.h>

static bool add_indexes(sqlite3 *database, Arena *arena, EndTable *table, Error *error)
{
    const Relation *relation = table->relation;
    StringList names = {0};
    bool sound = database_list(database, &names, error,
                               "SELECT name FROM pragma_index_list(%Q, 'main') WHERE NOT partial",
                               relation->name.data);
    table->indexes = arena_alloc(arena, (names.count + 1) * sizeof(Index));
    for (size_t i = 0; sound && i < names.count; i++) {
        StringList columns = {0};
        sound = database_list(database, &columns, error,
                              "SELECT coalesce(name, '') FROM pragma_index_info(%Q, 'main')",
                              names.items[i]);
        Index index = {arena_alloc(arena, columns.count * sizeof(IndexColumn)), columns.count};
        for (size_t j = 0; j < columns.count; j++)
            index.columns[j].name = arena_copy(arena, slice_of(columns.items[j]));
        table->indexes[table->index_count++] = index;
        string_list_free(&columns);
    }
    string_list_free(&names);
    const Column *rowid = table_rowid_alias(relation);
    if (rowid) {
        IndexColumn *column = arena_alloc(arena, sizeof *column);
        column->name = rowid->name;
        table->indexes[table->index_count++] = (Index){column, 1, true};
    }
    return sound;
}

static bool describe(Endpoint *endpoint, Arena *arena, Slice schema, Slice name, EndTable **table,
                     Error *error)
{
    sqlite3 *database = sqlite_database(endpoint);
    Relation *relation = NULL;
    *table = NULL;
    if (!table_describe(database, arena, name, &relation, error))
        return false;
    if (!relation)
        return true;
    int64_t is_table = false;
    int64_t is_strict = false;
    const char *query = "SELECT %s FROM pragma_table_list(%Q) WHERE schema = 'main'";
    if (!database_number(database, &is_table, error, query, "type = 'table'",
                         relation->name.data) ||
        !database_number(database, &is_strict, error, query, "strict", relation->name.data))
        return false;
    for (size_t i = 0; is_strict && i < relation->column_count; i++)
        if (sqlite3_stricmp(relation->columns[i].type.data, "ANY") == 0)
            relation->columns[i].type = slice_of("");
    relation->identity = IDENTITY_FULL;
    *table = arena_alloc(arena, sizeof **table);
    **table = (EndTable){ENGINE_SQLITE, relation, .is_view = !is_table};
    return add_indexes(database, arena, *table, error);
}

/* VACUUM, which renumbers rows, counts as a change of the schema. */
static bool measure(Endpoint *endpoint, const EndTable *table, Extent *extent, Error *error)
{
    sqlite3 *database = sqlite_database(endpoint);
    int64_t version = 0;
    int64_t rows = 0;
    if (!database_number(database, &version, error, "PRAGMA schema_version"))
        return false;
    /* A table without a rowid leaves nothing to guess from. */
    Error ignored = {0};
    const char *name = table->relation->name.data;
    if (!table->is_view)
        database_number(database, &rows, &ignored,
                        "SELECT min(1e9, (SELECT max(_rowid_) FROM \"%w\") - (SELECT min(_rowid_) "
                        "FROM \"%w\") + 1)",
                        name, name);
    error_clear(&ignored);
    free(extent->stamp);
    *extent = (Extent){1, 1, (uint64_t)MAX(rows, 0), xformat("%" PRId64, version)};
    return true;
}

static void close_endpoint(Endpoint *endpoint)
{
    sqlite3_close(sqlite_database(endpoint));
    sqlite3_close(((SqliteEndpoint *)endpoint)->scratch);
}

Endpoint *sqlite_endpoint_open(const char *path, Wakeup *cancel, Error *error)
{
    static const EndpointOps ops = {describe, measure,        sqlite_read,
                                    NULL,     sqlite_convert, close_endpoint};
    sqlite3 *database = database_open_to_look(path, error);
    if (!database || !database_run(database, error, "PRAGMA schema_version")) {
        sqlite3_close(database);
        return NULL;
    }
    SqliteEndpoint *self = xcalloc(1, sizeof *self);
    *self = (SqliteEndpoint){
        {&ops, ENGINE_SQLITE, xstrdup(sqlite3_db_filename(database, "main"))}, database, cancel};
    return &self->endpoint;
}
