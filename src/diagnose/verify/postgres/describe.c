/* A table's columns, indexes and size. */
#include "diagnose/verify/postgres/postgres.h"

#include "base/sql_text.h"
#include "pg/catalog.h"

enum {
    LONGEST_STEP_BLOCKS = 16384,
    GUESSED_ROWS_PER_BLOCK = 100
};

static const char columns_sql[] =
    "SELECT c.oid, relkind, relreplident, attname, format_type(atttypid, atttypmod), atttypid,"
    " attgenerated, attidentity = 'a', attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " LEFT JOIN pg_index ON indrelid = c.oid"
    " AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END"
    " LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
    " WHERE nspname = %s AND relname = %s AND relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY attnum";

/* An extension's operators are outside our search path, beside their class. */
static const char indexes_sql[] =
    "SELECT indisunique, indnkeyatts, coalesce(attname, ''),"
    " CASE WHEN nspname = 'pg_catalog' THEN '=' ELSE format('OPERATOR(%%I.=)', nspname) END"
    " FROM pg_index i, unnest(indkey::int2[], indclass::oid[]) WITH ORDINALITY k(number, class, "
    "place)"
    " JOIN pg_opclass o ON o.oid = class JOIN pg_am m ON m.oid = opcmethod"
    " JOIN pg_namespace n ON n.oid = opcnamespace"
    " LEFT JOIN pg_attribute ON attrelid = %u AND attnum = number"
    " WHERE indrelid = %u AND indisvalid AND indpred IS NULL AND amname IN ('btree', 'hash')"
    " ORDER BY indexrelid, place";

/* The part that is stored out of line is read along with each block, so it shortens the step. */
static const char extent_sql[] =
    "SELECT max(blocks), sum(blocks), sum(blocks + toast), sum(greatest(reltuples, 0))::bigint,"
    " string_agg(relfilenode::text, ' ' ORDER BY oid) FROM (SELECT oid, relfilenode, reltuples,"
    " pg_relation_size(oid) / block blocks, coalesce(pg_relation_size(reltoastrelid) / block, 0) "
    "toast"
    " FROM pg_class, CAST(current_setting('block_size') AS int) block WHERE oid = ANY (ARRAY("
    "SELECT relid::oid FROM pg_partition_tree(%u::oid)) || %u::oid)) heaps";

static Slice keep(Arena *arena, const PGresult *result, int row, int column)
{
    return arena_copy(arena, slice_of(cell_text(result, row, column)));
}

static EndTable *take_columns(Arena *arena, const PGresult *result)
{
    Relation *relation = arena_alloc(arena, sizeof *relation);
    relation->oid = (uint32_t)cell_number(result, 0, 0);
    relation->identity = (Identity)*PQgetvalue(result, 0, 2);
    relation->columns = arena_alloc(arena, (size_t)PQntuples(result) * sizeof(Column));
    for (int row = 0; row < PQntuples(result) && cell_text(result, row, 3); row++)
        relation->columns[relation->column_count++] =
            (Column){.name = keep(arena, result, row, 3),
                     .type = keep(arena, result, row, 4),
                     .type_oid = (uint32_t)cell_number(result, row, 5),
                     .generated = generated_of(*PQgetvalue(result, row, 6)),
                     .always_identity = cell_is_true(result, row, 7),
                     .key = cell_is_true(result, row, 8)};
    char kind = *PQgetvalue(result, 0, 1);
    EndTable *table = arena_alloc(arena, sizeof *table);
    *table = (EndTable){ENGINE_POSTGRES, relation, .is_partitioned = kind == 'p',
                        .is_view = kind == 'v' || kind == 'f'};
    return table;
}

static bool add_indexes(Connection *connection, Arena *arena, EndTable *table, Error *error)
{
    uint32_t oid = table->relation->oid;
    PGresult *result = connection_query(connection, error, indexes_sql, oid, oid);
    if (!result)
        return false;
    int rows = PQntuples(result);
    IndexColumn *columns = arena_alloc(arena, (size_t)rows * sizeof *columns);
    table->indexes = arena_alloc(arena, (size_t)rows * sizeof(Index));
    for (int row = 0; row < rows; row++)
        columns[row] = (IndexColumn){keep(arena, result, row, 2), keep(arena, result, row, 3)};
    for (int row = 0; row < rows; row += (int)cell_number(result, row, 1))
        table->indexes[table->index_count++] =
            (Index){&columns[row], cell_number(result, row, 1), cell_is_true(result, row, 0)};
    PQclear(result);
    return true;
}

