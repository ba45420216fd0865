/* The application's tables in a SQLite database, and the triggers that log them. */
#ifndef CDCSCOPE_SQLITE_TABLES_H
#define CDCSCOPE_SQLITE_TABLES_H

#include "model/relation_set.h"
#include "sqlite/database.h"

/* The ordinary tables; only the one of that name, in any letter case, unless `name` is NULL. */
bool tables_list(sqlite3 *database, const char *name, StringList *names, Error *error);
/* Those with a trigger that writes to the changelog. */
bool tables_feeding(sqlite3 *database, const char *changelog, StringList *names, Error *error);
/* The relation lives in `arena`, and is NULL if there is no such table. */
bool table_describe(sqlite3 *database, Arena *arena, Slice name, Relation **relation, Error *error);
bool tables_describe_all(sqlite3 *database, RelationSet *relations, Error *error);
/* What a source's table is called in a replica, which has no schemas. The caller frees it. */
NEVER_NULL char *replica_name_for(Slice schema, Slice name);
/* The INTEGER PRIMARY KEY, or NULL. */
const Column *table_rowid_alias(const Relation *table);

enum {
    TRIGGER_OPERATIONS = 3
};

/* What the triggers that write a table's changes to the changelog leave out. The caller frees the
 * lists. */
typedef struct Coverage {
    StringList operations;
    StringList columns;
    bool has_other_triggers; /* whose writes may be logged before the one that fired them */
    bool is_out_of_order;    /* one of those fires first, and names this very table */
} Coverage;

bool table_find_uncovered(sqlite3 *database, const char *changelog, const Relation *table,
                          Coverage *missing, Error *error);

typedef struct RowJson {
    const Relation *table;
    const char *prefix; /* such as "NEW." */
    const Slice *keys;  /* NULL for the columns' own names */
    /* Not in a trigger if it can be helped: with trusted_schema off, SQLite 3.38 to 3.41 fail the
     * application's write on any JSON function. */
    bool uses_json_quote;
} RowJson;

/* An SQL expression for the row as a JSON object. It never fails and loses nothing. */
void table_add_row_json(Buffer *sql, const RowJson *row);

#endif
