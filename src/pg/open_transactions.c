#include "pg/open_transactions.h"

#include "base/sql_text.h"

#include <inttypes.h>

enum {
    LASTING_US = 400000
};

/* A transaction is in both views for a moment while it is being prepared. One that waits for a
 * synchronous standby has committed. */
#define LIST_SQL                                                                                   \
    "SELECT DISTINCT ON (2) full_xid, age(x), pid, gid, database, nullif(application, ''), owner," \
    " state, (extract(epoch FROM greatest(clock_timestamp() - since, since - since)) * 1e6)"       \
    "::bigint, database IS DISTINCT FROM current_database()"                                       \
    " FROM (SELECT backend_xid, pid, NULL, datname, application_name, usename, state, xact_start"  \
    " FROM pg_stat_activity WHERE backend_xid IS NOT NULL"                                         \
    " AND wait_event IS DISTINCT FROM 'SyncRep'"                                                   \
    " UNION ALL SELECT transaction, NULL, gid, database, NULL, owner, NULL, prepared"              \
    " FROM pg_prepared_xacts"                                                                      \
    " UNION ALL SELECT unnest('{%s}'::xid[]), NULL, NULL, current_database(), NULL, NULL, NULL,"   \
    " NULL WHERE pg_is_in_recovery())"                                                             \
    " t (x, pid, gid, database, application, owner, state, since),"                                \
    " CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS bigint) next,"                         \
    " CAST(next + (x::text::bigint - next %% 4294967296 + 6442450944) %% 4294967296"               \
    " - 2147483648 AS bigint) full_xid"                                                            \
    " WHERE owner IS NOT NULL OR pid IS NOT NULL"                                                  \
    " OR pg_xact_status(full_xid::text::xid8) = 'in progress' ORDER BY 2 DESC, gid"

static void recognise(OpenTransaction *open, const OpenTransactions *earlier)
{
    const OpenTransaction *known = open_transactions_find(earlier, (Xid)open->xid);
    Timestamp now = timestamp_now();
    open->first_seen = known ? known->first_seen : now;
    open->began_after = known ? known->began_after : 0;
    open->tables = known ? xstrdup(known->tables) : NULL;
    open->has_lasted =
        open->gid || now - (open->since ? open->since : open->first_seen) >= LASTING_US;
}

bool open_transactions_fetch(Connection *connection, const char *seen_xids, OpenTransactions *list,
                             Error *error)
{
    PGresult *result = connection_query(connection, error, LIST_SQL, seen_xids);
    if (!result)
        return false;
    OpenTransactions earlier = *list;
    *list = (OpenTransactions){0};
    for (int row = 0; row < PQntuples(result); row++) {
        const char *activity = cell_text(result, row, 7);
        ARRAY_PUSH(*list,
                   (OpenTransaction){
                       .xid = cell_number(result, row, 0),
                       .xid_age = cell_number(result, row, 1),
                       .pid = cell_number(result, row, 2),
                       .gid = xstrdup(cell_text(result, row, 3)),
                       .database = xstrdup(PQgetvalue(result, row, 4)),
                       .application = xstrdup(cell_text(result, row, 5)),
                       .user = xstrdup(cell_text(result, row, 6)),
                       .activity = xstrdup(activity),
                       .since = cell_text(result, row, 8)
                                    ? timestamp_now() - (Timestamp)cell_number(result, row, 8)
                                    : 0,
                       .is_elsewhere = cell_is_true(result, row, 9),
                       .is_idle = !activity || slice_starts(slice_of(activity), "idle")});
        recognise(&ARRAY_LAST(*list), &earlier);
    }
    open_transactions_free(&earlier);
    PQclear(result);
    return true;
}

static const char tables_sql[] =
    "WITH l AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)"
    " SELECT x.transactionid::text, string_agg(DISTINCT nspname || '.' || relname, ', ')"
    " FROM l x JOIN l r USING (virtualtransaction) JOIN pg_class c ON c.oid = r.relation JOIN "
    "pg_namespace n ON n.oid = relnamespace"
    " WHERE x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock' AND r.mode IN "
    "('RowExclusiveLock', 'AccessExclusiveLock')"
    " AND r.database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND "
    "relkind IN ('r', 'p', 'm')"
    " AND nspname <> 'pg_catalog' GROUP BY 1";

bool open_transactions_add_tables(Connection *connection, OpenTransactions *list, Error *error)
{
    if (!list->count)
        return true;
    PGresult *result = connection_query(connection, error, "%s", tables_sql);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++) {
        OpenTransaction *open = open_transactions_find(list, (Xid)cell_number(result, row, 0));
        if (open)
            replace_string(&open->tables, xstrdup(cell_text(result, row, 1)));
    }
    PQclear(result);
    return true;
}

bool transaction_is_listed(Connection *connection, Xid xid, bool *is_listed, Error *error)
{
    PGresult *result =
        connection_query(connection, error,
                         "SELECT FROM pg_stat_activity WHERE backend_xid = '%u' UNION ALL SELECT "
                         "FROM pg_prepared_xacts WHERE transaction = '%u'",
                         xid, xid);
    if (!result)
        return false;
    *is_listed = PQntuples(result);
    PQclear(result);
    return true;
}

bool transaction_was_rolled_back(Connection *connection, uint64_t xid, bool *was_rolled_back,
                                 Error *error)
{
    PGresult *result = connection_query(connection, error,
                                        "SELECT pg_xact_status('%" PRIu64 "') = 'aborted'", xid);
    if (!result)
        return false;
    *was_rolled_back = cell_is_true(result, 0, 0);
    PQclear(result);
    return true;
}

char *open_transaction_undo_statement(const OpenTransaction *open)
{
    if (!open->gid)
        return xformat("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %" PRIu64
                       " AND backend_xid = '%u';",
                       open->pid, (Xid)open->xid);
    char *gid = sql_literal(open->gid);
    char *statement = xformat("ROLLBACK PREPARED %s;", gid);
    free(gid);
    return statement;
}
