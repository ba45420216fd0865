#include "pg/wal_end.h"

enum {
    SEGMENT_HEADER_BYTES = 40,
    PAGE_HEADER_BYTES = 24
};

bool wal_end_fetch(Connection *connection, WalEnd *end, Error *error)
{
    PGresult *result =
        connection_query(connection, error,
                         "SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE "
                         "pg_current_wal_insert_lsn() END, " SQL_WAL_END
                         ", system_identifier, pg_size_bytes(current_setting('wal_segment_size')), "
                         "current_setting('wal_block_size') FROM pg_control_system()");
    if (!result)
        return false;
    *end = (WalEnd){cell_number(result, 0, 0), cell_number(result, 0, 1),
                    label_format("%s", PQgetvalue(result, 0, 2))};
    /* The insert position skips a page's header, where no record can end. */
    if (end->inserted % cell_number(result, 0, 3) == SEGMENT_HEADER_BYTES)
        end->inserted -= SEGMENT_HEADER_BYTES;
    else if (end->inserted % cell_number(result, 0, 4) == PAGE_HEADER_BYTES)
        end->inserted -= PAGE_HEADER_BYTES;
    PQclear(result);
    return true;
}

bool wal_end_request_flush(Connection *connection, Error *error)
{
    return connection_run(connection, error,
                          "SELECT pg_current_xact_id() WHERE NOT pg_is_in_recovery()");
}
