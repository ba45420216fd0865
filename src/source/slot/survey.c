/* Reads the definitions of all the tables that a stream covers. It uses only the catalog's own
 * tables, because views such as pg_publication_tables wait for a migration's locks. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"
#include "pg/cells.h"

/* A row that was frozen long ago keeps its xmin, whose age then wraps around. */
#define AGE(xid) "(age(" xid ")::bigint & 4294967295)"

// clang-format off
static const char scope_sql[] =
    "WITH RECURSIVE tree (relid, ancestor, depth, attached) AS ("
    "  SELECT oid, oid, 0, NULL::xid FROM pg_class"
    "  WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND oid >= 16384"
    "  UNION ALL SELECT relid, inhparent, depth + 1,"
    "    CASE WHEN " AGE("attached") " < " AGE("i.xmin") " THEN attached ELSE i.xmin END"
    "  FROM tree JOIN pg_class c ON c.oid = ancestor AND relispartition"
    "  JOIN pg_inherits i ON inhrelid = ancestor),"
    /* Each way in which a publication takes a table in. */
    " member AS MATERIALIZED ("
    "  SELECT relid, ancestor, depth, attached, pubviaroot, puballtables, pubinsert, pubupdate,"
    "    pubdelete, pubtruncate, p.oid AS pub, p.xmin AS pub_xid,"
    "    to_jsonb(p)->>'pubgencols' = 's' AS with_generated,"
    "    way.oid AS way, way.xmin AS way_xid, way.columns, way.moved"
    "  FROM tree JOIN pg_publication p ON pubname = ANY (%s)"
    "  JOIN ("
    "    SELECT prpubid, prrelid, r.oid, r.xmin, nullif(to_jsonb(r)->'prattrs', 'null'), NULL::xid"
    "    FROM pg_publication_rel r"
    "    UNION ALL SELECT p.oid, c.oid, 0, p.xmin, NULL, NULL FROM pg_publication p, pg_class c"
    "    WHERE puballtables AND relkind IN ('r', 'p') %s"
    "  ) way (pub, rel, oid, xmin, columns, moved) ON way.pub = p.oid AND way.rel = ancestor),"
    /* The table under whose name each one's rows are sent. */
    " sent AS MATERIALIZED ("
    "  SELECT relid, bool_or(pubviaroot) AS via_root, coalesce("
    "    (array_agg(ancestor ORDER BY depth DESC) FILTER (WHERE pubviaroot))[1], relid) AS root"
    "  FROM member GROUP BY relid"
    "  UNION ALL SELECT relid, false, relid FROM tree WHERE depth = 0 AND %s),"
    " heap AS MATERIALIZED ("
    "  SELECT root, relid FROM sent JOIN pg_class c ON c.oid = relid AND relkind = 'r'),"
    " covered AS MATERIALIZED ("
    "  SELECT root FROM sent JOIN pg_class c ON c.oid = relid"
    "  WHERE root = relid AND (relkind = 'r' OR via_root))";

static const char schema_publications_sql[] =
    "UNION ALL SELECT pnpubid, c.oid, n.oid, n.xmin, NULL, t.xmin FROM pg_publication_namespace n"
    " JOIN pg_class c ON relnamespace = pnnspid JOIN pg_type t ON t.oid = reltype";

