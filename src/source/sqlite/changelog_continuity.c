/* A log can be pruned, emptied or swapped between two looks, and then reuse its numbers. The oldest
 * row and the last one read tell which happened. */
#include "source/sqlite/changelog_private.h"

#include "decode/changelog.h"

uint64_t changelog_row_hash(sqlite3_stmt *row)
{
    uint64_t hash = 0;
    for (int i = 0; i < CHANGELOG_FIELDS; i++)
        hash = slice_hash(database_text(row, COLUMN_FIELDS + i), hash);
    return hash | 1;
}

static bool first_row_from(ChangelogSource *self, int64_t seq, Landmark *landmark, Error *error)
{
    sqlite3_stmt *row = database_prepare(
        self->database, error, "SELECT %s FROM \"%w\" WHERE \"%w\" >= %lld ORDER BY 1 LIMIT 1",
        self->select_list, self->layout.changelog, self->layout.columns[ROLE_SEQ], (long long)seq);
    *landmark = sqlite3_step(row) == SQLITE_ROW
                    ? (Landmark){sqlite3_column_int64(row, COLUMN_SEQ), changelog_row_hash(row)}
                    : (Landmark){0};
    return database_finish(row, error);
}

bool changelog_landmark(ChangelogSource *self, int64_t seq, Landmark *landmark, Error *error)
{
    bool found = first_row_from(self, seq, landmark, error);
    *landmark = (Landmark){seq, landmark->seq == seq ? landmark->hash : 0};
    return found;
}

static void go_back(ChangelogSource *self, int64_t to, const char *reason)
{
    changelog_put_gap(self, self->read_to, to,
                      self->was_replaced ? "the file was replaced by another" : reason);
    self->source.status.confirmed = MIN(self->source.status.confirmed, (Position)to);
    self->must_look = true;
}

bool changelog_check_continuity(ChangelogSource *self, Error *error)
{
    Landmark oldest;
    Landmark last;
    int64_t highest = 0;
    if (!first_row_from(self, 0, &oldest, error) ||
        !changelog_landmark(self, self->read_to, &last, error) ||
        !changelog_high_water(self, self->database, &highest, error))
        return false;
    bool same_start =
        oldest.hash && oldest.seq == self->oldest.seq && oldest.hash == self->oldest.hash;
    bool rewritten = last.hash && last.hash != self->last.hash;
    bool holds_old_numbers = oldest.hash && oldest.seq <= self->read_to;
    int64_t was_read_to = self->read_to;
    if (holds_old_numbers && !same_start && (rewritten || highest < self->read_to))
        go_back(self, oldest.seq - 1, "the changelog's numbering started again");
    else if (same_start && rewritten)
        go_back(self, self->read_to - 1, "the changelog's last rows were replaced");
    else if (highest < self->read_to)
        go_back(self, highest,
                oldest.hash
                    ? "the changelog's last rows were removed, and their numbers will be used again"
                    : "the changelog was emptied, and its numbering starts again");
    else if (self->was_replaced)
        source_notice(&self->source,
                      "the file was replaced; its changelog goes on from where it was");
    self->was_replaced = false;
    self->oldest = oldest;
    self->horizon = highest;
    self->last = last;
    return self->read_to == was_read_to ||
           changelog_landmark(self, self->read_to, &self->last, error);
}
