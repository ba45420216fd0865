/* SQLite calls with our errors. */
#ifndef CDCSCOPE_SQLITE_DATABASE_H
#define CDCSCOPE_SQLITE_DATABASE_H

#include "base/error.h"
#include "base/wakeup.h"

#include <sqlite3.h>

/* `flags` as for sqlite3_open_v2(). The connection waits five seconds for a lock. */
sqlite3 *database_open(const char *path, int flags, Error *error);
/* For reading another program's database. Close it soon: in WAL mode, that program's last close
 * leaves the checkpoint to whoever still has the file open. */
sqlite3 *database_open_to_look(const char *path, Error *error);
/* For reading only its schema, with no lock that a writer could meet. A migration that commits
 * meanwhile may fail the read. */
sqlite3 *database_open_to_glance(const char *path, Error *error);
/* A private one on disk, which vanishes when it is closed. Raising `cancel` fails its statements.
 */
sqlite3 *database_open_temporary(Wakeup *cancel, Error *error);
/* Always false. A lock that was not granted is ERROR_TRANSIENT. */
bool database_fail(sqlite3 *database, Error *error);
/* The formats are those of sqlite3_mprintf(): %Q for a value, "%w" for a name. */
bool database_run(sqlite3 *database, Error *error, const char *format, ...);
sqlite3_stmt *database_prepare(sqlite3 *database, Error *error, const char *format, ...);
/* Leaves `number` alone if there is no row or it is NULL. */
bool database_number(sqlite3 *database, int64_t *number, Error *error, const char *format, ...);
/* Adds the first column of each row. */
bool database_list(sqlite3 *database, StringList *list, Error *error, const char *format, ...);
/* Runs a statement that returns nothing, and resets it. */
bool database_step(sqlite3_stmt *statement, Error *error);
/* Finalizes a statement whose rows were read, and says whether they all came. */
bool database_finish(sqlite3_stmt *statement, Error *error);
Slice database_text(sqlite3_stmt *statement, int column);
Slice database_blob(sqlite3_stmt *statement, int column);
/* The slices must outlive the step. */
void database_bind_text(sqlite3_stmt *statement, int index, Slice text);
void database_bind_blob(sqlite3_stmt *statement, int index, Slice bytes);

enum {
    RECORDING_APPLICATION_ID = 0x43444353 /* "CDCS" */
};

typedef struct DatabaseHeader {
    bool valid;
    bool is_wal;
    uint32_t change_counter;
    uint32_t schema_version;
    uint32_t application_id;
} DatabaseHeader;

/* Takes no lock. Opening the file a second time would not do: closing it drops SQLite's locks. */
DatabaseHeader database_header(sqlite3 *database);

#endif
