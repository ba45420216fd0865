/* What publications leave out, and tables whose changes cannot arrive whole. */
#include "diagnose/doctor/doctor_private.h"

#include "base/sql_text.h"
#include "filter/filter.h"
#include "pg/catalog.h"

#include <inttypes.h>

/* Queries see the publications as `pub`, their tables as `published`, those with all their
 * partitions as `covered`, the identity indexes as `identities`, and as `unsent` the columns that
 * an identity may not have. */
static const char common_tables[] =
    "pub AS (SELECT * FROM pg_publication WHERE pubname = ANY (TABLE chosen)),"
    " tables AS (SELECT c.*, nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relkind IN ('r', 'p')),"
    " published AS (SELECT pub.*, t.oid AS relid, nspname, relname, relispartition, "
    "to_jsonb(pt)->>'rowfilter' AS rowfilter, to_jsonb(pt)->'attnames' AS attnames FROM pub JOIN "
    "pg_publication_tables pt USING "
    "(pubname) JOIN tables t ON (nspname, relname) = (schemaname, tablename)),"
    " covered AS (SELECT p.*, coalesce(tree.relid, p.relid) AS member FROM published p LEFT JOIN "
    "pg_partition_tree(p.relid) tree ON true), "
    "identities AS (SELECT indrelid, indkey FROM pg_index JOIN pg_class c ON c.oid = indrelid "
    "WHERE indimmediate AND indisvalid AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' "
    "THEN indisreplident END), unsent AS (SELECT member, attnum, attname, attgenerated FROM "
    "covered JOIN pg_attribute ON attrelid = member WHERE (pubupdate OR pubdelete) AND attnum > 0 "
    "AND NOT attisdropped AND NOT attnames ? attname AND (attgenerated = '' OR "
    "current_setting('server_version_num')::int >= 180000))";

