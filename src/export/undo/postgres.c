/* The stream holds what triggers and cascades did, so the script turns them off. It then has to
 * check the foreign keys itself. */
#include "export/undo/dialect.h"

#include "base/sql_text.h"

// clang-format off
/* The commit fails unless the last block has run, even where psql goes on after an error. */
static const char start_sql[] =
    "BEGIN;\n"
    "SET CONSTRAINTS ALL DEFERRED; SET LOCAL jit = off;\n"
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
    "BEGIN BEGIN\n"
    "    IF EXISTS (SELECT FROM pg_class WHERE oid = ANY (tables) AND (relhastriggers OR relhasrules)) THEN\n"
    "        SET LOCAL session_replication_role = replica;\n"
    "    END IF;\n"
    "    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (tables) AND tgenabled IN ('A', 'R'))\n"
    "        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY (tables) AND ev_enabled IN ('A', 'R')) THEN\n"
    "        RAISE 'a trigger or rule that is enabled for replicas would fire';\n"
    "    END IF;\n"
    "EXCEPTION WHEN insufficient_privilege THEN\n"
    "    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (tables) AND (NOT tgisinternal\n"
    "            OR tgfoid::regproc::text ~ '(cascade|setnull|setdefault)_'))\n"
    "        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY (tables)) THEN\n"
    "        RAISE 'triggers or cascades would fire again'\n"
    "            USING HINT = 'Run this as a role that may set session_replication_role.';\n"
    "    END IF;\n"
    "END; INSERT INTO pg_temp.cdcscope_undone VALUES ('the triggers', 1); END $$;\n";

/* The constraints that need triggers. One that is NOT VALID may have rows against it already. */
static const char violations_sql[] =
    "CREATE FUNCTION pg_temp.cdcscope_violations(with_valid boolean) RETURNS SETOF text LANGUAGE plpgsql AS $$\n"
    "DECLARE rule record; BEGIN\n"
    "    FOR rule IN SELECT conname, contype, terms.*, coalesce(pg_get_expr(indpred, indrelid), 'true') AS filter\n"
    "        FROM pg_constraint k JOIN pg_index i ON indexrelid = conindid\n"
    "        JOIN pg_class c ON c.oid = conrelid JOIN pg_class p ON p.oid = indrelid,\n"
    "        LATERAL (SELECT string_agg(own, ', ') AS own, string_agg(other, ', ') AS other, string_agg('k' || n, ', ') AS aliases,\n"
    "            concat(CASE c.relkind WHEN 'r' THEN 'ONLY ' END, conrelid::regclass) AS child,\n"
    "            concat(CASE p.relkind WHEN 'r' THEN 'ONLY ' END, indrelid::regclass) AS parent,\n"
    "            string_agg(CASE WHEN o.oid IS NULL THEN 'true' ELSE format('b.k%s::%s OPERATOR(%s.%s) a.k%1$s::%5$s', n,\n"
    "                format_type(oprleft, -1), oprnamespace::regnamespace, oprname, format_type(oprright, -1)) END, ' AND ') AS match,\n"
    "            to_jsonb(i)->>'indnullsnotdistinct' = 'true' AS counts_nulls\n"
    "            FROM generate_subscripts(conkey, 1) n LEFT JOIN pg_operator o ON o.oid = (coalesce(conpfeqop, conexclop))[n],\n"
    "            coalesce((SELECT quote_ident(attname) FROM pg_attribute WHERE (attrelid, attnum) = (conrelid, conkey[n])),\n"
    "                pg_get_indexdef(conindid, n, true)) own,\n"
    "            coalesce((SELECT quote_ident(attname) FROM pg_attribute WHERE (attrelid, attnum) = (confrelid, confkey[n])), own) other) terms\n"
    "        WHERE current_setting('session_replication_role') = 'replica' AND (with_valid OR NOT convalidated)\n"
    "            AND conparentid = 0 AND (contype = 'f' OR condeferrable) AND EXISTS (SELECT FROM pg_temp.cdcscope_tables,\n"
    "                LATERAL (VALUES (conrelid, conkey, gains), (confrelid, confkey, loses)) s (relid, numbers, is_whole)\n"
    "                WHERE coalesce(pg_partition_root(name), name) = coalesce(pg_partition_root(relid), relid)\n"
    "                AND (is_whole OR contype = 'x' OR assigned && ARRAY(SELECT attname FROM pg_attribute\n"
    "                    WHERE attrelid = relid AND attnum = ANY (numbers))))\n"
    "    LOOP\n"
    "        RETURN QUERY EXECUTE format('SELECT %L || ROW(%s)::text || %L FROM (SELECT %s, tableoid, ctid FROM %s WHERE %s) a (%2$s, t, c) ',\n"
    "            format('the row (%s)=', rule.own), rule.aliases, format(' would violate constraint \"%s\"', rule.conname),\n"
    "            rule.own, rule.child, rule.filter)\n"
    "            || format(CASE WHEN rule.counts_nulls AND rule.contype = 'u' THEN '' ELSE 'WHERE ROW(%1$s) IS NOT NULL ' END\n"
    "            || CASE WHEN rule.contype IN ('p', 'u') THEN 'GROUP BY %1$s HAVING count(*) > 1'\n"
    "                ELSE 'AND %6$s EXISTS (SELECT FROM (SELECT %2$s, tableoid, ctid FROM %3$s WHERE %4$s) b (%1$s, t, c) WHERE %5$s %7$s)' END,\n"
    "            rule.aliases, rule.other, rule.parent, rule.filter, rule.match,\n"
    "            CASE rule.contype WHEN 'f' THEN 'NOT' END, CASE rule.contype WHEN 'x' THEN 'AND (a.t, a.c) <> (b.t, b.c)' END);\n"
    "    END LOOP;\n"
    "END $$;\n"
    "CREATE TEMP TABLE cdcscope_violated ON COMMIT DROP AS SELECT pg_temp.cdcscope_violations(false);\n";

