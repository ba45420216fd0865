#include "diagnose/verify/listing.h"

#include "base/map.h"
#include "diagnose/verify/postgres/postgres.h"
#include "diagnose/verify/sqlite/sqlite.h"
#include "pg/catalog.h"
#include "pg/published.h"
#include "sqlite/coverage.h"
#include "sqlite/tables.h"

static const char partitions_sql[] =
    "SELECT c.oid, nspname, relname, inhparent, relkind = 'p', relreplident = 'f',"
    " EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident))"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_inherits ON "
    "inhrelid = c.oid"
    " WHERE relkind = 'p' OR (relispartition AND relkind IN ('r', 'f')) ORDER BY nspname, relname";

static const char unlogged_sql[] =
    "SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relpersistence = 'u' ORDER BY 1";

static Slice keep(Arena *arena, const PGresult *result, int row, int column)
{
    const char *text = cell_text(result, row, column);
    return text ? arena_copy(arena, slice_of(text)) : (Slice){0};
}

/* `by_oid` gets each of them, by the text of its OID. */
static bool list_partitions(Connection *connection, Arena *arena, Listing *listing, Map *by_oid,
                            Error *error)
{
    PGresult *result = connection_query(connection, error, partitions_sql);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++) {
        ListedTable *table = arena_alloc(arena, sizeof *table);
        *table = (ListedTable){keep(arena, result, row, 1), keep(arena, result, row, 2),
                               (uint32_t)cell_number(result, row, 0)};
        table->is_whole = cell_is_true(result, row, 4);
        table->has_full_identity = cell_is_true(result, row, 5);
        table->has_key = cell_is_true(result, row, 6);
        ARRAY_PUSH(listing->partitions, table);
        map_put(by_oid, slice_of(cell_text(result, row, 0)), table);
    }
    for (int row = 0; row < PQntuples(result); row++)
        listing->partitions.items[row]->parent =
            map_get(by_oid, slice_of(cell_text(result, row, 3)));
    PQclear(result);
    return true;
}

static void excuse_omissions(ListedTable *table, const PGresult *result, int row)
{
    if (!cell_is_true(result, row, PUBLISHED_INSERTS))
        table->excuses[ROW_MISSING] = "the publication leaves out inserts";
    if (!cell_is_true(result, row, PUBLISHED_UPDATES))
        table->excuses[ROW_DIFFERENT] = "the publication leaves out updates";
    if (!cell_is_true(result, row, PUBLISHED_TRUNCATES))
        table->excuses[ROW_EXTRA] = "the publication leaves out TRUNCATE";
    if (!cell_is_true(result, row, PUBLISHED_DELETES))
        table->excuses[ROW_EXTRA] = "the publication leaves out deletes";
}

static bool is_listed_plainly(const ListedTable *table, const ListedTable *first)
{
    return !table->filter && slice_is(slice_of(table->columns), first->columns) &&
           memcmp(table->excuses, first->excuses, sizeof table->excuses) == 0;
}

/* Every partitioned table starts as whole. `plain` has the leaves that may stay in one. */
static void find_whole_ancestors(Listing *listing)
{
    Map firsts = {0};
    Map plain = {0};
    for (size_t i = 0; i < listing->tables.count; i++) {
        ListedTable *table = &listing->tables.items[i];
        const ListedTable *root = table;
        while (root->parent)
            root = root->parent;
        Slice root_oid = {(const char *)&root->oid, sizeof root->oid};
        if (!map_get(&firsts, root_oid))
            map_put(&firsts, root_oid, table);
        if (is_listed_plainly(table, map_get(&firsts, root_oid)))
            map_put(&plain, (Slice){(const char *)&table->oid, sizeof table->oid}, table);
    }
    ARRAY(const ListedTable *) leaves = {0};
    for (size_t i = 0; i < listing->partitions.count; i++)
        if (!listing->partitions.items[i]->is_whole)
            ARRAY_PUSH(leaves, listing->partitions.items[i]);
    for (size_t i = 0; i < leaves.count; i++) {
        const ListedTable *leaf = leaves.items[i];
        bool is_plain = map_get(&plain, (Slice){(const char *)&leaf->oid, sizeof leaf->oid});
        for (ListedTable *above = leaf->parent; above; above = above->parent)
            above->is_whole &= is_plain && above->has_key == leaf->has_key;
    }
    free(leaves.items);
    map_free(&firsts, NULL);
    map_free(&plain, NULL);
}

