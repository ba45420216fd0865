/* The SQL of cdcscope's own changelog and of the triggers that fill it. */
#ifndef CDCSCOPE_SQLITE_TRIGGERS_H
#define CDCSCOPE_SQLITE_TRIGGERS_H

#include "base/buffer.h"
#include "sqlite/database.h"

#define OWN_PREFIX "cdcscope_"
#define OWN_CHANGELOG OWN_PREFIX "changelog"
/* Holds a row while a cooperating writer's transaction is open. */
#define OWN_MARKER OWN_PREFIX "transaction"
/* Outlives the triggers, which a table's rebuild drops. */
#define OWN_TRACKED OWN_PREFIX "tracked"
/* In the changelog, before the columns v1, v2 and so on. */
#define OWN_NAMES_COLUMN "column_names"
/* What an update logs in place of a value that might take its row past SQLite's limit. */
#define OWN_TOO_LARGE "\xCD\xC5\xC0\x9E\xB1\x6B\xB1\x0B"

enum {
    LARGEST_LOGGED_VALUE = 100000000
};

bool table_is_own(const char *table);
bool changelog_is_own(const char *changelog);
/* Adds the tables that have our triggers, or had them and were not untracked. */
bool triggers_list_tracked(sqlite3 *database, StringList *tables, Error *error);
/* Whether track was last run for all tables, and none has been untracked. */
bool triggers_track_all(sqlite3 *database, bool *tracks_all, Error *error);
/* These add statements to `script`, and run nothing. */
bool triggers_add_drops(sqlite3 *database, const StringList *tables, Buffer *script, Error *error);
/* A row in the log that marks a hole in the table's changes. */
void triggers_add_blind_mark(Buffer *script, const char *table);
/* With the changelog, or the columns that it lacks. */
bool triggers_add_creates(sqlite3 *database, const StringList *tables, Buffer *script,
                          Error *error);

#endif