static const char tables_sql[] =
    "SELECT c.oid, n.nspname, c.relname, rn.nspname, r.relname, c.relowner, c.xmin, born.xmin,"
    "  t.xmin, NOT (t.xmin = born.xmin AND t.cmin = born.cmin),"
    "  CASE WHEN c.relreplident = 'f' OR i.indimmediate THEN c.relreplident ELSE 'n' END,"
    /* REINDEX CONCURRENTLY replaces a key's index, but not its constraint. */
    "  coalesce((SELECT d.xmin FROM pg_depend d WHERE classid = 'pg_constraint'::regclass"
    "    AND c.relreplident <> 'i' AND objid = (SELECT oid FROM pg_constraint"
    "      WHERE conrelid = c.oid AND contype = 'p') LIMIT 1),"
    "    (SELECT xmin FROM pg_attribute WHERE attrelid = i.indexrelid AND attnum = 1)),"
    "  publishing, publishing_xid, coalesce(from_birth, true), coalesce(sends_rows, true),"
    "  coalesce(sends_truncate, true), c.relnatts, n.xmin, n.nspacl IS NOT NULL,"
    "  c.relacl IS NOT NULL"
    " FROM covered JOIN pg_class c ON c.oid = root JOIN pg_namespace n ON n.oid = c.relnamespace"
    " JOIN (SELECT DISTINCT ON (relid) relid AS leaf, ancestor FROM tree"
    "  ORDER BY relid, depth DESC) top ON leaf = c.oid"
    " JOIN pg_class r ON r.oid = ancestor JOIN pg_namespace rn ON rn.oid = r.relnamespace"
    " JOIN pg_type t ON t.oid = c.reltype"
    " JOIN pg_attribute born ON attrelid = c.oid AND attnum = -1"
    " LEFT JOIN pg_index i ON indrelid = c.oid"
    "  AND CASE c.relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END"
    " LEFT JOIN ("
    "  SELECT relid, string_agg(DISTINCT concat_ws(':', pub, pub_xid, way, moved,"
    "      CASE WHEN NOT puballtables THEN attached END), ' ') AS publishing,"
    "    (array_agg(x ORDER BY " AGE("x") "))[1] AS publishing_xid,"
    /* To attach or detach a partition writes all its columns, and may change whose rows it has. */
    "    bool_and(NOT pubviaroot OR EXISTS (SELECT FROM pg_attribute k WHERE k.attrelid = relid"
    "      AND k.attnum > 0 AND k.xmin = b.xmin AND k.cmin = b.cmin))"
    "    AND bool_or(puballtables OR (depth = 0 AND moved = b.xmin)"
    "      OR (depth > 0 AND attached = b.xmin AND a.xmin = b.xmin AND a.cmin = b.cmin))"
    "      IS TRUE AS from_birth,"
    "    bool_or(pubinsert) AND bool_or(pubupdate) AND bool_or(pubdelete) AS sends_rows,"
    "    bool_or(pubtruncate) AS sends_truncate"
    "  FROM member JOIN pg_attribute b ON b.attrelid = relid AND b.attnum = -1"
    "  LEFT JOIN pg_attribute a ON a.attrelid = relid AND a.attnum = 1,"
    "  unnest(ARRAY[pub_xid, way_xid, moved, CASE WHEN NOT puballtables THEN attached END]) x"
    "  GROUP BY relid) m ON relid = c.oid"
    " ORDER BY 1";

static const char heaps_sql[] =
    "SELECT root, c.oid, nspname, c.relname, c.relfilenode,"
    /* Whatever gives a table a new file gives its indexes one too. */
    "  (SELECT x FROM (SELECT c.xmin"
    "    UNION ALL SELECT (SELECT xmin FROM pg_class WHERE oid = indexrelid) FROM pg_index"
    "    WHERE indrelid IN (c.oid, c.reltoastrelid)) written (x)"
    "   ORDER BY " AGE("x") " DESC LIMIT 1),"
    "  c.reltoastrelid,"
    "  (SELECT xmin FROM pg_depend"
    "   WHERE classid = 'pg_class'::regclass AND objid = c.reltoastrelid LIMIT 1),"
    "  attached, NOT (attached = b.xmin AND a.xmin = b.xmin AND a.cmin = b.cmin)"
    " FROM heap JOIN pg_class c ON c.oid = heap.relid JOIN pg_namespace n ON n.oid = relnamespace"
    " JOIN tree ON tree.relid = c.oid AND ancestor = root"
    " JOIN pg_attribute b ON b.attrelid = c.oid AND b.attnum = -1"
    " LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = 1"
    " ORDER BY 1, 2";

