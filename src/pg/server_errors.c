#include "pg/server_errors.h"

#include "base/sql_text.h"

/* The server's wording changes between versions and languages, so fixes go by SQLSTATE. */
static void add_fix(PGconn *handle, Error *error)
{
    static const char *const fixes[][2] = {
        {"28P01", "Check the user name and the password. Give the password with -W, PGPASSWORD or "
                  "~/.pgpass."},
        {"28000",
         "Check the user name (-U), and that pg_hba.conf lets it connect to this database."},
        {"3D000",
         "Name a database with -d; \"cdcscope slots\" shows which one each slot belongs to."},
        {"53300", "cdcscope needs one connection and one walsender. Close one, or raise "
                  "max_wal_senders or max_connections and restart the server. " DIRECT_HINT},
        {"53400",
         "cdcscope reads a temporary copy of the slot, which needs one free slot. Drop an unused "
         "one (see \"cdcscope slots\"), or raise max_replication_slots and restart the "
         "server. " DIRECT_HINT},
    };
    for (size_t i = 0; i < COUNT_OF(fixes); i++)
        if (error_has_code(error, fixes[i][0]))
            error_hint(error, "%s", fixes[i][1]);
    if (error_has_code(error, "42501") && PQstatus(handle) == CONNECTION_BAD) {
        char *role = sql_name(PQuser(handle));
        error_hint(error,
                   "The role needs CONNECT on the database, and to read a slot: ALTER ROLE %s "
                   "REPLICATION;",
                   role);
        free(role);
    }
}

static ErrorKind kind_of(const char *code)
{
    static const char *const lasting_a_while[] = {"08", "53300", "53400", "57", "25P03", "40001"};
    for (size_t i = 0; i < COUNT_OF(lasting_a_while); i++)
        if (!code || slice_starts(slice_of(code), lasting_a_while[i]))
            return ERROR_TRANSIENT;
    return ERROR_FAILED;
}

static Slice first_line(const char *text)
{
    Slice rest = slice_of(text);
    return slice_trim(slice_split(&rest, '\n'));
}

/* Finds "FATAL:  28P01: ", whatever the language of the first word. */
static const char *find_code(const char *message)
{
    for (const char *at = message; (at = strstr(at, ":  ")); at++)
        if (strspn(at + 3, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 && at[8] == ':' &&
            at[9] == ' ')
            return at + 3;
    return NULL;
}

void explain_pooler(Error *error)
{
    error_set(error, ERROR_FAILED, "could not open a replication connection through a pooler");
    error_detail(error, "What answers at this address does not pass the request for one on.");
    error_hint(error, "Connect directly to the PostgreSQL server, with its own host and port.");
}

void explain_connection_failure(PGconn *handle, Error *error)
{
    const char *message = PQerrorMessage(handle);
    const char *code = find_code(message);
    /* PostgreSQL knows every parameter that we send, so this is no answer of its own. */
    if (code && slice_starts(slice_of(code), "08P01") && strstr(code, "replication")) {
        explain_pooler(error);
    } else if (code) {
        char *state = slice_dup((Slice){code, 5});
        error_set(error, kind_of(state), "could not connect: %.*s",
                  SLICE_ARGS(first_line(code + strlen("28P01: "))));
        error->code = state;
        add_fix(handle, error);
    } else if (PQconnectionNeedsPassword(handle)) {
        error_set(error, ERROR_NEEDS_PASSWORD,
                  "could not connect: the server wants a password for user \"%s\"", PQuser(handle));
        error_hint(error, "Give it with -W, PGPASSWORD or ~/.pgpass.");
    } else {
        error_set(error, ERROR_TRANSIENT, "could not connect: %.*s",
                  SLICE_ARGS(first_line(message)));
        error_hint(error, "Check that the server is running, and the host (-h) and port (-p). "
                          "\"cdcscope demo\" needs no server.");
    }
}

void explain_server_error(PGconn *handle, const PGresult *result, Error *error)
{
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!code) {
        Slice cause = first_line(PQerrorMessage(handle));
        error_set(error, ERROR_TRANSIENT, "lost the connection to the server%s%.*s",
                  cause.length ? ": " : "", SLICE_ARGS(cause));
        return;
    }
    error_set(error, kind_of(code), "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    error->code = xstrdup(code);
    error->detail = xstrdup(PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL));
    error->hint = xstrdup(PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
    add_fix(handle, error);
}
