#include "pg/entries.h"

#include "pg/catalog.h"
#include "pg/cells.h"

#define EXPRESSION(tree, table)                                                                    \
    "CASE WHEN " table " IN (TABLE locked) THEN '...' ELSE pg_get_expr(" tree ", " table           \
    ", true) END"
#define COLUMN_NAMES(numbers, table)                                                               \
    "(SELECT string_agg(quote_ident(attname), ', ' ORDER BY n) FROM unnest(" numbers               \
    ") WITH ORDINALITY k (num, n)"                                                                 \
    " JOIN pg_attribute ON attrelid = " table " AND attnum = num)"
#define ACTION(event, letter)                                                                      \
    "' ON " event " ' || CASE " letter " WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE' WHEN "   \
    "'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' END"
/* The sum of some xids. Their text would take several times as long to make. */
#define SUM_OF_XIDS "count(*) || ':' || sum(age(x)) - count(*) * age('3'::xid)"

// clang-format off
static const char publications_sql[] =
    "WITH RECURSIVE listing AS NOT MATERIALIZED ("
    "  SELECT oid, xmin AS x, prpubid, prrelid, prqual, prattrs::int2[] FROM pg_publication_rel),"
    " schema_listing AS NOT MATERIALIZED ("
    "  SELECT oid, xmin AS x, pnpubid, pnnspid FROM pg_publication_namespace)";

static const char publications_14_sql[] =
    "WITH RECURSIVE listing AS NOT MATERIALIZED ("
    "  SELECT oid, xmin AS x, prpubid, prrelid, NULL::pg_node_tree AS prqual,"
    "    NULL::int2[] AS prattrs FROM pg_publication_rel),"
    " schema_listing (oid, x, pnpubid, pnnspid) AS ("
    "  SELECT 0::oid, NULL::xid, 0::oid, 0::oid WHERE false)";

/* Every row that is part of a definition, with the OID of what it defines. */
static const char inventory_sql[] =
    ", object (owner, x, schema) AS ("
    "  SELECT oid, xmin, relnamespace FROM pg_class"
    "  WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND oid >= 16384"
    "  UNION ALL SELECT oid, xmin, typnamespace FROM pg_type"
    "  WHERE typtype = 'e' AND oid >= 16384 AND NOT pg_is_other_temp_schema(typnamespace)"
    "  UNION ALL SELECT oid, xmin, 0 FROM pg_publication),"
    " inventory (owner, x) AS NOT MATERIALIZED ("
    "  SELECT owner, x FROM object"
    "  UNION ALL SELECT owner, n.xmin FROM object JOIN pg_namespace n ON n.oid = schema"
    "  UNION ALL SELECT attrelid, xmin FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0"
    "  UNION ALL SELECT adrelid, xmin FROM pg_attrdef"
    "  UNION ALL SELECT conrelid, xmin FROM pg_constraint WHERE conrelid >= 16384"
    "  UNION ALL SELECT indrelid, unnest(ARRAY[i.xmin, c.xmin]) FROM pg_index i"
    "    JOIN pg_class c ON c.oid = indexrelid WHERE indrelid >= 16384 AND c.oid >= 16384"
    "  UNION ALL SELECT inhrelid, xmin FROM pg_inherits"
    "  UNION ALL SELECT enumtypid, xmin FROM pg_enum"
    "  UNION ALL SELECT prrelid, x FROM listing"
    "  UNION ALL SELECT pnpubid, x FROM schema_listing)";

static const char moment_sql[] =
    " SELECT pg_current_snapshot(), CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
    "  ELSE pg_current_wal_insert_lsn() END, " SQL_WAL_END ", " SUM_OF_XIDS " FROM inventory";

/* Any change to a publication may change what is sent of any table. */
static const char stamps_sql[] =
    " SELECT owner, concat(stamp, (SELECT " SUM_OF_XIDS " FROM (SELECT xmin FROM pg_publication"
    "    UNION ALL SELECT x FROM listing UNION ALL SELECT x FROM schema_listing) p (x)))"
    " FROM (SELECT owner, " SUM_OF_XIDS " FROM inventory GROUP BY 1) s (owner, stamp)"
    " JOIN object USING (owner) ORDER BY 1";

