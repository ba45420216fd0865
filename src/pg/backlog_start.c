#include "pg/backlog_start.h"

#include "base/sql_text.h"

enum {
    MOST_RECORDS = 1000
};

bool backlog_start_find(Connection *connection, const char *slot, BacklogStart *start, Error *error)
{
    /* Without it, test_decoding can crash the server. */
    const char *precaution = PQserverVersion(connection->handle) >= 180000
                                 ? "SET LOCAL debug_logical_replication_streaming = immediate;"
                                 : "";
    char *source = sql_literal(slot);
    PGresult *result = connection_query(
        connection, error,
        "SET LOCAL statement_timeout = 300; %s"
        " SELECT pg_copy_logical_replication_slot(%s, 'cdcscope_' || pg_backend_pid(), true, "
        "'test_decoding');"
        " WITH seen AS MATERIALIZED (SELECT count(*) AS records, (array_agg(xid ORDER BY age(xid) "
        "DESC)"
        "  FILTER (WHERE data LIKE 'BEGIN%%'))[1] AS oldest"
        "  FROM pg_logical_slot_peek_changes('cdcscope_' || pg_backend_pid(), NULL, %d))"
        " SELECT oldest, records, pg_drop_replication_slot('cdcscope_' || pg_backend_pid()) FROM "
        "seen",
        precaution, source, MOST_RECORDS);
    free(source);
    if (!result)
        return false;
    *start =
        (BacklogStart){(Xid)cell_number(result, 0, 0), cell_number(result, 0, 1) < MOST_RECORDS};
    PQclear(result);
    return true;
}
