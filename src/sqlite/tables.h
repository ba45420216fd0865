/* The application's tables in a SQLite database. */
#ifndef CDCSCOPE_SQLITE_TABLES_H
#define CDCSCOPE_SQLITE_TABLES_H

#include "model/relation_set.h"
#include "sqlite/database.h"

/* The ordinary tables; only the one of that name, in any letter case, unless `name` is NULL. */
bool tables_list(sqlite3 *database, const char *name, StringList *names, Error *error);
/* The relation lives in `arena`, and is NULL if there is no such table. */
bool table_describe(sqlite3 *database, Arena *arena, Slice name, Relation **relation, Error *error);
bool tables_describe_all(sqlite3 *database, RelationSet *relations, Error *error);
/* What a source's table is called in a replica, which has no schemas. The caller frees it. */
NEVER_NULL char *replica_name_for(Slice schema, Slice name);
/* The INTEGER PRIMARY KEY, or NULL. */
const Column *table_rowid_alias(const Relation *table);

#endif
