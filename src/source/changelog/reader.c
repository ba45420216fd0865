/* Reads the log in short pages so that no lock is held for long. */
#include "source/changelog/changelog_private.h"

#include "format/json/changelog.h"

enum {
    REOPEN_MS = 200,
    BYTES_PER_PAGE = 1 << 20,
    LOCK_PATIENCE_MS = 1000,
    LOCK_LIMIT_MS = 5000
};

void changelog_put_gap(ChangelogSource *self, int64_t from, int64_t to, const char *reason)
{
    scanner_close_group(self->scanner, TRANSACTION_COMMITTED);
    scanner_put(self->scanner, &(Event){.kind = EVENT_GAP,
                                        .gap_from = (Position)from,
                                        .position = (Position)to,
                                        .text = slice_of(reason)});
    self->read_to = to;
}

static bool update_confirmed(ChangelogSource *self, Error *error)
{
    SourceStatus *status = &self->source.status;
    int64_t confirmed = (int64_t)status->confirmed;
    bool settled = true;
    if (!changelog_seek_pending(self, self->database, &confirmed, &settled, error))
        return false;
    status->confirmed = (Position)confirmed;
    status->has_confirmed = self->layout.columns[ROLE_CONSUMED] != NULL;
    self->seeking = !settled;
    self->must_look |= !settled;
    return true;
}

static bool start(ChangelogSource *self, Error *error)
{
    const SourceOptions *options = &self->source.options;
    int64_t oldest = (int64_t)self->source.status.confirmed + 1;
    if (options->with_consumed &&
        !database_number(self->database, &oldest, error, "SELECT min(\"%w\") FROM \"%w\"",
                         self->layout.columns[ROLE_SEQ], self->layout.changelog))
        return false;
    self->read_to = options->resumes ? (int64_t)options->resume_after : oldest - 1;
    Landmark start;
    if (!changelog_landmark(self, self->read_to, &start, error))
        return false;
    changelog_pass(self, start);
    self->started = self->in_backlog = true;
    return true;
}

static bool look(ChangelogSource *self, Error *error)
{
    if (!database_run(self->database, error, "BEGIN"))
        return false;
    self->must_look = false;
    bool sound = changelog_watch_tables(self, error) && update_confirmed(self, error);
    if (sound && (self->started || !self->seeking))
        sound = (self->started || start(self, error)) && changelog_check_continuity(self, error);
    self->must_look |= !sound;
    sqlite3_exec(self->database, "COMMIT", NULL, NULL, NULL);
    return sound;
}

static void enter_group(ChangelogSource *self, sqlite3_stmt *row, bool consumed)
{
    Scanner *scanner = self->scanner;
    Slice txid = database_text(row, COLUMN_TXID);
    if (scanner->in_transaction && slice_equal(txid, buffer_slice(&scanner->group)) &&
        consumed == self->group_is_consumed)
        return;
    scanner_close_group(scanner, TRANSACTION_COMMITTED);
    scanner->group.length = 0;
    buffer_add_slice(&scanner->group, txid);
    self->group_is_consumed = consumed;
    Event begin = {.kind = EVENT_BEGIN,
                   .position = (Position)sqlite3_column_int64(row, COLUMN_SEQ),
                   .boundary.grouping = txid.length ? GROUPING_TRANSACTION : GROUPING_BATCH};
    begin.boundary.has_xid = slice_to_number(txid, &begin.boundary.xid);
    scanner_put(scanner, &begin);
}

static bool take_row(ChangelogSource *self, sqlite3_stmt *row, Error *error)
{
    const SourceOptions *options = &self->source.options;
    /* A row that comes while we watch is shown even if its consumer was quicker. */
    bool consumed = self->in_backlog && !options->resumes && !options->reads_consumed &&
                    sqlite3_column_int(row, COLUMN_CONSUMED);
    bool is_wanted = !consumed || options->with_consumed;
    Slice fields[CHANGELOG_FIELDS];
    if (is_wanted && !changelog_read_fields(self, row, fields, &is_wanted, error))
        return false;
    self->read_to = sqlite3_column_int64(row, COLUMN_SEQ);
    /* apply compares such a table with its replica, and so learns whether anything is missing. */
    if (!is_wanted ||
        (options->reads_consumed && slice_is(fields[CHANGELOG_OP], CHANGELOG_BLIND_OP)))
        return true;
    enter_group(self, row, consumed);
    changelog_write(&self->record, fields);
    scanner_feed(self->scanner, (Position)self->read_to, buffer_slice(&self->record));
    return true;
}