bool postgres_describe(Endpoint *endpoint, Arena *arena, Slice schema, Slice name, EndTable **table,
                       Error *error)
{
    Connection *connection = postgres_connection(endpoint, error);
    if (!connection)
        return false;
    schema = arena_copy(arena, schema);
    name = arena_copy(arena, name);
    char *schema_literal = sql_literal(schema.data);
    char *name_literal = sql_literal(name.data);
    PGresult *result =
        connection_query(connection, error, columns_sql, schema_literal, name_literal);
    free(schema_literal);
    free(name_literal);
    if (!result)
        return false;
    *table = PQntuples(result) ? take_columns(arena, result) : NULL;
    PQclear(result);
    if (!*table)
        return true;
    (*table)->relation->schema = schema;
    (*table)->relation->name = name;
    return add_indexes(connection, arena, *table, error);
}

bool postgres_measure(Endpoint *endpoint, const EndTable *table, Extent *extent, Error *error)
{
    Connection *connection = postgres_connection(endpoint, error);
    if (!connection)
        return false;
    uint32_t oid = table->relation->oid;
    PGresult *result = connection_query(connection, error, extent_sql, oid, oid);
    if (!result)
        return false;
    uint64_t units = MAX(cell_number(result, 0, 0), 1);
    uint64_t all_blocks = MAX(cell_number(result, 0, 2), units);
    uint64_t rows = cell_number(result, 0, 3);
    free(extent->stamp);
    *extent = (Extent){.units = units,
                       .longest_step = MAX(LONGEST_STEP_BLOCKS * units / all_blocks, 1),
                       .rows = rows ? rows : cell_number(result, 0, 1) * GUESSED_ROWS_PER_BLOCK,
                       .stamp = xstrdup(cell_text(result, 0, 4))};
    PQclear(result);
    return true;
}

static const char references_sql[] =
    "SELECT nspname, relname, f.attname, t.attname, place = 1, place = cardinality(conkey)"
    " FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = "
    "relnamespace,"
    " unnest(conkey, confkey) WITH ORDINALITY u(own, other, place), pg_attribute f, pg_attribute t"
    " WHERE confrelid = %u AND (f.attrelid, f.attnum, t.attrelid, t.attnum) = (conrelid, own, "
    "confrelid, other)"
    " AND (conparentid = 0 OR NOT c.relispartition) ORDER BY k.oid, place";

static const char ancestors_sql[] = "WITH RECURSIVE up AS (SELECT %u::oid relid UNION SELECT "
                                    "confrelid FROM pg_constraint JOIN up ON conrelid = relid"
                                    " WHERE contype = 'f') SELECT count(*) - 1 FROM up";

static void add_reference(Buffer *sql, const Relation *table, const PGresult *result, int row)
{
    if (cell_is_true(result, row, 4)) {
        buffer_add(sql, " AND NOT EXISTS (SELECT FROM ");
        sql_add_table(sql, slice_of(cell_text(result, row, 0)),
                      slice_of(cell_text(result, row, 1)));
    }
    buffer_add(sql, cell_is_true(result, row, 4) ? " referrer WHERE referrer." : " AND referrer.");
    sql_add_name(sql, slice_of(cell_text(result, row, 2)));
    buffer_add(sql, " = ");
    sql_add_table(sql, table->schema, table->name);
    buffer_add(sql, ".");
    sql_add_name(sql, slice_of(cell_text(result, row, 3)));
    buffer_add(sql, cell_is_true(result, row, 5) ? ")" : "");
}

bool postgres_describe_references(Endpoint *endpoint, Arena *arena, EndTable *table, Error *error)
{
    Connection *connection = postgres_connection(endpoint, error);
    PGresult *result =
        connection ? connection_query(connection, error, references_sql, table->relation->oid)
                   : NULL;
    if (!result)
        return false;
    Buffer sql = {0};
    for (int row = 0; row < PQntuples(result); row++)
        add_reference(&sql, table->relation, result, row);
    table->unreferenced = sql.length ? arena_copy(arena, buffer_slice(&sql)).data : NULL;
    buffer_free(&sql);
    PQclear(result);
    result = connection_query(connection, error, ancestors_sql, table->relation->oid);
    if (!result)
        return false;
    table->ancestors = cell_number(result, 0, 0);
    PQclear(result);
    return true;
}
