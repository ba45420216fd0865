#include "learn/session.h"

#include "admin/track.h"
#include "base/timestamp.h"
#include "sqlite/database.h"

/* The triggers learn a transaction's bounds from a row that exists only inside it. */
#define MARK "INSERT INTO cdcscope_transaction DEFAULT VALUES;"
#define UNMARK "DELETE FROM cdcscope_transaction;"

/* What a statement does, as SQLite reports while preparing it. */
typedef struct Effects {
    bool writes_rows;
    bool commits;
    bool defines;
} Effects;

typedef struct SqliteSession {
    Session session;
    sqlite3 *database;
    Effects prepared;
    bool is_marked;
    bool needs_triggers;
    int64_t deadline;
} SqliteSession;

static int note_effect(void *argument, int action, const char *subject, const char *detail,
                       const char *schema, const char *trigger)
{
    Effects *effects = argument;
    if (action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE)
        effects->writes_rows |= !slice_starts(slice_of(subject), "sqlite_");
    effects->commits |= action == SQLITE_TRANSACTION && strcmp(subject, "COMMIT") == 0;
    effects->defines |= action == SQLITE_CREATE_TABLE || action == SQLITE_ALTER_TABLE;
    return SQLITE_OK;
}

static int must_stop(void *argument)
{
    SqliteSession *self = argument;
    return wakeup_is_raised(self->session.cancel) || clock_ms() > self->deadline;
}

static bool fail(SqliteSession *self, Error *error)
{
    return sqlite3_errcode(self->database) == SQLITE_INTERRUPT
               ? FAIL(error, "the statement was stopped after %s",
                      label_duration(SESSION_TIME_LIMIT_MS / 1000).text)
               : FAIL(error, "%s", sqlite3_errmsg(self->database));
}

static bool take_rows(SqliteSession *self, sqlite3_stmt *statement, Rows *rows, Error *error)
{
    /* Only the first step notices that another connection has altered the table. */
    int status = sqlite3_step(statement);
    int columns = sqlite3_column_count(statement);
    for (int i = 0; i < columns; i++)
        string_list_add(&rows->columns, xstrdup(sqlite3_column_name(statement, i)));
    for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
        if (++rows->total > MAX_ROWS_KEPT)
            continue;
        rows->count++;
        for (int i = 0; i < columns; i++)
            string_list_add(&rows->cells, xstrdup((const char *)sqlite3_column_text(statement, i)));
    }
    if (!columns)
        rows->total = (uint64_t)sqlite3_changes64(self->database);
    return status == SQLITE_DONE || fail(self, error);
}

static bool in_transaction(const Session *session)
{
    return !sqlite3_get_autocommit(((const SqliteSession *)session)->database);
}

static bool run_statement(SqliteSession *self, sqlite3_stmt *statement, Rows *rows, Error *error)
{
    sqlite3 *database = self->database;
    Effects effects = self->prepared;
    bool marks = self->session.is_tracked && effects.writes_rows && !self->is_marked;
    bool wraps = marks && !in_transaction(&self->session);
    bool sound = (!wraps || database_run(database, error, "BEGIN IMMEDIATE")) &&
                 (!marks || database_run(database, error, MARK)) &&
                 (!(effects.commits && self->is_marked) || database_run(database, error, UNMARK)) &&
                 take_rows(self, statement, rows, error) &&
                 (!wraps || database_run(database, error, UNMARK "COMMIT"));
    sqlite3_finalize(statement);
    if (!sound && wraps)
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    bool has_ended = !in_transaction(&self->session);
    /* RELEASE can commit too. */
    if (has_ended && self->is_marked && !effects.commits)
        sqlite3_exec(database, UNMARK, NULL, NULL, NULL);
    self->is_marked = (self->is_marked || marks) && !has_ended;
    self->needs_triggers |= sound && effects.defines && self->session.is_tracked;
    rows->counts_changes = effects.writes_rows;
    return sound;
}

static bool renew_triggers(SqliteSession *self, Error *error)
{
    if (!self->needs_triggers || in_transaction(&self->session))
        return true;
    self->needs_triggers = false;
    Report ignored = {0};
    bool renewed = track_install(sqlite3_db_filename(self->database, "main"), &(StringList){0},
                                 true, &ignored, error);
    report_free(&ignored);
    return renewed;
}

static bool run(Session *session, const char *sql, Rows *rows, Error *error)
{
    SqliteSession *self = (SqliteSession *)session;
    self->deadline = clock_ms() + SESSION_TIME_LIMIT_MS;
    while (*sql) {
        sqlite3_stmt *statement = NULL;
        self->prepared = (Effects){0};
        if (sqlite3_prepare_v2(self->database, sql, -1, &statement, &sql) != SQLITE_OK)
            return fail(self, error);
        if (!statement)
            continue;
        rows_free(rows);
        if (!run_statement(self, statement, rows, error) || !renew_triggers(self, error))
            return false;
    }
    return true;
}

static void close_session(Session *session)
{
    sqlite3_close(((SqliteSession *)session)->database);
    free(session);
}

Session *session_open_sqlite(const char *path, Error *error)
{
    enum {
        STEPS_BETWEEN_LOOKS = 10000
    };
    sqlite3 *database = database_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (!database ||
        !database_run(database, error, "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")) {
        sqlite3_close(database);
        return NULL;
    }
    SqliteSession *self = xcalloc(1, sizeof *self);
    *self = (SqliteSession){{run, in_transaction, close_session}, database};
    sqlite3_set_authorizer(database, note_effect, &self->prepared);
    sqlite3_progress_handler(database, STEPS_BETWEEN_LOOKS, must_stop, self);
    return &self->session;
}
