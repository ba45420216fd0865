#include "source/postgres/connection.h"

#include "base/timestamp.h"
#include "source/postgres/server_errors.h"

#include <poll.h>

enum {
    OLDEST_SERVER = 140000,
    CONNECT_TIMEOUT_S = 10,
    ANSWER_TIMEOUT_MS = 10000
};

/* These fix the text of values, and keep the server from ending a quiet connection. */
static const char settings[] =
    "SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC; SET bytea_output = "
    "hex; SET extra_float_digits = 3;"
    "SET quote_all_identifiers = off; SET search_path = pg_catalog; SET statement_timeout = 0; SET "
    "idle_session_timeout = 0;"
    "SET idle_in_transaction_session_timeout = 0; SET client_min_messages = warning; SET "
    "row_security = off; SET jit = off;";

static bool cancelled(Error *error)
{
    error_set(error, ERROR_CANCELLED, "cancelled");
    return false;
}

static bool wait_for_socket(Connection *connection, short events, Wakeup *other, int timeout_ms)
{
    struct pollfd waits[] = {{.fd = PQsocket(connection->handle), .events = events},
                             {.fd = wakeup_descriptor(connection->cancel), .events = POLLIN},
                             {.fd = wakeup_descriptor(other), .events = POLLIN}};
    return poll(waits, COUNT_OF(waits), timeout_ms) > 0 && waits[0].revents;
}

static void keep_warning(void *argument, const PGresult *notice)
{
    Connection *connection = argument;
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    if (message && !string_list_has(&connection->warnings, message))
        string_list_add(&connection->warnings, xstrdup(message));
}

static bool is_conninfo(const char *database)
{
    return database && (strchr(database, '=') || strstr(database, "://"));
}

/* With a bare / or @ in a URI's password, libpq takes the rest for a host, a port or a database,
 * and its errors would quote that. */
static bool is_well_formed(const char *conninfo)
{
    PQconninfoOption *parsed = PQconninfoParse(conninfo, NULL);
    bool parses = parsed != NULL;
    PQconninfoFree(parsed);
    Slice rest = slice_of(conninfo);
    if (!slice_skip(&rest, "postgres://") && !slice_skip(&rest, "postgresql://"))
        return parses;
    Slice address = slice_split(&rest, '?');
    Slice after_user = slice_from(address, strcspn(address.data, "/@") + 1);
    return parses && slice_find(after_user, slice_of("@")) == SIZE_MAX;
}

/* A copy of an option's value, or NULL. Frees the list. */
static char *take_option(PQconninfoOption *list, const char *keyword)
{
    char *value = NULL;
    for (const PQconninfoOption *option = list; option && option->keyword && !value; option++)
        if (strcmp(option->keyword, keyword) == 0 && option->val && *option->val)
            value = xstrdup(option->val);
    PQconninfoFree(list);
    return value;
}

bool connection_options_name_database(const ConnectionOptions *options)
{
    if (!is_conninfo(options->database))
        return options->database;
    char *name = take_option(PQconninfoParse(options->database, NULL), "dbname");
    bool named = name != NULL;
    free(name);
    return named;
}

static PGconn *start_connecting(const ConnectionOptions *options, const Site *site,
                                ConnectionRole role)
{
    /* As in psql, a conninfo string overrides the flags before it. What follows overrides both. */
    const char *const keywords[] = {"host",
                                    "port",
                                    "user",
                                    "password",
                                    "dbname",
                                    "dbname",
                                    "host",
                                    "port",
                                    "replication",
                                    "client_encoding",
                                    "fallback_application_name",
                                    NULL};
    const char *const values[] = {options->host,
                                  options->port,
                                  options->user,
                                  options->password,
                                  options->database,
                                  site->database,
                                  site->host,
                                  site->port,
                                  role == ROLE_REPLICATION ? "database" : "false",
                                  role == ROLE_CATALOG ? "UTF8" : "SQL_ASCII",
                                  "cdcscope",
                                  NULL};
    PGconn *handle = PQconnectStartParams(keywords, values, options->database != NULL);
    if (!handle)
        out_of_memory();
    return handle;
}

static bool finish_connecting(Connection *connection, Error *error)
{
    PGconn *handle = connection->handle;
    char *chosen = take_option(PQconninfo(handle), "connect_timeout");
    uint64_t seconds = 0;
    if (!slice_to_number(slice_of(chosen), &seconds) || !seconds || seconds > 86400)
        seconds = CONNECT_TIMEOUT_S;
    free(chosen);
    int64_t deadline = clock_ms() + (int64_t)seconds * 1000;

    /* Only the verbose text of a failure to connect has its SQLSTATE. */
    PQsetErrorVerbosity(handle, PQERRORS_VERBOSE);
    PostgresPollingStatusType state =
        PQstatus(handle) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (state != PGRES_POLLING_OK && state != PGRES_POLLING_FAILED) {
        if (wakeup_is_raised(connection->cancel))
            return cancelled(error);
        int64_t left = deadline - clock_ms();
        if (left <= 0) {
            error_set(error, ERROR_TRANSIENT,
                      "could not connect to server \"%s\", port %s: timeout expired",
                      PQhost(handle), PQport(handle));
            return false;
        }
        if (wait_for_socket(connection, state == PGRES_POLLING_READING ? POLLIN : POLLOUT, NULL,
                            (int)left))
            state = PQconnectPoll(handle);
    }
    if (state == PGRES_POLLING_FAILED)
        explain_connection_failure(handle, error);
    PQsetErrorVerbosity(handle, PQERRORS_DEFAULT);
    return state == PGRES_POLLING_OK;
}

