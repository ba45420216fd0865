/* What a comparison keeps on disk: rows to be matched by key, keys to look at again, and the
 * differences. One thread at a time uses it. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_WORKSPACE_H
#define CDCSCOPE_DIAGNOSE_VERIFY_WORKSPACE_H

#include "diagnose/verify/pair.h"
#include "sqlite/database.h"

typedef struct Workspace Workspace;

/* Entries that were added one after another. It starts zeroed. */
typedef struct EntrySpan {
    int64_t first;
    int64_t count;
} EntrySpan;

typedef enum EntryKind {
    ENTRY_SOURCE_ROW = END_SOURCE,
    ENTRY_TARGET_ROW = END_TARGET,
    ENTRY_SUSPECT
} EntryKind;

/* It lasts until the next is taken. */
typedef struct KeyedEntry {
    Slice key;
    EntryKind kind;
    Slice data;
} KeyedEntry;

Workspace *workspace_create(Wakeup *cancel, Error *error);
/* Accepts NULL. */
void workspace_free(Workspace *workspace);

/* Rows and suspects need a span each, and one span of each can grow at a time. */
bool workspace_add(Workspace *workspace, EntrySpan *span, KeyedEntry entry, Error *error);
bool workspace_forget_rows(Workspace *workspace, Error *error);
bool workspace_add_difference(Workspace *workspace, const TablePair *pair, RowState kind, Slice key,
                              Slice data, Error *error);

/* These give entries in the order of their keys, to be ended with database_finish(). */
sqlite3_stmt *workspace_merge(Workspace *workspace, EntrySpan rows, EntrySpan suspects,
                              Error *error);
/* `kind` may be ROW_ANY. */
sqlite3_stmt *workspace_differences(Workspace *workspace, const TablePair *pair, RowState kind,
                                    Error *error);
/* In the order in which they were added. */
sqlite3_stmt *workspace_suspects(Workspace *workspace, EntrySpan suspects, Error *error);
bool workspace_next(sqlite3_stmt *entries, KeyedEntry *entry);

#endif