static const char scope_sql[] =
    ", chosen AS MATERIALIZED (SELECT owner FROM object WHERE %s),"
    " tree (relid, ancestor) AS ("
    "  SELECT owner, owner FROM chosen"
    "  UNION ALL SELECT relid, inhparent FROM tree"
    "  JOIN pg_class c ON c.oid = ancestor AND relispartition JOIN pg_inherits ON inhrelid = ancestor),"
    " sent AS MATERIALIZED ("
    "  SELECT relid, bool_or(to_jsonb(p)->>'pubgencols' = 's') AS with_generated,"
    "    CASE WHEN bool_and(prattrs IS NOT NULL) AND bool_and(relid = ancestor)"
    "      THEN min(prattrs) END AS columns"
    "  FROM tree JOIN pg_class c ON c.oid = ancestor JOIN pg_publication p ON pubname = ANY (%s)"
    "  LEFT JOIN listing l ON prpubid = p.oid AND prrelid = ancestor"
    "  WHERE puballtables OR l.oid IS NOT NULL"
    "    OR (p.oid, relnamespace) IN (SELECT pnpubid, pnnspid FROM schema_listing)"
    "  GROUP BY relid),"
    " every_table (is_sent) AS (VALUES (%s)),"
    " locked AS MATERIALIZED ("
    "  SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL)";

static const char objects_sql[] =
    " SELECT c.oid, 0, nspname, relname, c.xmin, born.xmin,"
    "  CASE WHEN NOT (t.xmin = born.xmin AND t.cmin = born.cmin) THEN t.xmin END, n.xmin,"
    "  relreplident::text, relfilenode, inhparent,"
    "  relpersistence = 'p' AND (is_sent OR relid IS NOT NULL)"
    " FROM every_table, chosen JOIN pg_class c ON c.oid = owner"
    " JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_type t ON t.oid = reltype"
    " JOIN pg_attribute born ON attrelid = c.oid AND attnum = -1"
    " LEFT JOIN pg_inherits ON inhrelid = c.oid AND relispartition LEFT JOIN sent ON relid = c.oid"
    /* Nothing writes an object's dependency on its schema but its creation or a move. */
    " UNION ALL SELECT t.oid, 1, nspname, typname, t.xmin, d.xmin, NULL, n.xmin, '', 0, NULL, true"
    " FROM chosen JOIN pg_type t ON t.oid = owner JOIN pg_namespace n ON n.oid = typnamespace"
    " LEFT JOIN pg_depend d ON classid = 'pg_type'::regclass AND objid = t.oid"
    "  AND refclassid = 'pg_namespace'::regclass"
    " UNION ALL SELECT oid, 2, '', pubname, pg_publication.xmin, NULL, NULL, NULL, '', 0, NULL,"
    "  is_sent OR pubname = ANY (%s)"
    " FROM every_table, chosen JOIN pg_publication ON oid = owner ORDER BY 1";

static const char attributes_sql[] =
    " SELECT attrelid, attnum, a.xmin, attname, format_type(atttypid, atttypmod), atttypid,"
    "  atttypmod, attisdropped, attgenerated, attnotnull, attidentity = 'a',"
    "  attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]),"
    "  CASE WHEN columns IS NOT NULL THEN attnum <> ALL (columns) ELSE NOT is_sent AND"
    "    (attgenerated = 'v' OR (attgenerated = 's' AND with_generated IS NOT TRUE)) END,"
    "  CASE WHEN attidentity = 'a' THEN 'GENERATED ALWAYS AS IDENTITY'"
    "    WHEN attidentity = 'd' THEN 'GENERATED BY DEFAULT AS IDENTITY'"
    "    WHEN attgenerated <> '' THEN 'GENERATED ALWAYS AS (' || " EXPRESSION("adbin", "attrelid")
    "      || CASE attgenerated WHEN 's' THEN ') STORED' ELSE ')' END"
    /* Without a table it takes no lock. */
    "    ELSE 'DEFAULT ' || pg_get_expr(adbin, 0, true) END,"
    "  hashtext(adbin::text),"
    /* ADD COLUMN writes the table's row in the same command. */
    "  a.xmin = c.xmin AND NOT attisdropped AND attnum = relnatts AND (a.cmin = c.cmin OR atthasmissing),"
    "  atthasmissing, attacl IS NOT NULL"
    " FROM every_table, chosen JOIN pg_class c ON c.oid = owner"
    " JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0"
    " LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum"
    " LEFT JOIN pg_index ON indrelid = c.oid AND indimmediate"
    "  AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END"
    " LEFT JOIN sent ON relid = c.oid ORDER BY 1, 2";

