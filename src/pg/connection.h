/* A libpq connection whose every wait can be cancelled. Queries use the simple protocol, the only
 * one that a walsender speaks, so values go in through sql_text.h. */
#ifndef CDCSCOPE_PG_CONNECTION_H
#define CDCSCOPE_PG_CONNECTION_H

#include "base/error.h"
#include "base/wakeup.h"
#include "model/position.h"
#include "pg/options.h"

#include <libpq-fe.h>

/* Called every half second while an answer is awaited. */
typedef struct WaitHook {
    void (*call)(void *argument);
    void *argument;
} WaitHook;

typedef struct Connection {
    PGconn *handle;
    Wakeup *cancel;
    int timeout_ms;      /* for an answer; 0 waits for ever */
    bool needs_cancel;   /* the server would work on after the socket closed */
    StringList warnings; /* from the server, for the owner to take */
    /* Starts each transaction. A pooler would hand settings of the session on to other clients. */
    char *preamble;
    WaitHook on_wait;
    bool skipped_server; /* one that did not answer comes before this one */
} Connection;

typedef enum ConnectionRole {
    ROLE_CATALOG,     /* text in UTF-8 */
    ROLE_RAW,         /* text as the database stores it */
    ROLE_REPLICATION, /* likewise, on a walsender */
    ROLE_PROMPT,      /* for SQL that a user types, on a server of our own */
} ConnectionRole;

/* What the options left open, once known. Each string may be NULL. */
typedef struct ResolvedTarget {
    char *database;
    char *host;
    char *address;
    char *port;
} ResolvedTarget;

Connection *connection_open(const ConnectionOptions *options, const ResolvedTarget *target,
                            ConnectionRole role, Wakeup *cancel, Error *error);
/* To the database that the options name; if they name none, to any that lets the user in. */
Connection *connection_open_any(const ConnectionOptions *options, Wakeup *cancel, Error *error);
bool connection_options_name_database(const ConnectionOptions *options);
/* Asks the server to stop the running statement, whose result is still to be read. It can block. */
bool connection_request_cancel(Connection *connection);
/* Cancels what the server is still doing for it. Accepts NULL. */
void connection_close(Connection *connection);
/* Makes further connections go to the same server and database. */
void target_resolve(ResolvedTarget *target, const Connection *connection);
void target_free(ResolvedTarget *target);

/* The result of the last statement, for the caller to PQclear(). */
PGresult *connection_query(Connection *connection, Error *error, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool connection_run(Connection *connection, Error *error, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Gives every later query a setting, as in "name = value". A refusal is false with no error. */
bool connection_try_setting(Connection *connection, const char *setting, Error *error);
/* Adds the first column of each row. */
bool connection_list(Connection *connection, StringList *list, Error *error, const char *sql);

bool connection_send(Connection *connection, const char *sql, Error *error);
/* Whether the socket got ready before a wakeup was raised or the time was up. */
bool connection_poll(Connection *connection, short events, Wakeup *other, int timeout_ms);
/* Waits until something arrives, `other` is raised or the time is up, and takes in what came. */
bool connection_wait(Connection *connection, Wakeup *other, int timeout_ms, Error *error);
/* The same, for as long as an answer may take. */
bool connection_await_input(Connection *connection, Error *error);
/* Waits for the result of what was sent. A COPY that has begun counts as one. */
PGresult *connection_result(Connection *connection, Error *error);
/* Always false. `result` may be NULL. */
bool connection_fail(Connection *connection, const PGresult *result, Error *error);

/* The end of WAL that can be decoded, on a primary or a standby. */
#define SQL_WAL_END                                                                                \
    "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() " \
    "END"

/* NULL for an SQL NULL. */
const char *cell_text(const PGresult *result, int row, int column);
/* An LSN or a number; 0 for NULL. */
uint64_t cell_number(const PGresult *result, int row, int column);
bool cell_is_true(const PGresult *result, int row, int column);

#endif