static const char finish_sql[] =
    "    FOR broken IN SELECT pg_temp.cdcscope_violations(true) EXCEPT ALL TABLE pg_temp.cdcscope_violated LOOP\n"
    "        RAISE '%', broken;\n"
    "    END LOOP;\n"
    "    DROP FUNCTION pg_temp.cdcscope_violations;\n"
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
    buffer_add(out, "INSERT INTO pg_temp.cdcscope_tables VALUES (");
    term_add_regclass(out, table->relation);
    buffer_printf(out, ", %s, %s, ", table->gains_rows ? "true" : "false",
                  table->loses_rows ? "true" : "false");
    add_array(out, &table->assigned);
    buffer_add(out, ");\n");
}

/* Through a row filter an update can arrive as an insert, whose undoing would lose the row. */
static void add_publication_check(Buffer *out, const StringList *publications)
{
    buffer_add(
        out,
        "CREATE TEMP TABLE cdcscope_filtered (name regclass\n"
        "    CONSTRAINT \"the publication leaves out rows or columns\" CHECK (name IS NULL)) ON "
        "COMMIT DROP;\n"
        "WITH checked AS (INSERT INTO pg_temp.cdcscope_undone VALUES ('the publication', 1))\n"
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
    buffer_add(out, violations_sql);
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
    unsigned checks = facts->info->publications.count ? 2 : 1;
    buffer_add(out, "DO $$ DECLARE broken text; BEGIN\n    IF (SELECT count(*) FROM "
                    "pg_temp.cdcscope_undone) <> ");
    buffer_add_number(out, facts->statements + checks);
    buffer_add(out, " THEN RAISE 'a statement has failed'; END IF;\n");
    buffer_add(out, finish_sql);
}

const UndoDialect postgres_undo = {begin, add_guarded, end};