static const TableCheck checks[] = {
    {"operations_not_published",
     "SELECT DISTINCT '', '', pubname, concat_ws(', ', CASE WHEN NOT i THEN 'INSERT' END, CASE "
     "WHEN NOT u THEN 'UPDATE' END, CASE WHEN NOT d THEN 'DELETE' END, CASE WHEN NOT t THEN "
     "'TRUNCATE' END)"
     " FROM (SELECT pubname, bool_or(pubinsert) OVER w i, bool_or(pubupdate) OVER w u, "
     "bool_or(pubdelete) OVER w d, bool_or(pubtruncate) OVER w t FROM published WINDOW w AS "
     "(PARTITION BY relid)) o WHERE NOT (i AND u AND d AND t)",
     "Publication $n leaves out $d.",
     "The consumer never hears of those. Before you publish updates and deletes, give each table a "
     "replica identity.",
     "ALTER PUBLICATION $n SET (publish = 'insert, update, delete, truncate');"},
    {"row_filter",
     "SELECT nspname, relname, pubname, rowfilter FROM published WHERE rowfilter IS NOT NULL AND "
     "relid NOT IN (SELECT relid FROM published WHERE rowfilter IS NULL)",
     "Publication $n has only the rows of $t where $d.",
     "An update that takes a row out of the filter arrives as a delete. To publish every row and "
     "column from now on:",
     "BEGIN; ALTER PUBLICATION $n DROP TABLE $t; ALTER PUBLICATION $n ADD TABLE $t; COMMIT;"},
    {"column_list",
     "SELECT nspname, relname, pubname, string_agg(quote_ident(attname), ', ' ORDER BY attnum) "
     "FROM published p JOIN pg_publication_rel r ON (prpubid, prrelid) = (p.oid, relid)"
     " JOIN pg_attribute ON attrelid = relid AND attnum > 0 AND NOT attisdropped AND attgenerated "
     "= '' WHERE jsonb_typeof(to_jsonb(r)->'prattrs') = 'array' AND NOT to_jsonb(r)->'prattrs' @> "
     "to_jsonb(attnum) GROUP BY 1, 2, 3",
     "Publication $n leaves out columns of $t: $d.", "To publish every row and column from now on:",
     "BEGIN; ALTER PUBLICATION $n DROP TABLE $t; ALTER PUBLICATION $n ADD TABLE $t; COMMIT;"},
    {"published_by_partition",
     "SELECT root.nspname, root.relname, pubname, min(p.relname::text) FROM published p JOIN "
     "tables root ON root.oid = pg_partition_root(relid) WHERE p.relispartition AND NOT pubviaroot"
     " AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE (prpubid, prrelid) = (p.oid, relid)) "
     "GROUP BY 1, 2, 3",
     "Publication $n sends the changes of $t under the names of its partitions, such as $d.",
     "A consumer that waits for the table's own name gets nothing. To send them under that name:",
     "ALTER PUBLICATION $n SET (publish_via_partition_root = true);"},
    {"no_replica_identity",
     "SELECT DISTINCT t.nspname, t.relname, '', '' FROM covered JOIN tables t ON t.oid = member "
     "WHERE (pubupdate OR pubdelete) AND relkind = 'r' AND relreplident <> 'f' AND NOT EXISTS "
     "(SELECT FROM identities WHERE indrelid = member) AND member NOT IN (SELECT member FROM "
     "unsent)",
     "Table $t is published but has no replica identity.",
     "The server refuses the application's UPDATE and DELETE on it. Add a primary key, or log "
     "whole old rows:",
     "ALTER TABLE $t REPLICA IDENTITY FULL;"},
    {"no_replica_identity",
     "SELECT DISTINCT t.nspname, t.relname, pubname, '' FROM covered JOIN tables t ON t.oid = "
     "member WHERE (pubupdate OR pubdelete) AND relkind = 'r' AND relreplident <> 'f' AND NOT "
     "EXISTS (SELECT FROM identities WHERE indrelid = member) AND member IN (SELECT member FROM "
     "unsent GROUP BY 1 HAVING every(attgenerated = 's'))",
     "Table $t is published but has no replica identity.",
     "The server refuses the application's UPDATE and DELETE on it. Add a primary key, or log "
     "whole old rows. Those must have the generated columns, so this sends them for every table of "
     "the publication, and a subscriber must not generate them itself:",
     "BEGIN; ALTER TABLE $t REPLICA IDENTITY FULL; ALTER PUBLICATION $n SET "
     "(publish_generated_columns = stored); COMMIT;"},
    {"no_replica_identity",
     "SELECT DISTINCT t.nspname, t.relname, '', '' FROM covered JOIN tables t ON t.oid = member "
     "WHERE (pubupdate OR pubdelete) AND relkind = 'r' AND relreplident <> 'f' AND NOT EXISTS "
     "(SELECT FROM identities WHERE indrelid = member) AND member IN (SELECT member FROM unsent "
     "WHERE attgenerated <> 's')",
     "Table $t is published but has no replica identity.",
     "The server refuses the application's UPDATE and DELETE on it. Add a primary key: FULL will "
     "not do, because a column is not sent."},
    {"identity_not_published",
     "SELECT t.nspname, t.relname, '', string_agg(DISTINCT quote_ident(attname), ', ') FROM unsent "
     "JOIN tables t ON t.oid = member WHERE relreplident = 'f' AND EXISTS (SELECT FROM pg_index "
     "WHERE indrelid = member AND indisprimary AND indimmediate) GROUP BY 1, 2",
     "Table $t has the replica identity FULL, and columns that are not sent: $d.",
     "The server refuses the application's UPDATE and DELETE on it. This has it send the primary "
     "key instead of whole old rows:",
     "ALTER TABLE $t REPLICA IDENTITY DEFAULT;"},
    {"identity_not_published",
     "SELECT t.nspname, t.relname, '', string_agg(DISTINCT quote_ident(attname), ', ') FROM unsent "
     "JOIN tables t ON t.oid = member WHERE CASE relreplident WHEN 'f' THEN NOT EXISTS (SELECT "
     "FROM pg_index WHERE indrelid = member AND indisprimary AND indimmediate) ELSE EXISTS (SELECT "
     "FROM identities WHERE indrelid = member AND attnum = ANY (indkey)) END GROUP BY 1, 2",
     "The replica identity of $t has columns that are not sent: $d.",
     "The server refuses the application's UPDATE and DELETE on it. Publish those columns, or give "
     "it a key without them."},
    {"filter_outside_identity",
     "SELECT t.nspname, t.relname, '', string_agg(DISTINCT quote_ident(a.attname), ', ') FROM "
     "covered c JOIN tables t ON t.oid = member JOIN pg_publication_rel r ON (prpubid, prrelid) = "
     "(c.oid, relid), regexp_matches(to_jsonb(r)->>'prqual', ':varattno ([0-9]+)', 'g') used, "
     "pg_attribute root, pg_attribute a WHERE (pubupdate OR pubdelete) AND relkind = 'r' AND "
     "relreplident <> 'f' AND (root.attrelid, root.attnum) = (relid, used[1]::int2) AND "
     "(a.attrelid, a.attname) = (member, root.attname) AND NOT EXISTS (SELECT FROM identities "
     "WHERE indrelid = member AND a.attnum = ANY (indkey)) GROUP BY 1, 2",
     "The row filter of $t reads $d, which its replica identity lacks.",
     "The server refuses the application's UPDATE and DELETE on it. This logs whole old rows:",
     "ALTER TABLE $t REPLICA IDENTITY FULL;"},
    {"source_row_security",
     "SELECT DISTINCT p.nspname, p.relname, current_user::text, '' FROM published p JOIN tables t "
     "ON t.oid = relid WHERE relrowsecurity AND row_security_active(relid)",
     "Row-level security hides rows of $t from role $n, so a first copy or a snapshot made as that "
     "role lacks them."},
    {"unlogged_table",
     "SELECT nspname, relname, '', '' FROM tables WHERE relpersistence = 'u' AND relkind = 'r'",
     "Table $t is unlogged.",
     "Its changes are not in the WAL, so no slot has them. This rewrites the table under an "
     "exclusive lock, and does not send the rows that exist:",
     "ALTER TABLE $t SET LOGGED;"},
    {"published_by_root",
     "SELECT DISTINCT nspname, relname, pubname FROM covered WHERE member <> relid",
     "Publication $n sends the changes of the partitions of $t under that name, not their own."},
};