static const char columns_sql[] =
    ", part (whole, type) AS ("
    "  SELECT DISTINCT atttypid, atttypid FROM covered JOIN pg_attribute ON attrelid = root"
    "  WHERE atttypid >= 16384"
    "  UNION SELECT whole, inside FROM part JOIN pg_type t ON t.oid = type, LATERAL ("
    "    SELECT typbasetype UNION ALL SELECT typelem"
    "    UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)"
    "    UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid) i (inside)"
    "  WHERE inside >= 16384),"
    " mark AS MATERIALIZED ("
    "  SELECT whole, string_agg(DISTINCT word, ' ') AS words,"
    "    (array_agg(x ORDER BY " AGE("x") ") FILTER (WHERE x <> t.xmin))[1] AS newest"
    "  FROM part JOIN pg_type t ON t.oid = type, LATERAL ("
    "    SELECT e.oid || ':' || e.xmin::text, e.xmin FROM pg_enum e WHERE enumtypid = t.oid"
    "    UNION ALL SELECT concat_ws(':', attrelid, count(*) OVER (),"
    "      count(*) FILTER (WHERE attisdropped) OVER ()), xmin"
    "    FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0) w (word, x)"
    "  GROUP BY whole),"
    " fill AS MATERIALIZED ("
    "  SELECT root, attname, min(array_to_string(attmissingval, '')) AS value"
    "  FROM heap JOIN pg_attribute ON attrelid = relid AND atthasmissing GROUP BY 1, 2),"
    " listed AS MATERIALIZED ("
    "  SELECT relid, bool_or(with_generated) AS with_generated,"
    "    CASE WHEN bool_and(columns IS NOT NULL) THEN min(columns::text)::jsonb END AS columns"
    "  FROM member WHERE depth = 0 GROUP BY relid)"
    " SELECT attrelid, attnum, a.xmin, a.attname, format_type(atttypid, NULL),"
    "  format_type(atttypid, atttypmod), atttypid, atttypmod, attisdropped, attgenerated,"
    "  attnotnull, attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]),"
    "  CASE WHEN columns IS NOT NULL"
    "    THEN columns @> to_jsonb(attnum) OR columns @> to_jsonb(attnum::text)"
    "    ELSE attgenerated = '' OR (attgenerated = 's' AND (%s OR with_generated)) END,"
    "  typoutput::oid IN ('int2out'::regproc, 'int4out'::regproc, 'int8out'::regproc),"
    "  atthasdef, attacl IS NOT NULL, value, words, newest,"
    "  CASE WHEN typtype = 'e' THEN"
    "    (SELECT string_agg(enumlabel, E'\\n') FROM pg_enum WHERE enumtypid = atttypid) END"
    " FROM covered JOIN pg_class c ON c.oid = covered.root"
    " JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0"
    " LEFT JOIN pg_type t ON t.oid = atttypid"
    " LEFT JOIN pg_index ON indrelid = c.oid"
    "  AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END"
    " LEFT JOIN mark ON whole = atttypid LEFT JOIN listed ON relid = c.oid"
    " LEFT JOIN fill ON fill.root = c.oid AND fill.attname = a.attname"
    " ORDER BY 1, 2";
// clang-format on

static TableDefinition take_table(Cells *cells)
{
    TableDefinition table = {0};
    table.oid = take_number(cells);
    table.schema = take_text(cells);
    table.name = take_text(cells);
    table.root_schema = take_text(cells);
    table.root_name = take_text(cells);
    table.owner = take_number(cells);
    table.xid = take_number(cells);
    table.created_xid = take_number(cells);
    table.named_xid = take_number(cells);
    table.was_renamed = take_truth(cells);
    table.identity = (Identity)take_letter(cells);
    table.key_xid = take_number(cells);
    table.publishing = take_text(cells);
    table.publishing_xid = take_number(cells);
    table.is_published_from_birth = take_truth(cells);
    table.sends_rows = take_truth(cells);
    table.sends_truncate = take_truth(cells);
    table.highest_number = take_number(cells);
    table.schema_xid = take_number(cells);
    table.schema_has_grants = take_truth(cells);
    table.has_grants = take_truth(cells);
    return table;
}

