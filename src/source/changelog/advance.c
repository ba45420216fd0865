/* Consumes a range of the log in short transactions, so that writers are never kept waiting for
 * long. */
#include "source/changelog/changelog_private.h"

enum {
    ROWS_PER_STRETCH = 100,
    UNINDEXED_ROWS = 20000, /* where each stretch may cost a scan of the log */
    LOCK_MS = 20
};

/* The rows after the stretch before it, through `end`. */
typedef struct Stretch {
    int64_t end;
    int64_t pending;
} Stretch;

typedef struct Consumption {
    ChangelogSource *log;
    sqlite3 *database;
    Move *move;
    ARRAY(Stretch) stretches;
    size_t done;
    Error *error;
} Consumption;

static bool refuse(const Consumption *self)
{
    return FAIL(self->error, "changelog \"%s\" has moved since the preview",
                self->log->layout.changelog);
}

static int64_t start_of(const Consumption *self, size_t stretch)
{
    return stretch ? self->stretches.items[stretch - 1].end : (int64_t)self->move->from;
}

/* Only reads, a little at a time. */
static bool measure(Consumption *self)
{
    const Layout *layout = &self->log->layout;
    const char *seq = layout->columns[ROLE_SEQ];
    int64_t confirmed = 0;
    if (!changelog_find_confirmed(self->log, self->database, &confirmed, self->error))
        return false;
    sqlite3_stmt *row = database_prepare(
        self->database, self->error,
        "SELECT max(seq), sum(NOT consumed) FROM (SELECT \"%w\" AS seq, %s AS consumed FROM \"%w\" "
        "WHERE \"%w\" > ? AND \"%w\" <= %lld ORDER BY 1 LIMIT %d)",
        seq, self->log->consumed_test, layout->changelog, seq, seq, (long long)self->move->to,
        layout->seq_is_rowid ? ROWS_PER_STRETCH : UNINDEXED_ROWS);
    uint64_t pending = 0;
    for (bool has_more = row; has_more; has_more = has_more && sqlite3_reset(row) == SQLITE_OK) {
        sqlite3_bind_int64(row, 1, start_of(self, self->stretches.count));
        has_more = sqlite3_step(row) == SQLITE_ROW && sqlite3_column_type(row, 0) != SQLITE_NULL;
        if (has_more)
            ARRAY_PUSH(self->stretches,
                       (Stretch){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)});
        pending += has_more ? (uint64_t)ARRAY_LAST(self->stretches).pending : 0;
    }
    if (!database_finish(row, self->error))
        return false;
    return ((Position)confirmed == self->move->from &&
            (!self->move->counts_rows || pending == self->move->rows)) ||
           refuse(self);
}

static sqlite3_stmt *prepare_consuming(const Consumption *self)
{
    const Layout *layout = &self->log->layout;
    const char *seq = layout->columns[ROLE_SEQ];
    char *value = layout->columns[ROLE_CONSUMED] ? layout_consumed_value(layout) : NULL;
    char *action = self->log->source.options.deletes
                       ? sqlite3_mprintf("DELETE FROM \"%w\"", layout->changelog)
                       : sqlite3_mprintf("UPDATE \"%w\" SET \"%w\" = %s", layout->changelog,
                                         layout->columns[ROLE_CONSUMED], value);
    sqlite3_stmt *statement = database_prepare(self->database, self->error,
                                               "%s WHERE \"%w\" > ? AND \"%w\" <= ? AND NOT %s",
                                               action, seq, seq, self->log->consumed_test);
    sqlite3_free(action);
    free(value);
    return statement;
}

/* One transaction. Then the file is left alone for as long as that took. */
static bool consume_some(Consumption *self, sqlite3_stmt *statement)
{
    if (!database_run(self->database, self->error, "BEGIN IMMEDIATE"))
        return false;
    int64_t start = clock_ms();
    do {
        const Stretch *stretch = &self->stretches.items[self->done];
        sqlite3_bind_int64(statement, 1, start_of(self, self->done));
        sqlite3_bind_int64(statement, 2, stretch->end);
        if (!database_step(statement, self->error))
            return false;
        if (self->move->counts_rows && sqlite3_changes64(self->database) != stretch->pending)
            return refuse(self);
    } while (++self->done < self->stretches.count && clock_ms() - start < LOCK_MS);
    if (!database_run(self->database, self->error, "COMMIT"))
        return false;
    self->move->has_begun = true;
    if (self->done == self->stretches.count)
        return true;
    Wakeup *cancel = self->log->source.cancel;
    wakeup_wait(cancel, NULL, (int)(clock_ms() - start));
    return !wakeup_is_raised(cancel) || error_cancelled(self->error);
}

bool changelog_advance(Source *source, Move *move, Error *error)
{
    Consumption self = {(ChangelogSource *)source,
                        database_open(source->options.path, SQLITE_OPEN_READWRITE, error), move,
                        .error = error};
    sqlite3_stmt *statement = self.database && measure(&self) ? prepare_consuming(&self) : NULL;
    bool sound = statement;
    while (sound && self.done < self.stretches.count)
        sound = consume_some(&self, statement);
    sqlite3_finalize(statement);
    sqlite3_close(self.database);
    free(self.stretches.items);
    return sound;
}
