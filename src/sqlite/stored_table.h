/* Where a table's columns lie in its records. It lives in an arena. */
#ifndef CDCSCOPE_SQLITE_STORED_TABLE_H
#define CDCSCOPE_SQLITE_STORED_TABLE_H

#include "base/error.h"
#include "model/relation.h"
#include "sqlite/record.h"

#include <sqlite3.h>

#define PLACE_ROWID SIZE_MAX

typedef struct StoredColumn {
    size_t place; /* in the record */
    bool is_real;
    Slice fill; /* JSON: its default, which a record from before it was added stands for */
} StoredColumn;

typedef struct StoredTable {
    Relation *relation; /* without virtual columns, which are not stored */
    StoredColumn *columns;
    bool has_rowid;
} StoredTable;

/* The table is NULL if the database has none of that name. */
bool stored_table_describe(sqlite3 *database, Arena *arena, Slice name, StoredTable **table,
                           Error *error);
/* The same from a CREATE TABLE, which is not run: it may use the application's own functions. */
bool stored_table_parse(Arena *arena, Slice name, Slice sql, StoredTable **table, Error *error);
/* Adds a column's value as JSON. */
void stored_table_add_value(Buffer *out, const StoredTable *table, size_t column,
                            const StoredValues *record, int64_t rowid, TextEncoding encoding);

#endif