/* In the backlog a hole is an old one, unless the row before it has gone since we read it. A
 * reader that needs every row can do with neither. */
static bool mark_hole(ChangelogSource *self, int64_t next, bool starts_page, Error *error)
{
    Landmark last = self->last;
    if (!self->layout.seq_is_rowid || next <= self->read_to + 1)
        return true;
    if (self->in_backlog && starts_page && !changelog_landmark(self, self->read_to, &last, error))
        return false;
    if (!self->in_backlog || self->source.options.reads_consumed ||
        (starts_page && last.hash != self->last.hash))
        changelog_put_gap(self, self->read_to, next - 1,
                          "these rows were deleted before they could be read");
    return true;
}

static bool read_page(ChangelogSource *self, Error *error)
{
    const char *seq = self->layout.columns[ROLE_SEQ];
    if (!self->page)
        self->page =
            database_prepare(self->database, error,
                             "SELECT %s FROM \"%w\" WHERE \"%w\" > ? AND \"%w\" <= ? ORDER BY 1",
                             self->select_list, self->layout.changelog, seq, seq);
    sqlite3_stmt *row = self->page;
    if (!row)
        return false;
    sqlite3_bind_int64(row, 1, self->read_to);
    sqlite3_bind_int64(row, 2, self->horizon);
    size_t bytes = 0;
    bool sound = true;
    bool full = false;
    for (int count = 1; sound && !full && sqlite3_step(row) == SQLITE_ROW; count++) {
        sound = mark_hole(self, sqlite3_column_int64(row, COLUMN_SEQ), count == 1, error) &&
                take_row(self, row, error);
        bytes += self->record.length;
        full = count == ROWS_PER_LOCK || bytes >= BYTES_PER_PAGE || self->read_to >= self->horizon;
        if (sound && (full || self->horizon - self->read_to < TRAIL_LENGTH))
            changelog_pass(self, (Landmark){self->read_to, changelog_row_hash(row)});
    }
    if (sqlite3_reset(row) != SQLITE_OK)
        return database_fail(self->database, error);
    if (sound && !full) {
        sound = mark_hole(self, self->horizon + 1, bytes == 0, error);
        self->read_to = sound ? self->horizon : self->read_to;
        self->last = (Landmark){self->read_to, 0};
    }
    return sound;
}

static bool step(ChangelogSource *self, Error *error)
{
    Source *source = &self->source;
    if (source->options.snapshot && !source->options.resumes && !self->started)
        return table_snapshot_read(self, error);
    if (self->read_to >= self->horizon) {
        if (!changelog_notice_changes(self, error) || (self->must_look && !look(self, error)))
            return false;
        if (self->read_to < self->horizon && !self->in_backlog)
            changelog_note_news(self);
    }
    if (self->started && self->read_to < self->horizon &&
        !(changelog_open(self, error) && read_page(self, error)))
        return false;
    if (self->started && self->read_to >= self->horizon) {
        scanner_close_group(self->scanner, TRANSACTION_COMMITTED);
        self->in_backlog = false;
        source->status.caught_up = true;
        source->status.read_upto = source->status.end = (Position)self->read_to;
    }
    return true;
}

ReadResult changelog_read(Source *source, Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    bool sound = step(self, error);
    if (sound && self->catalog_error.message) {
        error_copy(error, &self->catalog_error);
        error_clear(&self->catalog_error);
        sound = false;
    }
    if (sound) {
        if (self->locked_since)
            replace_string(&source->status.activity, NULL);
        self->locked_since = 0;
        return source->status.caught_up && !source->options.follow ? READ_END : READ_MORE;
    }
    if (table_snapshot_is_void(self))
        return READ_FAILED;
    self->locked_since = self->locked_since ? self->locked_since : clock_ms();
    int64_t waited = clock_ms() - self->locked_since;
    /* A file that is being rebuilt or copied over lacks its changelog for a while. */
    bool unusable = error->kind != ERROR_TRANSIENT;
    if (source->options.follow ? unusable && !self->started : unusable || waited > LOCK_LIMIT_MS)
        return READ_FAILED;
    if (unusable) {
        self->must_reopen = true;
        self->horizon = self->read_to;
    }
    char *activity = xformat("waiting: %s", error->message);
    if (waited > LOCK_PATIENCE_MS && !slice_is(slice_of(source->status.activity), activity)) {
        replace_string(&source->status.activity, xstrdup(activity));
        source_notice(source, "%s", activity);
    }
    free(activity);
    error_clear(error);
    wakeup_wait(source->cancel, NULL, unusable ? REOPEN_MS : POLL_MS / 4);
    return READ_MORE;
}
