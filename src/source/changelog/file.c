/* Notices that the database has changed, while holding as little of it as possible. With a rollback
 * journal even a short lock can fail a writer. In WAL mode an open connection keeps the
 * application's last close from checkpointing, and a cp or mv over the file then corrupts it. */
#include "source/changelog/changelog_private.h"

#include "base/file_status.h"

enum {
    /* Opening and closing for each of many commits would get in the way of short-lived writers. */
    BUSY_MS = 3 * POLL_MS,
    LAST_LOOK_INTERVAL_MS = 6000
};

void changelog_close(ChangelogSource *self)
{
    sqlite3_finalize(self->page);
    sqlite3_close(self->database);
    self->page = NULL;
    self->database = NULL;
}

bool changelog_open(ChangelogSource *self, Error *error)
{
    if (self->database)
        return true;
    self->database = database_open_to_look(self->source.options.path, error);
    if (!self->database)
        return false;
    /* The reader waits for a lock in its own way, which can be cancelled. */
    if (self->scanner)
        sqlite3_busy_timeout(self->database, 0);
    self->is_wal = database_header(self->database).is_wal;
    replace_string(&self->wal_path, xformat("%s-wal", sqlite3_db_filename(self->database, "main")));
    return true;
}

void changelog_let_go(ChangelogSource *self)
{
    if (self->is_wal)
        changelog_close(self);
}

void changelog_note_news(ChangelogSource *self)
{
    int64_t now = clock_ms();
    if (now - self->last_news <= BUSY_MS)
        self->busy_until = now + BUSY_MS;
    self->last_news = now;
}

static bool is_just_written(const struct stat *file)
{
    Timestamp written = file->st_mtim.tv_sec * MICROSECONDS + file->st_mtim.tv_nsec / 1000;
    return llabs(timestamp_now() - written) < POLL_MS * 1000 / 2;
}

/* A commit is written a while before it is visible, and a file's time has a coarse grain. */
static bool is_look_due(ChangelogSource *self, const struct stat *file)
{
    struct stat wal = {0};
    if (stat(self->wal_path, &wal) != 0 || wal.st_size == 0)
        wal = (struct stat){0};
    bool has_changed =
        !file_status_equal(file, &self->file) || !file_status_equal(&wal, &self->wal);
    bool is_due = has_changed || (self->next_look && clock_ms() >= self->next_look);
    self->wal = wal;
    if (!is_due)
        return false;
    self->look_interval_ms = has_changed ? POLL_MS : self->look_interval_ms * 4;
    bool may_have_more = wal.st_size ? self->look_interval_ms <= LAST_LOOK_INTERVAL_MS
                                     : has_changed && is_just_written(file);
    self->next_look = may_have_more ? clock_ms() + self->look_interval_ms : 0;
    return true;
}

static bool read_version(ChangelogSource *self, Error *error)
{
    int64_t version = database_header(self->database).change_counter;
    if (self->is_wal && !database_number(self->database, &version, error, "PRAGMA data_version"))
        return false;
    self->must_look |= version != self->version;
    self->version = version;
    return true;
}

static bool has_lost_track(const ChangelogSource *self, const struct stat *file)
{
    DatabaseHeader header = database_header(self->database);
    /* SQLite would trust its cache of a file that was copied over with an equal counter. */
    bool overwritten = !header.is_wal && header.change_counter == self->version &&
                       !file_status_equal(file, &self->file);
    return overwritten || header.is_wal != self->is_wal ||
           !file_status_is_same_file(file, &self->file);
}

bool changelog_notice_changes(ChangelogSource *self, Error *error)
{
    if (self->source.status.caught_up && !self->must_look) {
        if (clock_ms() >= self->busy_until)
            changelog_let_go(self);
        wakeup_wait(self->source.cancel, NULL, POLL_MS);
    }
    struct stat file;
    if (stat(self->source.options.path, &file) != 0) {
        changelog_close(self);
        error_set(error, ERROR_TRANSIENT, "file \"%s\" has been removed",
                  self->source.options.path);
        return false;
    }
    if (self->must_reopen || (self->database && has_lost_track(self, &file))) {
        changelog_close(self);
        self->must_look = true;
    }
    bool is_due = self->is_wal && is_look_due(self, &file);
    self->must_look |= !self->database && (is_due || !self->is_wal);
    if (!self->database && (self->must_reopen || !file_status_equal(&file, &self->file)))
        self->schema_version = -1;
    self->was_replaced |= !file_status_is_same_file(&file, &self->file);
    self->must_reopen = false;
    self->file = file;
    if (!self->database && !self->must_look)
        return true;
    return changelog_open(self, error) && read_version(self, error);
}
