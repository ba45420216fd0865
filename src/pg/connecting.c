/* Opens a connection as psql would, but without blocking, and sets it up for its role. */
#include "pg/connection.h"

#include "base/timestamp.h"
#include "pg/server_errors.h"
#include "pg/server_list.h"

#include <poll.h>

enum {
    OLDEST_SERVER = 140000,
    CONNECT_TIMEOUT_S = 10,
    ANSWER_TIMEOUT_MS = 10000
};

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

bool connection_options_name_database(const ConnectionOptions *options)
{
    if (!is_conninfo(options->database))
        return options->database;
    char *name = conninfo_take(PQconninfoParse(options->database, NULL), "dbname");
    bool named = name != NULL;
    free(name);
    return named;
}

/* Poolers refuse the parameter, so it is sent only to override what the user wrote. */
static const char *replication_parameter(const ConnectionOptions *options, ConnectionRole role)
{
    if (role == ROLE_REPLICATION)
        return "database";
    if (!is_conninfo(options->database))
        return NULL;
    char *written = conninfo_take(PQconninfoParse(options->database, NULL), "replication");
    bool overrides = written != NULL;
    free(written);
    return overrides ? "false" : NULL;
}

static PGconn *start_connecting(const ConnectionOptions *options, const ResolvedTarget *target,
                                ConnectionRole role, const char *encoding)
{
    /* As in psql, a conninfo string overrides the flags before it. What follows overrides both. */
    const char *const parameters[][2] = {
        {"host", options->host},       {"port", options->port},
        {"user", options->user},       {"password", options->password},
        {"dbname", options->database}, {"dbname", target->database},
        {"host", target->host},        {"hostaddr", target->address},
        {"port", target->port},        {"replication", replication_parameter(options, role)},
        {"client_encoding", encoding},
    };
    const char *keywords[COUNT_OF(parameters) + 1] = {0};
    const char *values[COUNT_OF(parameters) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        keywords[i] = parameters[i][0];
        values[i] = parameters[i][1];
    }
    PGconn *handle = PQconnectStartParams(keywords, values, options->database != NULL);
    if (!handle)
        out_of_memory();
    return handle;
}

static int64_t connect_deadline(PGconn *handle)
{
    char *chosen = conninfo_take(PQconninfo(handle), "connect_timeout");
    uint64_t seconds = 0;
    if (!slice_to_number(slice_of(chosen), &seconds) || !seconds || seconds > 86400)
        seconds = CONNECT_TIMEOUT_S;
    free(chosen);
    return clock_ms() + (int64_t)seconds * 1000;
}

typedef enum Attempt {
    ATTEMPT_CONNECTED,
    ATTEMPT_FAILED,
    ATTEMPT_TIMED_OUT
} Attempt;

static Attempt finish_connecting(Connection *connection, Error *error)
{
    PGconn *handle = connection->handle;
    int64_t deadline = connect_deadline(handle);
    /* Only the verbose text of a failure to connect has its SQLSTATE. */
    PQsetErrorVerbosity(handle, PQERRORS_VERBOSE);
    PostgresPollingStatusType state =
        PQstatus(handle) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (state != PGRES_POLLING_OK && state != PGRES_POLLING_FAILED) {
        if (wakeup_is_raised(connection->cancel)) {
            error_cancelled(error);
            return ATTEMPT_FAILED;
        }
        int64_t left = deadline - clock_ms();
        if (left <= 0) {
            error_set(error, ERROR_TRANSIENT,
                      "could not connect to server \"%s\", port %s: timeout expired",
                      PQhost(handle), PQport(handle));
            return ATTEMPT_TIMED_OUT;
        }
        if (connection_poll(connection, state == PGRES_POLLING_READING ? POLLIN : POLLOUT, NULL,
                            (int)left))
            state = PQconnectPoll(handle);
    }
    if (state == PGRES_POLLING_FAILED)
        explain_connection_failure(handle, error);
    PQsetErrorVerbosity(handle, PQERRORS_DEFAULT);
    return state == PGRES_POLLING_OK ? ATTEMPT_CONNECTED : ATTEMPT_FAILED;
}

/* libpq moves on from a server that does not answer only when it may block. */
static bool reach_server(Connection *connection, const ConnectionOptions *options,
                         const ResolvedTarget *target, ConnectionRole role, const char *encoding,
                         Error *error)
{
    ResolvedTarget remaining = {xstrdup(target->database), xstrdup(target->host),
                                xstrdup(target->address), xstrdup(target->port)};
    Attempt attempt;
    for (;;) {
        PQfinish(connection->handle);
        connection->handle = start_connecting(options, &remaining, role, encoding);
        PQsetNoticeReceiver(connection->handle, keep_warning, connection);
        attempt = finish_connecting(connection, error);
        if (attempt != ATTEMPT_TIMED_OUT || !server_list_skip(connection->handle, &remaining))
            break;
        connection->skipped_server = true;
        error_clear(error);
    }
    target_free(&remaining);
    return attempt == ATTEMPT_CONNECTED;
}

/* These fix the text of values, and keep the server from ending a quiet connection. */
static char *spell_settings(const Connection *connection, ConnectionRole role, const char *command)
{
    static const char *const settings[] = {
        "DateStyle = ISO",
        "IntervalStyle = postgres",
        "TimeZone = UTC",
        "bytea_output = hex",
        "extra_float_digits = 3",
        "quote_all_identifiers = off",
        "search_path = pg_catalog",
        "statement_timeout = 0",
        "client_min_messages = warning",
        "row_security = off",
        "jit = off",
    };
    Buffer sql = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        buffer_printf(&sql, "%s %s; ", command, settings[i]);
    /* A pooler would leave the name behind too, were it a parameter of the connection. */
    if (!slice_of(PQparameterStatus(connection->handle, "application_name")).length)
        buffer_printf(&sql, "%s application_name = cdcscope; ", command);
    if (PQserverVersion(connection->handle) >= 170000)
        buffer_printf(&sql, "%s transaction_timeout = 0; ", command);
    buffer_printf(&sql, "%s lock_timeout = %s; ", command, role == ROLE_REPLICATION ? "0" : "'3s'");
    return buffer_take(&sql);
}

