/* Works out the SQL that tracks some tables, and runs none of it. An empty list stands for all. */
#ifndef CDCSCOPE_SQLITE_TRACKING_H
#define CDCSCOPE_SQLITE_TRACKING_H

#include "base/buffer.h"
#include "sqlite/database.h"

/* Opens the database inside a transaction. */
sqlite3 *tracking_begin(const char *path, bool writes, Error *error);
/* Adds the tables to `tables`, as the database spells them. */
bool tracking_resolve(sqlite3 *database, const StringList *named, StringList *tables, Error *error);
/* Fails if a table that we did not create has the name of one of ours. */
bool tracking_check_own_tables(sqlite3 *database, Error *error);
/* Fails if a migration tool manages the database, unless it is tracked already. */
bool tracking_check_unmanaged(sqlite3 *database, Error *error);
/* `tables` gets the named ones and those that are tracked already. */
bool tracking_plan(sqlite3 *database, const StringList *named, StringList *tables, Buffer *script,
                   Error *error);
/* The whole script, for the caller to free. */
char *tracking_script(const char *path, const StringList *tables, Error *error);

#endif