static bool configure(Connection *connection, ConnectionRole role, Error *error)
{
    int version = PQserverVersion(connection->handle);
    if (version < OLDEST_SERVER)
        return FAIL(error, "cannot work with PostgreSQL %d: version 14 or later is needed",
                    version / 10000);
    /* Checking for UTF-8 would fail on the first odd byte of such a database. */
    bool unchecked =
        slice_is(slice_of(PQparameterStatus(connection->handle, "server_encoding")), "SQL_ASCII");
    if (!connection_run(connection, error, "%s%s%s%s", settings,
                        version >= 170000 ? "SET transaction_timeout = 0;" : "",
                        unchecked ? "SET client_encoding = SQL_ASCII;" : "",
                        role == ROLE_REPLICATION
                            ? "SET wal_sender_timeout = '5s'; SET lock_timeout = 0"
                            : "SET lock_timeout = '3s'"))
        return false;
    /* Some platforms refuse this setting, which stops the server's work after a kill -9. */
    connection->needs_cancel =
        role != ROLE_CATALOG &&
        !connection_run(connection, error, "SET client_connection_check_interval = 250");
    if (connection->needs_cancel && error->kind != ERROR_FAILED)
        return false;
    error_clear(error);
    connection->timeout_ms = role == ROLE_CATALOG ? ANSWER_TIMEOUT_MS : 0;
    return true;
}

Connection *connection_open(const ConnectionOptions *options, const Site *site, ConnectionRole role,
                            Wakeup *cancel, Error *error)
{
    if (is_conninfo(options->database) && !is_well_formed(options->database)) {
        error_set(error, ERROR_USAGE, "invalid connection string");
        error_detail(error, "It is not repeated here, because it may hold a password.");
        error_hint(error, "Write \"host=HOST dbname=NAME\" or \"postgresql://USER@HOST/NAME\". In "
                          "a URI's password, write @ as %%40 and / as %%2F.");
        return NULL;
    }
    Connection *connection = xcalloc(1, sizeof *connection);
    *connection = (Connection){.handle = start_connecting(options, site, role),
                               .cancel = cancel,
                               .timeout_ms = ANSWER_TIMEOUT_MS};
    PQsetNoticeReceiver(connection->handle, keep_warning, connection);
    if (finish_connecting(connection, error) && configure(connection, role, error))
        return connection;
    connection_close(connection);
    return NULL;
}

Connection *connection_open_any(const ConnectionOptions *options, Wakeup *cancel, Error *error)
{
    char *const fallbacks[] = {"postgres", "template1"};
    Connection *connection = connection_open(options, &(Site){0}, ROLE_CATALOG, cancel, error);
    for (size_t i = 0;
         i < COUNT_OF(fallbacks) && !connection && !connection_options_name_database(options);
         i++) {
        if (!error_has_code(error, "3D000") && !error_has_code(error, "42501") &&
            !error_has_code(error, "28000"))
            break;
        connection = connection_open(options, &(Site){.database = fallbacks[i]}, ROLE_CATALOG,
                                     cancel, error);
    }
    return connection;
}

void connection_close(Connection *connection)
{
    if (!connection)
        return;
    /* PQcancel() blocks on a dead network, so it is kept for the servers that cannot notice a
     * closed socket by themselves. */
    if (connection->needs_cancel && PQtransactionStatus(connection->handle) == PQTRANS_ACTIVE) {
        Label ignored;
        PGcancel *request = PQgetCancel(connection->handle);
        PQcancel(request, ignored.text, sizeof ignored.text);
        PQfreeCancel(request);
    }
    PQfinish(connection->handle);
    string_list_free(&connection->warnings);
    free(connection);
}

void site_settle(Site *site, const Connection *connection)
{
    char *hosts = take_option(PQconninfo(connection->handle), "host");
    replace_string(&site->database, xstrdup(PQdb(connection->handle)));
    if (hosts && strchr(hosts, ',')) {
        replace_string(&site->host, xstrdup(PQhost(connection->handle)));
        replace_string(&site->port, xstrdup(PQport(connection->handle)));
    }
    free(hosts);
}

void site_free(Site *site)
{
    free(site->database);
    free(site->host);
    free(site->port);
}

bool connection_fail(Connection *connection, const PGresult *result, Error *error)
{
    explain_server_error(connection->handle, result, error);
    return false;
}

bool connection_send(Connection *connection, const char *sql, Error *error)
{
    return PQsendQuery(connection->handle, sql) || connection_fail(connection, NULL, error);
}

bool connection_wait(Connection *connection, Wakeup *other, int timeout_ms, Error *error)
{
    bool readable = wait_for_socket(connection, POLLIN, other, timeout_ms);
    if (wakeup_is_raised(connection->cancel))
        return cancelled(error);
    return (PQstatus(connection->handle) == CONNECTION_OK &&
            (!readable || PQconsumeInput(connection->handle))) ||
           connection_fail(connection, NULL, error);
}

static bool wait_until_ready(Connection *connection, Error *error)
{
    /* Counted in steps, so that time spent suspended is not held against the server. */
    enum {
        STEP_MS = 500
    };
    for (int64_t waited = 0; PQisBusy(connection->handle);) {
        int64_t start = clock_ms();
        if (connection->timeout_ms && waited >= connection->timeout_ms) {
            error_set(error, ERROR_TRANSIENT, "the server did not answer within %d s",
                      connection->timeout_ms / 1000);
            return false;
        }
        if (!connection_wait(connection, NULL, STEP_MS, error))
            return false;
        int64_t step = clock_ms() - start;
        waited += MIN(step, (int64_t)STEP_MS);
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