/* The second column is a PartKind. A foreign key to a partitioned table has a row for each partition. */
static const char constraints_sql[] =
    " SELECT conrelid, 0, k.oid, k.xmin, conname::text, concat(CASE contype"
    "    WHEN 'c' THEN 'CHECK (' || " EXPRESSION("conbin", "conrelid") " WHEN 'p' THEN 'PRIMARY KEY ('"
    "    WHEN 'u' THEN 'UNIQUE (' WHEN 'f' THEN 'FOREIGN KEY (' ELSE 'EXCLUDE (' END,"
    "  CASE WHEN contype <> 'c' THEN " COLUMN_NAMES("conkey", "conrelid") " END, ')',"
    "  ' REFERENCES ' || nullif(confrelid, 0)::regclass || ' (' || " COLUMN_NAMES("confkey", "confrelid") " || ')',"
    "  " ACTION("UPDATE", "confupdtype") ", " ACTION("DELETE", "confdeltype") ","
    "  CASE WHEN condeferrable THEN ' DEFERRABLE' END,"
    "  CASE WHEN condeferred THEN ' INITIALLY DEFERRED' END,"
    "  CASE WHEN NOT convalidated THEN ' NOT VALID' END),"
    "  hashtext(concat_ws(' ', contype, conkey, confrelid, confkey, confupdtype, confdeltype,"
    "    condeferrable, condeferred, convalidated, conbin)), 0::real"
    " FROM chosen JOIN pg_constraint k ON conrelid = owner"
    " WHERE contype IN ('c', 'p', 'u', 'f', 'x') AND NOT EXISTS ("
    "  SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid)";

static const char indexes_sql[] =
    " UNION ALL SELECT indrelid, 1, indexrelid, i.xmin, relname, concat("
    "  CASE WHEN indisunique THEN 'UNIQUE ' END, 'USING ' || nullif(amname, 'btree') || ' ', '(',"
    "  (SELECT string_agg(concat(coalesce(quote_ident(attname), 'expression'),"
    "     CASE WHEN NOT opcdefault THEN ' ' || opcname END,"
    "     CASE WHEN indoption[n] & 1 = 1 THEN ' DESC' END), ', ' ORDER BY n)"
    "   FROM generate_series(0, indnkeyatts - 1) n JOIN pg_opclass o ON o.oid = indclass[n]"
    "   LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]), ')',"
    "  CASE WHEN indexprs IS NOT NULL THEN ' ON ' || " EXPRESSION("indexprs", "indrelid") " END,"
    "  ' INCLUDE (' || " COLUMN_NAMES("(indkey::int2[])[indnkeyatts:]", "indrelid") " || ')',"
    "  CASE WHEN indpred IS NOT NULL THEN ' WHERE ' || " EXPRESSION("indpred", "indrelid") " END),"
    "  hashtext(concat_ws(' ', indisunique, relam, indkey, indclass, indoption, indexprs, indpred)), 0"
    " FROM chosen JOIN pg_index i ON indrelid = owner JOIN pg_class c ON c.oid = indexrelid"
    " JOIN pg_am m ON m.oid = relam WHERE indisvalid AND NOT EXISTS ("
    "  SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype <> 'f')";

static const char other_parts_sql[] =
    " UNION ALL SELECT inhrelid, 2, inhparent, i.xmin, inhparent::regclass::text,"
    "  pg_get_expr(relpartbound, 0), hashtext(relpartbound::text), 0"
    " FROM chosen JOIN pg_class c ON c.oid = owner AND relispartition JOIN pg_inherits i ON inhrelid = owner"
    " UNION ALL SELECT prrelid, 3, prpubid, x, pubname, concat_ws(' ',"
    "  '(' || " COLUMN_NAMES("prattrs", "prrelid") " || ')',"
    "  CASE WHEN prqual IS NOT NULL THEN 'WHERE ' || " EXPRESSION("prqual", "prrelid") " END),"
    "  hashtext(concat(prattrs, prqual)), 0"
    " FROM chosen JOIN listing ON prrelid = owner JOIN pg_publication p ON p.oid = prpubid"
    " UNION ALL SELECT enumtypid, 4, oid, pg_enum.xmin, enumlabel, '', 0, enumsortorder"
    " FROM chosen JOIN pg_enum ON enumtypid = owner"
    " UNION ALL SELECT oid, 5, 0, NULL, 'unlogged', '', 0, 0"
    " FROM chosen JOIN pg_class ON oid = owner WHERE relpersistence = 'u'"
    " UNION ALL SELECT oid, 5, 0, NULL, name, value, 0, 0"
    " FROM chosen JOIN pg_publication p ON oid = owner, LATERAL (VALUES"
    "  ('all tables', CASE WHEN puballtables THEN '' END),"
    "  ('publish_via_partition_root', CASE WHEN pubviaroot THEN '' END),"
    "  ('publish_generated_columns', CASE WHEN to_jsonb(p)->>'pubgencols' = 's' THEN '' END),"
    "  ('publish', concat_ws(', ', CASE WHEN pubinsert THEN 'insert' END,"
    "    CASE WHEN pubupdate THEN 'update' END, CASE WHEN pubdelete THEN 'delete' END,"
    "    CASE WHEN pubtruncate THEN 'truncate' END))) o (name, value) WHERE value IS NOT NULL"
    " UNION ALL SELECT pnpubid, 5, oid, x, 'tables in schema ' || pnnspid::regnamespace, '', 0, 0"
    " FROM chosen JOIN schema_listing ON pnpubid = owner"
    " ORDER BY 1, 2, 8, 5";