static void take_heap(Cells *cells, TableDefinition *table, size_t count)
{
    if (!table->heaps)
        table->heaps = arena_alloc(cells->arena, count * sizeof(Heap));
    Heap *heap = &table->heaps[table->heap_count++];
    heap->oid = take_number(cells);
    heap->schema = take_text(cells);
    heap->name = take_text(cells);
    heap->file = take_number(cells);
    heap->file_xid = take_number(cells);
    heap->toast = take_number(cells);
    heap->toast_xid = take_number(cells);
    heap->attached_xid = take_number(cells);
    heap->was_attached_later = take_truth(cells) && heap->attached_xid;
}

static void take_column(Cells *cells, TableDefinition *table, size_t count)
{
    if (!table->columns)
        table->columns = arena_alloc(cells->arena, count * sizeof(ColumnDefinition));
    ColumnDefinition *column = &table->columns[table->column_count++];
    column->number = take_number(cells);
    column->xid = take_number(cells);
    column->column.name = take_text(cells);
    column->column.type = take_text(cells);
    column->declared_type = take_text(cells);
    column->column.type_oid = take_number(cells);
    column->column.type_modifier = (int32_t)take_number(cells);
    column->is_dropped = take_truth(cells);
    column->column.generated = generated_of(take_letter(cells));
    column->column.not_null = take_truth(cells);
    column->column.key = take_truth(cells);
    column->is_sent = take_truth(cells) && !column->is_dropped;
    column->is_integer = take_truth(cells);
    column->has_default = take_truth(cells);
    column->has_grants = take_truth(cells);
    column->has_fill = cell_text(cells->result, cells->row, cells->column);
    column->fill = take_text(cells);
    column->type_parts = take_text(cells);
    column->type_xid = take_number(cells);
    column->labels = take_text(cells);
}

/* The rows come by table, whose OID is their first cell. */
static void take_parts(Survey *survey, const PGresult *result,
                       void (*take)(Cells *, TableDefinition *, size_t count))
{
    for (int first = 0, end = 0; first < PQntuples(result); first = end) {
        uint32_t oid = (uint32_t)cell_number(result, first, 0);
        while (end < PQntuples(result) && cell_number(result, end, 0) == oid)
            end++;
        TableDefinition *table = (TableDefinition *)survey_find(survey, oid);
        for (int row = first; table && row < end; row++)
            take(&(Cells){result, &survey->arena, row, 1}, table, (size_t)(end - first));
    }
}

static bool read_tables(SlotSource *self, Survey *survey, Error *error)
{
    Connection *connection = self->catalog_connection;
    const char *sends_all = self->format->uses_publications ? "false" : "true";
    char *names = publications_as_array(&self->source.info.publications);
    bool has_schemas = PQserverVersion(connection->handle) >= 150000;
    char *scope = xformat(scope_sql, names, has_schemas ? schema_publications_sql : "", sends_all);
    char *columns = xformat(columns_sql, sends_all);
    const char *const queries[] = {tables_sql, heaps_sql, columns};
    PGresult *results[COUNT_OF(queries)] = {0};
    bool sound = true;
    for (size_t i = 0; sound && i < COUNT_OF(queries); i++) {
        results[i] = connection_query(connection, error, "%s %s", scope, queries[i]);
        sound = results[i];
    }
    if (sound) {
        arena_free(&survey->arena);
        survey->arena = (Arena){0};
        survey->tables.count = 0;
        for (int row = 0; row < PQntuples(results[0]); row++) {
            TableDefinition table = take_table(&(Cells){results[0], &survey->arena, row});
            ARRAY_PUSH(survey->tables, table);
        }
        take_parts(survey, results[1], take_heap);
        take_parts(survey, results[2], take_column);
    }
    for (size_t i = 0; i < COUNT_OF(results); i++)
        PQclear(results[i]);
    free(columns);
    free(scope);
    free(names);
    return sound;
}

