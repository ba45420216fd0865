/* A SQLite file as one end of a comparison. Its values have the form that a changelog gives them.
 */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_SQLITE_SQLITE_H
#define CDCSCOPE_DIAGNOSE_VERIFY_SQLITE_SQLITE_H

#include "diagnose/verify/endpoint.h"
#include "sqlite/database.h"
#include "sqlite/values.h"

/* It owns its connections. */
typedef struct SqliteEndpoint {
    Endpoint endpoint;
    sqlite3 *database;
    Wakeup *cancel;
    sqlite3 *scratch; /* in memory, for trying what a column makes of a value; may be NULL */
} SqliteEndpoint;

Endpoint *sqlite_endpoint_open(const char *path, Wakeup *cancel, Error *error);

static inline sqlite3 *sqlite_database(Endpoint *endpoint)
{
    return ((SqliteEndpoint *)endpoint)->database;
}

/* read.c */
bool sqlite_read(Endpoint *endpoint, const Selection *selection, RowSink *sink, Error *error);

/* values.c. Each value lives in `arena`, and is spelled in one way only. */
Value sqlite_cell(Arena *arena, sqlite3_stmt *row, int column);
Value sqlite_logged_value(Arena *arena, Value logged);
void sqlite_bind(Arena *arena, sqlite3_stmt *statement, int index, Value value);
bool sqlite_convert(Endpoint *endpoint, const TablePair *pair, size_t column, Arena *arena,
                    Value **values, size_t count, Error *error);

#endif