// clang-format on

static const char *publications_of(const Connection *connection)
{
    return PQserverVersion(connection->handle) >= 150000 ? publications_sql : publications_14_sql;
}

static uint64_t stamp_of(const PGresult *result, int row, int column)
{
    return slice_hash(slice_of(cell_text(result, row, column)), 0);
}

static bool read_moment(Connection *connection, const char *start, CatalogMoment *moment,
                        Error *error)
{
    /* Catalogs that were never analyzed would get plans that are quadratic in the tables. */
    PGresult *result =
        connection_query(connection, error,
                         "%s SET LOCAL lock_timeout = 1; SET LOCAL enable_nestloop = off;"
                         " SET LOCAL max_parallel_workers_per_gather = 0; %s %s %s",
                         start, publications_of(connection), inventory_sql, moment_sql);
    if (!result)
        return false;
    visibility_parse(&moment->sight, slice_of(cell_text(result, 0, 0)));
    moment->inserted = cell_number(result, 0, 1);
    moment->flushed = cell_number(result, 0, 2);
    moment->stamp = stamp_of(result, 0, 3);
    PQclear(result);
    return true;
}

bool entries_glance(Connection *connection, CatalogMoment *moment, Error *error)
{
    return read_moment(connection, "", moment, error);
}

bool entries_are_behind(Connection *connection, const CatalogMoment *moment, bool *are_behind,
                        Error *error)
{
    PGresult *result = connection_query(connection, error, "SELECT pg_current_snapshot()");
    if (!result)
        return false;
    Visibility now = {0};
    visibility_parse(&now, slice_of(cell_text(result, 0, 0)));
    XidRange ended = visibility_gain(&moment->sight, &now);
    *are_behind = ended.first != ended.end;
    free(now.unseen.items);
    PQclear(result);
    return true;
}

void catalog_moment_free(CatalogMoment *moment)
{
    free(moment->sight.unseen.items);
    *moment = (CatalogMoment){0};
}

bool entries_begin(Connection *connection, CatalogMoment *moment, Error *error)
{
    return read_moment(connection,
                       "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                       " SET LOCAL idle_in_transaction_session_timeout = '10s';",
                       moment, error);
}

bool entries_fetch_stamps(Connection *connection, EntryStamps *stamps, Error *error)
{
    PGresult *result = connection_query(connection, error, "%s %s %s", publications_of(connection),
                                        inventory_sql, stamps_sql);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++)
        ARRAY_PUSH(*stamps,
                   (EntryStamp){(uint32_t)cell_number(result, row, 0), stamp_of(result, row, 1)});
    PQclear(result);
    return true;
}

static CatalogEntry take_object(Cells *cells)
{
    CatalogEntry entry = {
        .relation = {.is_defined = true, .columns_proven = true, .identity_proven = true}};
    Relation *relation = &entry.relation;
    relation->oid = take_number(cells);
    relation->kind = (RelationKind)take_number(cells);
    relation->schema = take_text(cells);
    relation->name = take_text(cells);
    entry.xid = take_number(cells);
    entry.created_xid = take_number(cells);
    entry.named_xid = take_number(cells);
    entry.schema_xid = take_number(cells);
    relation->identity = relation->catalog_identity = (Identity)take_letter(cells);
    entry.file = take_number(cells);
    entry.parent = take_number(cells);
    relation->is_unpublished = !take_truth(cells);
    return entry;
}

