/* The SQL of cdcscope's own changelog and of the triggers that fill it. */
#ifndef CDCSCOPE_SQLITE_TRIGGERS_H
#define CDCSCOPE_SQLITE_TRIGGERS_H

#include "base/buffer.h"
#include "sqlite/database.h"

#define OWN_PREFIX "cdcscope_"
#define OWN_CHANGELOG OWN_PREFIX "changelog"
/* Holds a row while a cooperating writer's transaction is open. */
#define OWN_MARKER OWN_PREFIX "transaction"

bool table_is_own(const char *table);
/* The tables that have our triggers. */
bool triggers_list_tracked(sqlite3 *database, StringList *tables, Error *error);
/* These add statements to `script`, and run nothing. */
void triggers_add_changelog(Buffer *script);
bool triggers_add_drops(sqlite3 *database, const StringList *tables, Buffer *script, Error *error);
bool triggers_add_creates(sqlite3 *database, const StringList *tables, Buffer *script,
                          Error *error);

#endif
