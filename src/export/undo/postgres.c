/* The stream holds what triggers and cascades did, so the script turns them off. It then has to
 * check the foreign keys itself. */
#include "export/undo/dialect.h"

#include "base/sql_text.h"

// clang-format off
/* The commit fails unless the last block has run, even where psql goes on after an error. */
static const char start_sql[] =
    "BEGIN;\n"
    "SET CONSTRAINTS ALL DEFERRED;\n"
    "CREATE TEMP TABLE cdcscope_unfinished (n integer CONSTRAINT \"a statement has failed\" UNIQUE\n"
    "    DEFERRABLE INITIALLY DEFERRED) ON COMMIT DROP;\n"
    "INSERT INTO pg_temp.cdcscope_unfinished VALUES (1), (1);\n"
    "CREATE TEMP TABLE cdcscope_undone (name text, found bigint\n"
    "    CONSTRAINT \"the row is no longer as the change left it\" CHECK (found = 1)) ON COMMIT DROP;\n"
    "CREATE TEMP TABLE cdcscope_tables (name regclass, gains boolean, loses boolean, assigned name[])\n"
    "    ON COMMIT DROP;\n";

static const char triggers_sql[] =
    "DO $$ DECLARE\n"
    "    tables oid[] := ARRAY(SELECT c.oid FROM pg_class c, pg_temp.cdcscope_tables\n"
    "        WHERE c.oid = name OR (relispartition AND pg_partition_root(c.oid) = pg_partition_root(name)));\n"
    "BEGIN\n"
    "    IF EXISTS (SELECT FROM pg_class WHERE oid = ANY (tables) AND (relhastriggers OR relhasrules)) THEN\n"
    "        SET LOCAL session_replication_role = replica;\n"
    "    END IF;\n"
    "EXCEPTION WHEN insufficient_privilege THEN\n"
    "    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (tables) AND (NOT tgisinternal\n"
    "            OR tgfoid::regproc::text ~ '(cascade|setnull|setdefault)_'))\n"
    "        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY (tables)) THEN\n"
    "        RAISE 'triggers or cascades would fire again'\n"
    "            USING HINT = 'Run this as a role that may set session_replication_role.';\n"
    "    END IF;\n"
    "END $$;\n";

static const char rules_sql[] =
    "    FOR rule IN SELECT conname, contype, columns[1] AS own, columns[2] AS other, tables[1] AS child, tables[2] AS parent\n"
    "        FROM pg_constraint k, LATERAL (SELECT array_agg(list ORDER BY side) AS columns, bool_or(is_touched) AS is_touched,\n"
    "            array_agg(concat(CASE WHEN relkind = 'r' THEN 'ONLY ' END, c.oid::regclass) ORDER BY side) AS tables\n"
    "            FROM (VALUES (1, conrelid, conkey), (2, confrelid, confkey)) s (side, relid, numbers)\n"
    "            JOIN pg_class c ON c.oid = relid,\n"
    "            LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY n), array_agg(attname)\n"
    "                FROM unnest(numbers) WITH ORDINALITY u (number, n)\n"
    "                JOIN pg_attribute ON attrelid = relid AND attnum = number) a (list, names),\n"
    "            LATERAL (SELECT bool_or(assigned && names OR CASE side WHEN 1 THEN gains ELSE loses END)\n"
    "                FROM pg_temp.cdcscope_tables WHERE coalesce(pg_partition_root(name), name)\n"
    "                    = coalesce(pg_partition_root(relid), relid)) t (is_touched)) sides\n"
    "        WHERE current_setting('session_replication_role') = 'replica' AND is_touched AND convalidated\n"
    "            AND conparentid = 0 AND (contype = 'f' OR (contype IN ('p', 'u') AND condeferrable))\n"
    "    LOOP\n"
    "        EXECUTE format('SELECT d::text FROM (SELECT %s FROM %s WHERE ROW(%1$s) IS NOT NULL %3$s) d LIMIT 1',\n"
    "            rule.own, rule.child, CASE rule.contype WHEN 'f' THEN format('EXCEPT SELECT %s FROM %s', rule.other, rule.parent)\n"
    "            ELSE format('GROUP BY %s HAVING count(*) > 1', rule.own) END) INTO broken;\n"
    "        IF broken IS NOT NULL THEN\n"
    "            RAISE 'the row (%)=% would violate constraint \"%\"', rule.own, broken, rule.conname;\n"
    "        END IF;\n"
    "    END LOOP;\n"
    "    DELETE FROM pg_temp.cdcscope_unfinished;\n"
    "END $$;\n"
    "COMMIT;\n";