static void take_attribute(Cells *cells, CatalogEntry *entry)
{
    Attribute *attribute = &entry->attributes[entry->attribute_count++];
    Column *column = &attribute->column;
    column->id = take_number(cells);
    attribute->xid = take_number(cells);
    column->name = take_text(cells);
    column->type = take_text(cells);
    column->type_oid = take_number(cells);
    column->type_modifier = (int32_t)take_number(cells);
    attribute->is_dropped = take_truth(cells);
    column->generated = generated_of(take_letter(cells));
    column->not_null = take_truth(cells);
    column->always_identity = take_truth(cells);
    column->key = take_truth(cells);
    column->is_withheld = take_truth(cells);
    column->fallback.text = take_text(cells);
    column->fallback.digest = take_number(cells);
    attribute->is_added = take_truth(cells);
    attribute->has_fill = take_truth(cells);
    attribute->has_grants = take_truth(cells);
    if (!attribute->is_dropped)
        entry->relation.columns[entry->relation.column_count++] = *column;
}

static void take_part(Cells *cells, CatalogEntry *entry)
{
    size_t index = entry->relation.part_count++;
    Part *part = &entry->relation.parts[index];
    part->kind = (PartKind)take_number(cells);
    part->id = take_number(cells);
    entry->part_xids[index] = take_number(cells);
    part->name = take_text(cells);
    part->clause.text = take_text(cells);
    part->clause.digest = take_number(cells);
}

/* The rows from `row` on whose first cell is the OID. */
static size_t count_rows_of(const PGresult *result, int row, uint32_t oid)
{
    size_t count = 0;
    for (; row < PQntuples(result) && cell_number(result, row, 0) == oid; row++)
        count++;
    return count;
}

static void take_entries(const PGresult *objects, const PGresult *attributes, const PGresult *parts,
                         CatalogEntries *entries)
{
    Arena arena = {0};
    for (int row = 0, next_attribute = 0, next_part = 0; row < PQntuples(objects); row++) {
        CatalogEntry entry = take_object(&(Cells){objects, &arena, row});
        size_t count = count_rows_of(attributes, next_attribute, entry.relation.oid);
        entry.attributes = arena_alloc(&arena, count * sizeof(Attribute));
        entry.relation.columns = arena_alloc(&arena, count * sizeof(Column));
        while (entry.attribute_count < count)
            take_attribute(&(Cells){attributes, &arena, next_attribute++, 1}, &entry);
        count = count_rows_of(parts, next_part, entry.relation.oid);
        entry.relation.parts = arena_alloc(&arena, count * sizeof(Part));
        entry.part_xids = arena_alloc(&arena, count * sizeof(Xid));
        while (entry.relation.part_count < count)
            take_part(&(Cells){parts, &arena, next_part++, 1}, &entry);
        ARRAY_PUSH(*entries, catalog_entry_copy(&entry));
        arena_reset(&arena);
    }
    arena_free(&arena);
}

bool entries_fetch(Connection *connection, const char *oids, const StringList *publications,
                   CatalogEntries *entries, Error *error)
{
    char *choice = oids ? xformat("owner = ANY ('{%s}')", oids) : xstrdup("true");
    char *names = publications_as_array(publications);
    char *scope = xformat(scope_sql, choice, names, publications->count ? "false" : "true");
    /* Now lookups by OID are wanted, which a scan of each whole catalog would undo. */
    char *start =
        xformat("SET LOCAL enable_nestloop = on; SET LOCAL enable_seqscan = off; %s %s %s",
                publications_of(connection), inventory_sql, scope);
    char *queries[] = {xformat(objects_sql, names), xstrdup(attributes_sql),
                       xformat("%s %s %s", constraints_sql, indexes_sql, other_parts_sql)};
    PGresult *results[COUNT_OF(queries)] = {0};
    bool sound = true;
    for (size_t i = 0; sound && i < COUNT_OF(queries); i++) {
        results[i] = connection_query(connection, error, "%s %s", start, queries[i]);
        sound = results[i];
    }
    if (sound)
        take_entries(results[0], results[1], results[2], entries);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        PQclear(results[i]);
        free(queries[i]);
    }
    free(start);
    free(scope);
    free(names);
    free(choice);
    return sound;
}

bool entries_fetch_all(Connection *connection, const StringList *publications,
                       CatalogEntries *entries, Error *error)
{
    CatalogMoment moment = {0};
    bool sound = entries_begin(connection, &moment, error) &&
                 entries_fetch(connection, NULL, publications, entries, error) &&
                 connection_run(connection, error, "COMMIT");
    catalog_moment_free(&moment);
    return sound;
}
