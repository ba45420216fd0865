#include "learn/session.h"

#include "pg/connection.h"

typedef struct PostgresSession {
    Session session;
    Connection *connection;
} PostgresSession;

static void take_rows(PGresult *result, Rows *rows)
{
    rows->total = (uint64_t)PQntuples(result);
    rows->count = MIN(rows->total, (uint64_t)MAX_ROWS_KEPT);
    if (!PQnfields(result))
        rows->counts_changes = slice_to_number(slice_of(PQcmdTuples(result)), &rows->total);
    for (int column = 0; column < PQnfields(result); column++)
        string_list_add(&rows->columns, xstrdup(PQfname(result, column)));
    for (int row = 0; row < (int)rows->count; row++)
        for (int column = 0; column < PQnfields(result); column++)
            string_list_add(&rows->cells, xstrdup(cell_text(result, row, column)));
}

/* A prompt has no data to give a COPY, nor a place for what it sends. */
static bool abandon_copy(PGconn *handle, ExecStatusType status, Error *error)
{
    if (status == PGRES_COPY_IN)
        PQputCopyEnd(handle, "no input");
    for (char *line; status == PGRES_COPY_OUT && PQgetCopyData(handle, &line, false) > 0;)
        PQfreemem(line);
    error_set(error, ERROR_FAILED, "cannot run COPY to or from this prompt");
    error_hint(error, "Use psql for that.");
    return false;
}

static bool run(Session *session, const char *sql, Rows *rows, Error *error)
{
    Connection *connection = ((PostgresSession *)session)->connection;
    connection->cancel = session->cancel;
    bool sound = connection_send(connection, sql, error);
    for (bool alive = sound; alive;) {
        while (alive && PQisBusy(connection->handle))
            alive = connection_wait(connection, NULL, SESSION_TIME_LIMIT_MS, error);
        PGresult *result = alive ? PQgetResult(connection->handle) : NULL;
        sound &= alive;
        if (!result)
            break;
        ExecStatusType status = PQresultStatus(result);
        rows_free(rows);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            sound = abandon_copy(connection->handle, status, error);
        else if (status == PGRES_FATAL_ERROR)
            sound = sound && connection_fail(connection, result, error);
        else
            take_rows(result, rows);
        PQclear(result);
    }
    return sound;
}

static bool in_transaction(const Session *session)
{
    return PQtransactionStatus(((const PostgresSession *)session)->connection->handle) !=
           PQTRANS_IDLE;
}

static void close_session(Session *session)
{
    connection_close(((PostgresSession *)session)->connection);
    free(session);
}

Session *session_open_postgres(const ConnectionOptions *options, Error *error)
{
    Connection *connection =
        connection_open(options, &(ResolvedTarget){0}, ROLE_PROMPT, NULL, error);
    if (!connection ||
        !connection_run(connection, error, "SET statement_timeout = %d", SESSION_TIME_LIMIT_MS)) {
        connection_close(connection);
        return NULL;
    }
    PostgresSession *self = xcalloc(1, sizeof *self);
    *self = (PostgresSession){{run, in_transaction, close_session}, connection};
    return &self->session;
}
