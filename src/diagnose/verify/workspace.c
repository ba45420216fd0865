#include "diagnose/verify/workspace.h"

#include <assert.h>

struct Workspace {
    sqlite3 *database;
    sqlite3_stmt *insert_row;
    sqlite3_stmt *insert_suspect;
    sqlite3_stmt *insert_difference;
};

/* Rows have no index: sorting them once is far quicker than keeping them in order. */
static const char tables_sql[] =
    "CREATE TABLE rows (key, kind, data); CREATE TABLE suspects (key, kind, data);"
    " CREATE TABLE differences (pair, key, kind, data);"
    " CREATE INDEX differences_order ON differences (pair, key)";

Workspace *workspace_create(Wakeup *cancel, Error *error)
{
    Workspace *workspace = xcalloc(1, sizeof *workspace);
    sqlite3 *database = workspace->database = database_open_temporary(cancel, error);
    if (database && database_run(database, error, tables_sql)) {
        workspace->insert_row =
            database_prepare(database, error, "INSERT INTO rows VALUES (?, ?, ?)");
        workspace->insert_suspect =
            database_prepare(database, error, "INSERT INTO suspects VALUES (?, ?, ?)");
        workspace->insert_difference =
            database_prepare(database, error, "INSERT INTO differences VALUES (?4, ?1, ?2, ?3)");
    }
    if (workspace->insert_row && workspace->insert_suspect && workspace->insert_difference)
        return workspace;
    workspace_free(workspace);
    return NULL;
}

void workspace_free(Workspace *workspace)
{
    if (!workspace)
        return;
    sqlite3_finalize(workspace->insert_row);
    sqlite3_finalize(workspace->insert_suspect);
    sqlite3_finalize(workspace->insert_difference);
    sqlite3_close(workspace->database);
    free(workspace);
}

static bool insert(sqlite3_stmt *statement, Slice key, int kind, Slice data, Error *error)
{
    database_bind_blob(statement, 1, key);
    sqlite3_bind_int(statement, 2, kind);
    database_bind_blob(statement, 3, data);
    return database_step(statement, error);
}

bool workspace_add(Workspace *workspace, EntrySpan *span, KeyedEntry entry, Error *error)
{
    sqlite3_stmt *statement =
        entry.kind == ENTRY_SUSPECT ? workspace->insert_suspect : workspace->insert_row;
    if (!insert(statement, entry.key, entry.kind, entry.data, error))
        return false;
    int64_t number = sqlite3_last_insert_rowid(workspace->database);
    if (!span->count)
        span->first = number;
    assert(span->first + span->count == number);
    span->count++;
    return true;
}

bool workspace_forget_rows(Workspace *workspace, Error *error)
{
    return database_run(workspace->database, error, "DELETE FROM rows");
}

bool workspace_add_difference(Workspace *workspace, const TablePair *pair, RowState kind, Slice key,
                              Slice data, Error *error)
{
    sqlite3_bind_int64(workspace->insert_difference, 4, pair->number);
    return insert(workspace->insert_difference, key, kind, data, error);
}

#define IN_SPAN "rowid >= %lld AND rowid < %lld"
#define SPAN_ARGS(span) (long long)(span).first, (long long)((span).first + (span).count)

sqlite3_stmt *workspace_merge(Workspace *workspace, EntrySpan rows, EntrySpan suspects,
                              Error *error)
{
    return database_prepare(workspace->database, error,
                            "SELECT * FROM rows WHERE " IN_SPAN
                            " UNION ALL SELECT * FROM suspects WHERE " IN_SPAN " ORDER BY 1",
                            SPAN_ARGS(rows), SPAN_ARGS(suspects));
}

sqlite3_stmt *workspace_suspects(Workspace *workspace, EntrySpan suspects, Error *error)
{
    return database_prepare(workspace->database, error, "SELECT * FROM suspects WHERE " IN_SPAN,
                            SPAN_ARGS(suspects));
}

sqlite3_stmt *workspace_differences(Workspace *workspace, const TablePair *pair, RowState kind,
                                    Error *error)
{
    return database_prepare(workspace->database, error,
                            "SELECT key, 0, data FROM differences WHERE pair = %u AND %d IN (kind, "
                            "%d) ORDER BY key, rowid",
                            pair->number, kind, ROW_ANY);
}

bool workspace_next(sqlite3_stmt *entries, KeyedEntry *entry)
{
    if (sqlite3_step(entries) != SQLITE_ROW)
        return false;
    *entry = (KeyedEntry){database_blob(entries, 0), (EntryKind)sqlite3_column_int(entries, 1),
                          database_blob(entries, 2)};
    return true;
}
