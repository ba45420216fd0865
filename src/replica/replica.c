/* The replica's file, its transactions and its bookkeeping. */
#include "replica/replica_private.h"

#include "base/private_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FORMAT_VERSION = 1
};

static const char bookkeeping[] =
    "CREATE TABLE IF NOT EXISTS cdcscope_replica (format INTEGER NOT NULL, source TEXT NOT NULL,"
    " filter TEXT NOT NULL, position TEXT NOT NULL, from_snapshot INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS cdcscope_replica_tables (name TEXT PRIMARY KEY COLLATE NOCASE,"
    " source_schema TEXT NOT NULL, source_table TEXT NOT NULL, oid INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS cdcscope_replica_types (table_name TEXT, column_name TEXT,"
    " type TEXT NOT NULL, PRIMARY KEY (table_name, column_name));"
    "CREATE TABLE IF NOT EXISTS cdcscope_replica_checks (name TEXT PRIMARY KEY COLLATE NOCASE,"
    " joins_at INTEGER, definition BLOB, is_complete INTEGER, lacks_rows INTEGER, doubt TEXT,"
    " doubt_xid INTEGER);"
    "CREATE TABLE IF NOT EXISTS cdcscope_replica_checked (schema_version INTEGER);"
    "CREATE TABLE IF NOT EXISTS cdcscope_replica_fingerprint (position INTEGER, fingerprint TEXT)";

static const char *path_of(const Replica *replica)
{
    return sqlite3_db_filename(replica->database, "main");
}

static void state_free(ReplicaState *state)
{
    free(state->source);
    free(state->filter);
}

static bool check_format(Replica *replica, Error *error)
{
    int64_t format = FORMAT_VERSION;
    if (!database_number(replica->database, &format, error, "SELECT format FROM cdcscope_replica"))
        return false;
    if (format == FORMAT_VERSION)
        return true;
    error_set(error, ERROR_FAILED,
              "replica \"%s\" has format %lld, and this cdcscope knows format %d", path_of(replica),
              (long long)format, FORMAT_VERSION);
    error_hint(error, "Use the cdcscope that wrote it, or start a new replica.");
    return false;
}

static bool read_state(Replica *replica, ReplicaState *state, Error *error)
{
    int64_t is_empty = true;
    int64_t is_replica = false;
    bool listed = database_number(replica->database, &is_empty, error,
                                  "SELECT 0 FROM sqlite_schema LIMIT 1") &&
                  database_number(replica->database, &is_replica, error,
                                  "SELECT count(*) FROM pragma_table_info('cdcscope_replica')");
    if (!listed || is_empty)
        return listed;
    if (!is_replica) {
        error_set(error, ERROR_FAILED, "file \"%s\" holds other data, and is not a replica",
                  path_of(replica));
        error_hint(error, "Give --target the name of a new file.");
        return false;
    }
    if (!check_format(replica, error))
        return false;
    sqlite3_stmt *row =
        database_prepare(replica->database, error,
                         "SELECT source, filter, position, from_snapshot FROM cdcscope_replica");
    bool valid =
        sqlite3_step(row) == SQLITE_ROW && position_parse(database_text(row, 2), &state->position);
    if (valid) {
        state->source = slice_dup(database_text(row, 0));
        state->filter = slice_dup(database_text(row, 1));
        state->from_snapshot = sqlite3_column_int(row, 3);
    }
    return database_finish(row, error) &&
           (valid || FAIL(error, "replica \"%s\" has no valid position in cdcscope_replica",
                          path_of(replica)));
}

/* SQLite gives the files beside a database its mode. */
static bool create_if_missing(const char *path, Error *error)
{
    struct stat file;
    if (stat(path, &file) == 0) {
        bool is_unused = S_ISREG(file.st_mode) && file.st_size == 0;
        return !is_unused || chmod(path, S_IRUSR | S_IWUSR) == 0 ||
               FAIL(error, "could not make file \"%s\" private: %s", path, strerror(errno));
    }
    int descriptor = private_file_create(path, error);
    return descriptor >= 0 && close(descriptor) == 0;
}

Replica *replica_open(const char *path, Source *source, Observer *observer, Error *error)
{
    if (!create_if_missing(path, error))
        return NULL;
    Replica *replica = xcalloc(1, sizeof *replica);
    *replica = (Replica){.source = source,
                         .observer = observer,
                         .database = database_open(path, SQLITE_OPEN_READWRITE, error)};
    /* The source may be told to forget a transaction as soon as its commit here returns. */
    if (replica->database && read_state(replica, &replica->state, error) &&
        database_run(replica->database, error,
                     "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"))
        return replica;
    replica_close(replica);
    return NULL;
}

void replica_close(Replica *replica)
{
    if (!replica)
        return;
    replica_forget_statements(replica);
    replica_forget_tables(replica);
    sqlite3_close(replica->database);
    state_free(&replica->state);
    free(replica);
}

const ReplicaState *replica_state(const Replica *replica)
{
    return &replica->state;
}

static bool start_writing(Replica *replica, Error *error)
{
    if (!sqlite3_get_autocommit(replica->database))
        return true;
    ReplicaState stored = {0};
    bool started = database_run(replica->database, error, "BEGIN IMMEDIATE") &&
                   read_state(replica, &stored, error);
    if (started &&
        (!stored.source != !replica->state.source || stored.position != replica->state.position))
        started = FAIL(error, "another apply is writing to replica \"%s\"", path_of(replica));
    started = started && database_run(replica->database, error, bookkeeping);
    if (!started)
        sqlite3_exec(replica->database, "ROLLBACK", NULL, NULL, NULL);
    state_free(&stored);
    return started;
}

bool replica_begin(Replica *replica, Error *error)
{
    return start_writing(replica, error) &&
           database_run(replica->database, error, "SAVEPOINT source_transaction");
}

bool replica_end(Replica *replica, bool keep, Error *error)
{
    if (keep)
        return database_run(replica->database, error, "RELEASE source_transaction");
    /* This fails where a full disk has rolled back the earlier transactions too. */
    return database_run(replica->database, error,
                        "ROLLBACK TO source_transaction; RELEASE source_transaction");
}

void replica_unlock(Replica *replica)
{
    if (!sqlite3_get_autocommit(replica->database))
        sqlite3_exec(replica->database, "COMMIT", NULL, NULL, NULL);
}

bool replica_commit(Replica *replica, const ReplicaState *state, Error *error)
{
    if (!start_writing(replica, error) ||
        !database_run(replica->database, error,
                      "DELETE FROM cdcscope_replica; INSERT INTO cdcscope_replica VALUES (%d, %Q, "
                      "%Q, %Q, %d); COMMIT",
                      FORMAT_VERSION, state->source, state->filter,
                      position_label(replica->source->info.positions, state->position).text,
                      state->from_snapshot))
        return false;
    state_free(&replica->state);
    replica->state = (ReplicaState){xstrdup(state->source), xstrdup(state->filter), state->position,
                                    state->from_snapshot};
    return true;
}