// clang-format on

static void add_array(Buffer *out, const StringList *names)
{
    buffer_add(out, "ARRAY[");
    for (size_t i = 0; i < names->count; i++) {
        buffer_add(out, i ? ", " : "");
        sql_add_literal(out, slice_of(names->items[i]));
    }
    buffer_add(out, "]::name[]");
}

static void add_table(Buffer *out, const TouchedTable *table)
{
    Buffer name = {0};
    if (table->relation->schema.length) {
        buffer_add_quoted(&name, table->relation->schema, '"');
        buffer_add_char(&name, '.');
    }
    buffer_add_quoted(&name, table->relation->name, '"');
    buffer_add(out, "INSERT INTO pg_temp.cdcscope_tables VALUES (");
    sql_add_literal(out, buffer_slice(&name));
    buffer_printf(out, ", %s, %s, ", table->gains_rows ? "true" : "false",
                  table->loses_rows ? "true" : "false");
    add_array(out, &table->assigned);
    buffer_add(out, ");\n");
    buffer_free(&name);
}

/* Through a row filter an update can arrive as an insert, whose undoing would lose the row. */
static void add_publication_check(Buffer *out, const StringList *publications)
{
    buffer_add(
        out,
        "CREATE TEMP TABLE cdcscope_filtered (name regclass\n"
        "    CONSTRAINT \"the publication leaves out rows or columns\" CHECK (name IS NULL)) ON "
        "COMMIT DROP;\n"
        "INSERT INTO pg_temp.cdcscope_filtered SELECT name FROM pg_temp.cdcscope_tables\n"
        "    JOIN pg_publication_rel r ON prrelid = name JOIN pg_publication p ON p.oid = prpubid\n"
        "    WHERE coalesce(to_jsonb(r)->>'prqual', to_jsonb(r)->>'prattrs') IS NOT NULL AND "
        "pubname = ANY (");
    add_array(out, publications);
    buffer_add(out, ");\n");
}

static void begin(Buffer *out, const ScriptFacts *facts)
{
    buffer_add(out, EXPORT_SQL_SETTINGS);
    buffer_add(out, start_sql);
    for (size_t i = 0; i < facts->tables.count; i++)
        if (facts->tables.items[i].relation)
            add_table(out, &facts->tables.items[i]);
    if (facts->info->publications.count)
        add_publication_check(out, &facts->info->publications);
    buffer_add(out, triggers_sql);
}

static void add_guarded(Buffer *out, Slice statement, Slice row, const char *condition)
{
    buffer_add(out, "WITH done AS (\n    ");
    buffer_add_slice(out, statement);
    buffer_add(out, "\nRETURNING 1) INSERT INTO pg_temp.cdcscope_undone SELECT ");
    sql_add_literal(out, row);
    buffer_add(out, ", count(*) FROM done;\n");
}

static void end(Buffer *out, const ScriptFacts *facts)
{
    buffer_add(out, "DO $$ DECLARE rule record; broken text; BEGIN\n    IF (SELECT count(*) FROM "
                    "pg_temp.cdcscope_undone) <> ");
    buffer_add_number(out, facts->statements);
    buffer_add(out, " THEN RAISE 'a statement has failed'; END IF;\n");
    buffer_add(out, rules_sql);
}

const UndoDialect postgres_undo = {begin, add_guarded, end};
