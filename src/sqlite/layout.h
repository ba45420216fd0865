/* Which table is the changelog, and which of its columns holds what. A layout owns its strings. */
#ifndef CDCSCOPE_SQLITE_LAYOUT_H
#define CDCSCOPE_SQLITE_LAYOUT_H

#include "sqlite/database.h"

#define LAYOUT_OFFER "\"cdcscope FILE --temporary\" watches the database with no changelog."

typedef enum Role {
    ROLE_SEQ,
    ROLE_OP,
    ROLE_BEFORE,
    ROLE_AFTER,
    ROLE_CONSUMED,
    ROLE_TABLE,
    ROLE_TXID,
    ROLE_TIME,
    ROLE_ROW_ID,
    ROLES,
} Role;

/* How a log holds a row. */
typedef enum Dialect {
    DIALECT_JSON,
    DIALECT_OWN,          /* JSON, or a column for each value */
    DIALECT_PAIRS,        /* one JSON column, which may hold the old and the new value together */
    DIALECT_MARKED_NULLS, /* {"null":1} is NULL */
    DIALECT_RECORDS       /* as SQLite stores it, which is Turso's way */
} Dialect;

typedef struct Layout {
    char *changelog;
    char *columns[ROLES];   /* NULL where it has none */
    StringList key_columns; /* pk_id and the like */
    char *only_table;       /* of a log that has no table column */
    bool seq_is_rowid;
    bool flag_is_integer;
    Dialect dialect;
} Layout;

/* What the user has said of it. It borrows its strings, of which only `path` is never NULL. */
typedef struct LayoutHints {
    const char *path;
    const char *changelog;
    const char *columns;
} LayoutHints;

bool layout_find(sqlite3 *database, const LayoutHints *hints, Layout *layout, Error *error);
/* Whether that failed only because the file has no changelog, and the hints named none. */
bool layout_is_absent(const Error *error);
void layout_free(Layout *layout);
/* SQL that is true for a row that has been consumed. The caller frees it. */
NEVER_NULL char *layout_consumed_test(const Layout *layout);
/* SQL for what flags a pending row as consumed. The caller frees it. */
NEVER_NULL char *layout_consumed_value(const Layout *layout);
/* The columns seq, txid, consumed and then each ChangelogField. After those come all of our own
 * log's, or the rowid of a record. The caller frees it. */
NEVER_NULL char *layout_select_list(const Layout *layout);

#endif
