/* A log can be pruned, emptied, restored or swapped between two looks, and then reuse its numbers.
 * Reading goes on after the latest row that is still as it was read. */
#include "source/changelog/changelog_private.h"

#include "format/json/changelog.h"
#include "sqlite/triggers.h"

uint64_t changelog_row_hash(sqlite3_stmt *row)
{
    uint64_t hash = 0;
    for (int i = 0; i < CHANGELOG_FIELDS; i++)
        hash = slice_hash(database_text(row, COLUMN_FIELDS + i), hash);
    /* Our own log gains columns over time, and its flag changes. */
    bool is_value = false;
    for (int i = COLUMN_EXTRAS; i < sqlite3_column_count(row); i++) {
        if (is_value && sqlite3_column_type(row, i) != SQLITE_NULL)
            hash = slice_hash(database_text(row, i), hash + (uint64_t)i);
        is_value = is_value || strcmp(sqlite3_column_name(row, i), OWN_NAMES_COLUMN) == 0;
    }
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

void changelog_pass(ChangelogSource *self, Landmark landmark)
{
    self->last = landmark;
    if (!landmark.hash)
        return;
    if (self->trail.count == TRAIL_LENGTH) {
        size_t kept = 0;
        for (size_t i = 0; i < TRAIL_LENGTH; i++)
            if (i >= TRAIL_LENGTH / 2 || i % 2 == 0)
                self->trail.items[kept++] = self->trail.items[i];
        self->trail.count = kept;
    }
    ARRAY_PUSH(self->trail, landmark);
}

/* Leaves the trail ending at a row that is unchanged, or empty. */
static bool retrace(ChangelogSource *self, Error *error)
{
    for (Landmark now; self->trail.count; self->trail.count--) {
        if (!changelog_landmark(self, ARRAY_LAST(self->trail).seq, &now, error))
            return false;
        if (now.hash == ARRAY_LAST(self->trail).hash)
            break;
    }
    return true;
}

static bool go_back(ChangelogSource *self, Landmark oldest, int64_t highest, Error *error)
{
    if (!retrace(self, error))
        return false;
    int64_t to = highest;
    if (self->trail.count)
        to = ARRAY_LAST(self->trail).seq;
    else if (oldest.hash)
        to = oldest.seq - 1;
    const char *reason = "the changelog was emptied, and its numbering starts again";
    if (self->was_replaced)
        reason = "the file was replaced by another";
    else if (self->trail.count)
        reason = "the changelog's last rows were removed or replaced";
    else if (oldest.hash)
        reason = "the changelog's numbering started again";
    changelog_put_gap(self, self->read_to, to, reason);
    self->source.status.confirmed = MIN(self->source.status.confirmed, (Position)to);
    self->must_look = true;
    return changelog_landmark(self, to, &self->last, error);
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
    bool holds_old_numbers = oldest.hash && oldest.seq <= self->read_to;
    bool differs =
        last.hash ? last.hash != self->last.hash : self->was_replaced && holds_old_numbers;
    if (differs || highest < self->read_to) {
        if (!go_back(self, oldest, highest, error))
            return false;
    } else {
        self->last = last;
        if (self->was_replaced)
            source_notice(&self->source,
                          "the file was replaced; its changelog goes on from where it was");
    }
    self->was_replaced = false;
    self->horizon = highest;
    return true;
}