static bool list_published(Connection *connection, const StringList *publications, bool is_streamed,
                           Arena *arena, Listing *listing, Error *error)
{
    Map by_oid = {0};
    PGresult *result = NULL;
    if (list_partitions(connection, arena, listing, &by_oid, error))
        result = published_tables(connection, publications, error);
    for (int row = 0; result && row < PQntuples(result); row++) {
        const ListedTable *partition =
            map_get(&by_oid, slice_of(cell_text(result, row, PUBLISHED_OID)));
        ListedTable table = {keep(arena, result, row, PUBLISHED_SCHEMA),
                             keep(arena, result, row, PUBLISHED_TABLE),
                             (uint32_t)cell_number(result, row, PUBLISHED_OID),
                             keep(arena, result, row, PUBLISHED_ROW_FILTER).data,
                             keep(arena, result, row, PUBLISHED_COLUMNS).data,
                             .is_streamed = is_streamed,
                             .parent = partition ? partition->parent : NULL};
        table.has_full_identity = partition && partition->has_full_identity;
        excuse_omissions(&table, result, row);
        ARRAY_PUSH(listing->tables, table);
    }
    listing->is_published = publications->count;
    find_whole_ancestors(listing);
    bool listed = result && (publications->count ||
                             connection_list(connection, &listing->left_out, error, unlogged_sql));
    PQclear(result);
    map_free(&by_oid, NULL);
    return listed;
}

static bool list_server(Endpoint *endpoint, const SourceOptions *options, const Source *source,
                        Arena *arena, Listing *listing, Error *error)
{
    Connection *connection = postgres_connection(endpoint, error);
    if (!connection)
        return false;
    StringList publications = {0};
    const char *chosen = options->publications ? options->publications : options->usual_publication;
    bool sound = true;
    if (source && source->info.publications.count)
        string_list_add_all(&publications, &source->info.publications);
    else if (options->publications || (chosen && !source))
        sound = publications_choose(connection, chosen, NULL, &publications, error);
    sound =
        sound && list_published(connection, &publications, source != NULL, arena, listing, error);
    string_list_free(&publications);
    return sound;
}

static bool list_file(Endpoint *endpoint, const Source *source, Arena *arena, Listing *listing,
                      Error *error)
{
    sqlite3 *database = sqlite_database(endpoint);
    const char *changelog = source ? source->info.name : NULL;
    StringList names = {0};
    StringList logged = {0};
    bool sound = tables_list(database, NULL, &names, error) &&
                 (!changelog || tables_feeding(database, changelog, &logged, error));
    for (size_t i = 0; sound && i < names.count; i++) {
        Slice name = arena_copy(arena, slice_of(names.items[i]));
        if (!slice_starts(name, "cdcscope_") && !slice_is(name, changelog))
            ARRAY_PUSH(listing->tables,
                       (ListedTable){slice_of(""), name,
                                     .is_streamed = string_list_has(&logged, name.data)});
    }
    string_list_free(&names);
    string_list_free(&logged);
    return sound && database_list(database, &listing->left_out, error,
                                  "SELECT name FROM pragma_table_list WHERE type = 'virtual'");
}

bool listing_take(Endpoint *endpoint, const SourceOptions *options, const Source *source,
                  Arena *arena, Listing *listing, Error *error)
{
    if (endpoint->engine == ENGINE_SQLITE)
        return list_file(endpoint, source, arena, listing, error);
    return list_server(endpoint, options, source, arena, listing, error);
}

void listing_free(Listing *listing)
{
    free(listing->tables.items);
    free(listing->partitions.items);
    string_list_free(&listing->left_out);
}
