#include "sqlite/database.h"

#include "base/buffer.h"
#include "base/wire.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_WAIT_MS = 5000
};

/* `name` is what SQLite is given, and `path` what the user is told. */
static sqlite3 *open_named(const char *name, const char *path, int flags, Error *error)
{
    sqlite3 *database = NULL;
    int status = sqlite3_open_v2(name, &database, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK) {
        int cause = sqlite3_system_errno(database);
        error_set(error, ERROR_FAILED, "could not open file \"%s\": %s", path,
                  cause ? strerror(cause) : sqlite3_errstr(status));
        sqlite3_close(database);
        return NULL;
    }
    sqlite3_busy_timeout(database, LOCK_WAIT_MS);
    /* Or a column that was dropped would be read as a string that spells its name. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return database;
}

sqlite3 *database_open(const char *path, int flags, Error *error)
{
    /* Some builds take "file:" for a URI, and every build takes ":memory:" for no file. */
    char *plain = xformat("%s%s", *path == '/' ? "" : "./", path);
    sqlite3 *database = open_named(plain, path, flags, error);
    free(plain);
    return database;
}

static bool has_side_file(sqlite3 *database, const char *ending)
{
    char *path = xformat("%s%s", sqlite3_db_filename(database, "main"), ending);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* The first to read makes the -wal and -shm files. SQLite gives those of root to the file's owner.
 */
static bool check_side_files(sqlite3 *database, const char *path, Error *error)
{
    struct stat file = {0};
    stat(path, &file);
    bool acts_as_owner = geteuid() == 0 || geteuid() == file.st_uid;
    if ((acts_as_owner && !sqlite3_db_readonly(database, "main")) ||
        (has_side_file(database, "-wal") && has_side_file(database, "-shm")))
        return true;
    error_set(error, ERROR_TRANSIENT,
              "cannot read file \"%s\" as this user while its application does not have it open",
              path);
    error_detail(error, "It is in WAL mode. Reading would leave -wal and -shm files that the "
                        "application cannot write to.");
    error_hint(error,
               "Run cdcscope as the file's owner, with the right to write it, or on a copy.");
    return false;
}

sqlite3 *database_open_to_look(const char *path, Error *error)
{
    sqlite3 *database = database_open(path, SQLITE_OPEN_READONLY, error);
    if (!database || !database_header(database).is_wal)
        return database;
    sqlite3_close(database);
    /* Only a connection that may write checkpoints and tidies up when it is the last to close. */
    database = database_open(path, SQLITE_OPEN_READWRITE, error);
    if (database && check_side_files(database, path, error) &&
        database_run(database, error, "PRAGMA query_only = ON"))
        return database;
    sqlite3_close(database);
    return NULL;
}

static sqlite3 *open_without_locks(const char *path, Error *error)
{
    Buffer uri = {0};
    buffer_add(&uri, *path == '/' ? "file://" : "file:./");
    for (const char *at = path; *at; at++)
        buffer_printf(&uri, *at == '/' ? "%c" : "%%%02X", (unsigned char)*at);
    buffer_add(&uri, "?immutable=1");
    sqlite3 *database =
        open_named(buffer_string(&uri), path, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, error);
    buffer_free(&uri);
    /* Or it is called corrupt while a writer has counted pages that it has yet to add. */
    if (database)
        sqlite3_db_config(database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    return database;
}

/* NULL if the WAL is empty or cannot be had, as from a writer in exclusive locking mode. */
static sqlite3 *open_through_wal(const char *path)
{
    enum {
        WAIT_MS = 100
    };
    char *wal_path = xformat("%s-wal", path);
    struct stat wal;
    Error ignored = {0};
    sqlite3 *database =
        stat(wal_path, &wal) == 0 && wal.st_size ? database_open_to_look(path, &ignored) : NULL;
    if (database)
        sqlite3_busy_timeout(database, WAIT_MS);
    if (database && !database_run(database, &ignored, "PRAGMA schema_version")) {
        sqlite3_close(database);
        database = NULL;
    }
    error_clear(&ignored);
    free(wal_path);
    return database;
}

sqlite3 *database_open_to_glance(const char *path, Error *error)
{
    sqlite3 *unlocked = open_without_locks(path, error);
    sqlite3 *through_wal =
        unlocked ? open_through_wal(sqlite3_db_filename(unlocked, "main")) : NULL;
    if (!through_wal)
        return unlocked;
    sqlite3_close(unlocked);
    return through_wal;
}

static int is_cancelled(void *cancel)
{
    return wakeup_is_raised(cancel);
}

sqlite3 *database_open_temporary(Wakeup *cancel, Error *error)
{
    enum {
        STEPS_BETWEEN_LOOKS = 10000
    };
    sqlite3 *database = NULL;
    if (sqlite3_open_v2("", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        out_of_memory();
    sqlite3_progress_handler(database, STEPS_BETWEEN_LOOKS, is_cancelled, cancel);
    if (database_run(database, error,
                     "PRAGMA page_size = 16384; PRAGMA temp_store = FILE; PRAGMA journal_mode = "
                     "OFF; PRAGMA cache_size = "
                     "-6000; BEGIN"))
        return database;
    sqlite3_close(database);
    return NULL;
}

bool database_fail(sqlite3 *database, Error *error)
{
    int status = sqlite3_extended_errcode(database);
    if (status == SQLITE_INTERRUPT)
        return error_cancelled(error);
    if (!slice_of(sqlite3_db_filename(database, "main")).length) {
        error_set(error, ERROR_FAILED, "could not use a temporary file: %s",
                  sqlite3_errmsg(database));
        error_hint(error, "Set TMPDIR to a directory that has room.");
        return false;
    }
    bool locked = (status & 0xff) == SQLITE_BUSY || status == SQLITE_READONLY_ROLLBACK;
    error_set(error, locked ? ERROR_TRANSIENT : ERROR_FAILED, "could not use file \"%s\": %s",
              sqlite3_db_filename(database, "main"),
              status == SQLITE_READONLY_ROLLBACK ? "a writer left a transaction unfinished"
                                                 : sqlite3_errmsg(database));
    if (locked)
        error_hint(
            error,
            status == SQLITE_READONLY_ROLLBACK
                ? "Any program that opens the file for writing rolls it back."
                : "Another program holds a lock on it. Try again when its transaction has ended.");
    return false;
}

bool database_run(sqlite3 *database, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int status = sqlite3_exec(database, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK || database_fail(database, error);
}

static sqlite3_stmt *prepare(sqlite3 *database, Error *error, const char *format, va_list arguments)
{
    char *sql = sqlite3_vmprintf(format, arguments);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        database_fail(database, error);
    sqlite3_free(sql);
    return statement;
}

sqlite3_stmt *database_prepare(sqlite3 *database, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *statement = prepare(database, error, format, arguments);
    va_end(arguments);
    return statement;
}

bool database_finish(sqlite3_stmt *statement, Error *error)
{
    sqlite3 *database = sqlite3_db_handle(statement);
    return statement &&
           (sqlite3_finalize(statement) == SQLITE_OK || database_fail(database, error));
}

bool database_number(sqlite3 *database, int64_t *number, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *statement = prepare(database, error, format, arguments);
    va_end(arguments);
    if (sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_type(statement, 0) != SQLITE_NULL)
        *number = sqlite3_column_int64(statement, 0);
    return database_finish(statement, error);
}

bool database_list(sqlite3 *database, StringList *list, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *statement = prepare(database, error, format, arguments);
    va_end(arguments);
    while (sqlite3_step(statement) == SQLITE_ROW)
        string_list_add(list, slice_dup(database_text(statement, 0)));
    return database_finish(statement, error);
}

bool database_step(sqlite3_stmt *statement, Error *error)
{
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK ||
           database_fail(sqlite3_db_handle(statement), error);
}

Slice database_text(sqlite3_stmt *statement, int column)
{
    /* One look-up, not two. The value needs no protection, as no connection has a mutex. */
    sqlite3_value *value = sqlite3_column_value(statement, column);
    const char *text = (const char *)sqlite3_value_text(value);
    return text ? (Slice){text, (size_t)sqlite3_value_bytes(value)} : slice_of("");
}

Slice database_blob(sqlite3_stmt *statement, int column)
{
    const char *bytes = sqlite3_column_blob(statement, column);
    return bytes ? (Slice){bytes, (size_t)sqlite3_column_bytes(statement, column)} : slice_of("");
}

void database_bind_text(sqlite3_stmt *statement, int index, Slice text)
{
    sqlite3_bind_text64(statement, index, text.length ? text.data : "", text.length, SQLITE_STATIC,
                        SQLITE_UTF8);
}

void database_bind_blob(sqlite3_stmt *statement, int index, Slice bytes)
{
    sqlite3_bind_blob64(statement, index, bytes.length ? bytes.data : "", bytes.length,
                        SQLITE_STATIC);
}

static uint32_t field_at(const char *header, size_t offset)
{
    return (uint32_t)wire_number(&(Wire){.rest = {header + offset, 4}}, 4);
}

DatabaseHeader database_header(sqlite3 *database)
{
    char header[100];
    sqlite3_file *file = NULL;
    sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || !file->pMethods ||
        file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
        memcmp(header, "SQLite format 3", 16) != 0)
        return (DatabaseHeader){0};
    return (DatabaseHeader){.valid = true,
                            .is_wal = header[18] == 2,
                            .change_counter = field_at(header, 24),
                            .schema_version = field_at(header, 40),
                            .application_id = field_at(header, 68)};
}