static bool read_catalog(SlotSource *self, Survey *survey, Error *error)
{
    static const char *const catalogs[] = {
        "pg_class WHERE relpersistence <> 't'",
        "pg_attribute WHERE attrelid >= 16384 AND attnum > 0",
        "pg_type",
        "pg_index",
        "pg_namespace",
        "pg_enum",
        "pg_inherits",
        "pg_publication",
        "pg_publication_rel",
        "pg_publication_namespace",
    };
    Connection *connection = self->catalog_connection;
    size_t count = COUNT_OF(catalogs) - (PQserverVersion(connection->handle) < 150000);
    Buffer sums = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&sums, ", (SELECT count(*) || ':' || sum(xmin::text::bigint) FROM %s)",
                      catalogs[i]);
    PGresult *result =
        connection_query(connection, error, "SELECT concat_ws(' '%s)", buffer_string(&sums));
    buffer_free(&sums);
    if (!result)
        return false;
    const char *fingerprint = PQgetvalue(result, 0, 0);
    bool is_read =
        slice_is(slice_of(survey->fingerprint), fingerprint) || read_tables(self, survey, error);
    if (is_read)
        replace_string(&survey->fingerprint, xstrdup(fingerprint));
    PQclear(result);
    return is_read;
}

bool slot_survey(Source *source, Survey *survey, Error *error)
{
    SlotSource *self = (SlotSource *)source;
    Connection *connection = slot_source_catalog(self, error);
    if (!connection)
        return false;
    char *slot = sql_literal(source->options.slot ? source->options.slot : "");
    PGresult *moment = connection_query(
        connection, error,
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
        " SET LOCAL idle_in_transaction_session_timeout = " ABSENCE_TIMEOUT ";"
        /* Catalogs that were never analyzed would get plans that are quadratic in the tables. */
        " SET LOCAL enable_nestloop = off; SET LOCAL enable_seqscan = off;"
        " SELECT pg_current_snapshot(), (SELECT catalog_xmin FROM pg_replication_slots"
        " WHERE slot_name = %s)",
        slot);
    free(slot);
    Position horizon = 0;
    Position flushed = 0;
    bool sound = moment && slot_read_wal_end(self, &horizon, &flushed, error) &&
                 read_catalog(self, survey, error) && connection_run(connection, error, "COMMIT");
    if (sound) {
        survey->horizon = horizon;
        survey->oldest_pending = (Xid)cell_number(moment, 0, 1);
        visibility_parse(&survey->sight, slice_of(PQgetvalue(moment, 0, 0)));
    }
    PQclear(moment);
    return sound;
}

bool slot_has_older_values(Source *source, const TableDefinition *table, Slice column, Xid xid,
                           bool *has_any, Error *error)
{
    Connection *connection = slot_source_catalog((SlotSource *)source, error);
    if (!connection)
        return false;
    Buffer sql = {0};
    buffer_add(&sql, definition_heap(table, table->oid) ? "SELECT FROM ONLY " : "SELECT FROM ");
    sql_add_table(&sql, table->schema, table->name);
    buffer_add(&sql, " WHERE num_nulls(");
    sql_add_name(&sql, column);
    buffer_printf(&sql, ") = 0 AND " AGE("xmin") " > age('%u'::xid) LIMIT 1", xid);
    /* It may read the whole table. */
    int timeout_ms = connection->timeout_ms;
    connection->timeout_ms = 0;
    PGresult *result = connection_query(connection, error, "%s", buffer_string(&sql));
    connection->timeout_ms = timeout_ms;
    if (error_has_code(error, "55P03"))
        error->kind = ERROR_TRANSIENT;
    bool answered = result != NULL;
    *has_any = answered && PQntuples(result);
    PQclear(result);
    buffer_free(&sql);
    return answered;
}