static bool run_check(Doctor *doctor, Connection *connection, const StringList *publications,
                      const TableCheck *check)
{
    char *names = publications_as_array(publications);
    char *tables = xformat("chosen AS (SELECT unnest(%s)), %s", names, common_tables);
    bool checked = doctor_check(doctor, connection, tables, check);
    free(tables);
    free(names);
    return checked;
}

/* With a subscriber, its own tables say which names it needs. */
static bool is_relevant(const Doctor *doctor, const TableCheck *check)
{
    return !doctor->options->subscription || !slice_starts(slice_of(check->id), "published_by_");
}

bool doctor_examine_tables(Doctor *doctor, Connection *connection, const StringList *publications)
{
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (is_relevant(doctor, &checks[i]) &&
            !run_check(doctor, connection, publications, &checks[i]))
            return false;
    return true;
}

/* Adds the table as a row of VALUES, unless a connector's lists leave it out on purpose. */
static void add_changed_table(Doctor *doctor, Filter *wanted, const TableTally *table, Buffer *rows)
{
    const Relation *relation = table->relation;
    Label count = label_plural(table_tally_changes(table) + table->truncates, "pending change");
    if (wanted && filter_judge(wanted, &(Transaction){0},
                               &(Event){.kind = EVENT_INSERT, .relation = relation}) == MATCH_NO) {
        char *name = xformat("%s.%s", relation->schema.data, relation->name.data);
        findings_add(doctor->findings, SEVERITY_NOTE, "table_excluded_by_connector", name,
                     "The connector's table lists leave out %s, which has %s.", name, count.text);
        free(name);
        return;
    }
    buffer_add(rows, rows->length ? ", (" : "(");
    sql_add_literal(rows, relation->schema);
    buffer_add(rows, ", ");
    sql_add_literal(rows, relation->name);
    buffer_printf(rows, ", '%s', %" PRIu64 ")", count.text, (uint64_t)table->truncates);
}

/* These see the tables that have pending changes as `changed`. */
static const TableCheck changed_checks[] = {
    {"table_not_published",
     "SELECT nspname, relname, (SELECT min(pubname::text) FROM pub), changes FROM changed JOIN "
     "tables t USING (nspname, relname) WHERE relkind = 'r' AND relpersistence = 'p' AND t.oid NOT "
     "IN (SELECT member FROM covered)",
     "Table $t has $d, but is in no publication that the slot is read with.",
     "Once it is added, UPDATE and DELETE on it need a replica identity. Only later changes are "
     "sent, so a subscriber needs ALTER "
     "SUBSCRIPTION ... REFRESH PUBLICATION, and other consumers a snapshot of it.",
     "ALTER PUBLICATION $n ADD TABLE $t;"},
    {"truncate_not_sent",
     "SELECT DISTINCT t.nspname, t.relname, c.relname, '' FROM changed leaf JOIN tables t USING "
     "(nspname, relname) JOIN covered c ON member = t.oid AND member <> relid LEFT JOIN changed "
     "root ON (root.nspname, root.relname) = (c.nspname, c.relname) WHERE leaf.truncates > "
     "coalesce(root.truncates, 0)",
     "Partition $t was truncated, and the consumer will never hear of it: the publication speaks "
     "only of $n.",
     "The consumer keeps those rows. Remove them there, or give it a new snapshot. To detach or "
     "drop a partition sends nothing either."},
};

bool doctor_find_unpublished(Doctor *doctor, Connection *connection, const StringList *publications,
                             const Tally *changed)
{
    const char *lists = doctor->options->table_filter;
    Filter *wanted = lists ? filter_parse(lists, NULL, doctor->error) : NULL;
    if (lists && !wanted)
        return false;
    Buffer rows = {0};
    for (size_t i = 0; i < changed->tables.count; i++)
        add_changed_table(doctor, wanted, &changed->tables.items[i], &rows);
    filter_free(wanted);
    if (!rows.length)
        return true;
    bool checked = true;
    for (size_t i = 0; checked && i < COUNT_OF(changed_checks); i++) {
        TableCheck check = changed_checks[i];
        char *query = xformat("SELECT * FROM (WITH changed (nspname, relname, changes, truncates) "
                              "AS (VALUES %s) %s) found",
                              buffer_string(&rows), check.query);
        check.query = query;
        /* A subscription often has only some of the tables. */
        if (doctor->options->subscription && check.fix)
            check.reason = NULL;
        checked = run_check(doctor, connection, publications, &check);
        free(query);
    }
    buffer_free(&rows);
    return checked;
}