/* A pooler may be set to ignore the request for a walsender, and hand out a shared connection. */
static bool check_walsender(Connection *connection, Error *error)
{
    if (connection_run(connection, error, "IDENTIFY_SYSTEM"))
        return true;
    if (error_has_code(error, "42601"))
        explain_pooler(error);
    return false;
}

/* Some platforms refuse this setting, which stops the server's work after a kill -9. */
static bool have_socket_checked(Connection *connection, Error *error)
{
    connection->needs_cancel =
        !connection_try_setting(connection, "client_connection_check_interval = 250", error);
    return !error->message;
}

static bool configure_session(Connection *connection, ConnectionRole role, Error *error)
{
    if (role == ROLE_REPLICATION && !check_walsender(connection, error))
        return false;
    char *settings = spell_settings(connection, role, "SET");
    /* The timeouts end a client that has stopped, also while the server is writing to it. */
    bool configured = connection_run(
        connection, error,
        "%sSET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 0; %s", settings,
        role == ROLE_REPLICATION ? "SET wal_sender_timeout = '5s'; SET tcp_user_timeout = '30s'"
                                 : "RESET search_path");
    free(settings);
    return configured && have_socket_checked(connection, error);
}

static bool configure(Connection *connection, ConnectionRole role, Error *error)
{
    int version = PQserverVersion(connection->handle);
    if (version < OLDEST_SERVER)
        return FAIL(error, "cannot work with PostgreSQL %d: version 14 or later is needed",
                    version / 10000);
    if (role == ROLE_REPLICATION || role == ROLE_PROMPT)
        return configure_session(connection, role, error);
    connection->preamble = spell_settings(connection, role, "SET LOCAL");
    /* A pooler announces a process ID of its own. Without one, the session ends with us. */
    return have_socket_checked(connection, error) &&
           connection_run(connection, error,
                          "SELECT set_config('idle_session_timeout', '0', false), "
                          "set_config('application_name', "
                          "current_setting('application_name'), false) WHERE pg_backend_pid() = %d",
                          PQbackendPID(connection->handle));
}

static bool stores_unchecked_bytes(const Connection *connection)
{
    return slice_is(slice_of(PQparameterStatus(connection->handle, "server_encoding")),
                    "SQL_ASCII");
}

Connection *connection_open(const ConnectionOptions *options, const ResolvedTarget *target,
                            ConnectionRole role, Wakeup *cancel, Error *error)
{
    if (is_conninfo(options->database) && !is_well_formed(options->database)) {
        error_set(error, ERROR_USAGE, "invalid connection string");
        error_detail(error, "It is not repeated here, because it may hold a password.");
        error_hint(error, "Write \"host=HOST dbname=NAME\" or \"postgresql://USER@HOST/NAME\". In "
                          "a URI's password, write @ as %%40 and / as %%2F.");
        return NULL;
    }
    error_clear(error);
    Connection *connection = xcalloc(1, sizeof *connection);
    *connection = (Connection){.cancel = cancel, .timeout_ms = ANSWER_TIMEOUT_MS};
    bool is_raw = role == ROLE_RAW || role == ROLE_REPLICATION;
    bool connected =
        reach_server(connection, options, target, role, is_raw ? "SQL_ASCII" : "UTF8", error);
    /* Checking for UTF-8 would fail on the first odd byte of such a database. */
    if (connected && !is_raw && stores_unchecked_bytes(connection))
        connected = reach_server(connection, options, target, role, "SQL_ASCII", error);
    if (!connected || !configure(connection, role, error)) {
        connection_close(connection);
        return NULL;
    }
    connection->timeout_ms = is_raw ? 0 : ANSWER_TIMEOUT_MS;
    return connection;
}

Connection *connection_open_any(const ConnectionOptions *options, Wakeup *cancel, Error *error)
{
    char *const fallbacks[] = {"postgres", "template1"};
    Connection *connection =
        connection_open(options, &(ResolvedTarget){0}, ROLE_CATALOG, cancel, error);
    for (size_t i = 0;
         i < COUNT_OF(fallbacks) && !connection && !connection_options_name_database(options);
         i++) {
        if (!error_has_code(error, "3D000") && !error_has_code(error, "42501") &&
            !error_has_code(error, "28000"))
            break;
        connection = connection_open(options, &(ResolvedTarget){.database = fallbacks[i]},
                                     ROLE_CATALOG, cancel, error);
    }
    return connection;
}

void target_resolve(ResolvedTarget *target, const Connection *connection)
{
    PGconn *handle = connection->handle;
    replace_string(&target->database, xstrdup(PQdb(handle)));
    if (!connection->skipped_server && server_list_count(handle) == 1)
        return;
    replace_string(&target->host, xstrdup(PQhost(handle)));
    replace_string(&target->port, xstrdup(PQport(handle)));
    /* A name that libpq looks up is left to it, as it may lead elsewhere after a failover. */
    char *addresses = conninfo_take(PQconninfo(handle), "hostaddr");
    replace_string(&target->address, addresses ? xstrdup(PQhostaddr(handle)) : NULL);
    free(addresses);
}

void target_free(ResolvedTarget *target)
{
    free(target->database);
    free(target->host);
    free(target->address);
    free(target->port);
}
