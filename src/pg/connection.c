#include "pg/connection.h"

#include "base/timestamp.h"
#include "pg/server_errors.h"

#include <poll.h>

bool connection_poll(Connection *connection, short events, Wakeup *other, int timeout_ms)
{
    struct pollfd waits[] = {{.fd = PQsocket(connection->handle), .events = events},
                             {.fd = wakeup_descriptor(connection->cancel), .events = POLLIN},
                             {.fd = wakeup_descriptor(other), .events = POLLIN}};
    return poll(waits, COUNT_OF(waits), timeout_ms) > 0 && waits[0].revents;
}

bool connection_request_cancel(Connection *connection)
{
    Label ignored;
    PGcancel *request = PQgetCancel(connection->handle);
    bool sent = PQcancel(request, ignored.text, sizeof ignored.text);
    PQfreeCancel(request);
    return sent;
}

void connection_close(Connection *connection)
{
    if (!connection)
        return;
    /* PQcancel() blocks on a dead network, so it is kept for the servers that cannot notice a
     * closed socket by themselves. */
    if (connection->needs_cancel && PQtransactionStatus(connection->handle) == PQTRANS_ACTIVE)
        connection_request_cancel(connection);
    PQfinish(connection->handle);
    string_list_free(&connection->warnings);
    free(connection->preamble);
    free(connection);
}

bool connection_fail(Connection *connection, const PGresult *result, Error *error)
{
    explain_server_error(connection->handle, result, error);
    return false;
}

bool connection_send(Connection *connection, const char *sql, Error *error)
{
    bool starts_transaction = PQtransactionStatus(connection->handle) == PQTRANS_IDLE;
    const char *preamble = starts_transaction && connection->preamble ? connection->preamble : "";
    char *query = xformat("%s%s", preamble, sql);
    bool sent = PQsendQuery(connection->handle, query);
    free(query);
    return sent || connection_fail(connection, NULL, error);
}

bool connection_wait(Connection *connection, Wakeup *other, int timeout_ms, Error *error)
{
    bool readable = connection_poll(connection, POLLIN, other, timeout_ms);
    if (wakeup_is_raised(connection->cancel))
        return error_cancelled(error);
    return (PQstatus(connection->handle) == CONNECTION_OK &&
            (!readable || PQconsumeInput(connection->handle))) ||
           connection_fail(connection, NULL, error);
}

static bool fail_for_silence(const Connection *connection, Error *error)
{
    error_set(error, ERROR_TRANSIENT, "the server did not answer within %d s",
              connection->timeout_ms / 1000);
    return false;
}

bool connection_await_input(Connection *connection, Error *error)
{
    int timeout_ms = connection->timeout_ms ? connection->timeout_ms : -1;
    if (!connection_poll(connection, POLLIN, NULL, timeout_ms) &&
        !wakeup_is_raised(connection->cancel))
        return fail_for_silence(connection, error);
    return connection_wait(connection, NULL, 0, error);
}

static bool wait_until_ready(Connection *connection, Error *error)
{
    /* Counted in steps, so that time spent suspended is not held against the server. */
    enum {
        STEP_MS = 500
    };
    for (int64_t waited = 0; PQisBusy(connection->handle);) {
        int64_t start = clock_ms();
        if (connection->timeout_ms && waited >= connection->timeout_ms)
            return fail_for_silence(connection, error);
        if (!connection_wait(connection, NULL, STEP_MS, error))
            return false;
        int64_t step = clock_ms() - start;
        waited += MIN(step, (int64_t)STEP_MS);
        if (step >= STEP_MS && connection->on_wait.call)
            connection->on_wait.call(connection->on_wait.argument);
    }
    return true;
}

PGresult *connection_result(Connection *connection, Error *error)
{
    PGresult *last = NULL;
    bool failed = false;
    for (;;) {
        Error later = {0};
        bool ready = wait_until_ready(connection, failed ? &later : error);
        error_clear(&later);
        PGresult *result = ready ? PQgetResult(connection->handle) : NULL;
        failed |= !ready;
        if (!result)
            break;
        PQclear(last);
        last = result;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH)
            break;
        if (!failed && status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
            failed = !connection_fail(connection, result, error);
    }
    if (!failed && last)
        return last;
    if (!failed)
        connection_fail(connection, NULL, error);
    PQclear(last);
    return NULL;
}

static PGresult *query(Connection *connection, Error *error, const char *format, va_list arguments)
{
    char *sql = xvformat(format, arguments);
    bool sent = connection_send(connection, sql, error);
    free(sql);
    return sent ? connection_result(connection, error) : NULL;
}

PGresult *connection_query(Connection *connection, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PGresult *result = query(connection, error, format, arguments);
    va_end(arguments);
    return result;
}

bool connection_run(Connection *connection, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PGresult *result = query(connection, error, format, arguments);
    va_end(arguments);
    bool done = result != NULL;
    PQclear(result);
    return done;
}

bool connection_try_setting(Connection *connection, const char *setting, Error *error)
{
    const char *command = connection->preamble ? "SET LOCAL" : "SET";
    if (!connection_run(connection, error, "%s %s", command, setting)) {
        if (error->kind == ERROR_FAILED)
            error_clear(error);
        return false;
    }
    if (connection->preamble)
        replace_string(&connection->preamble,
                       xformat("%s%s %s; ", connection->preamble, command, setting));
    return true;
}

bool connection_list(Connection *connection, StringList *list, Error *error, const char *sql)
{
    PGresult *result = connection_query(connection, error, "%s", sql);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++)
        string_list_add(list, xstrdup(PQgetvalue(result, row, 0)));
    PQclear(result);
    return true;
}

const char *cell_text(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : PQgetvalue(result, row, column);
}

uint64_t cell_number(const PGresult *result, int row, int column)
{
    Position number = 0;
    return position_parse(slice_of(cell_text(result, row, column)), &number) ? number : 0;
}

bool cell_is_true(const PGresult *result, int row, int column)
{
    return slice_is(slice_of(cell_text(result, row, column)), "t");
}
