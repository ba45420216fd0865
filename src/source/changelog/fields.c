/* The ways in which logs hold a row, each turned into a pair of JSON objects. */
#include "source/changelog/changelog_private.h"

#include "format/json/row.h"
#include "model/change.h"
#include "sqlite/triggers.h"
#include "sqlite/values.h"

static void add_member(Buffer *image, Slice quoted_name, Slice value)
{
    buffer_add_char(image, image->length ? ',' : '{');
    buffer_add_slice(image, quoted_name);
    buffer_add_char(image, ':');
    buffer_add_slice(image, value);
}

static Slice finish(Buffer *image)
{
    buffer_add(image, image->length ? "}" : "");
    return buffer_slice(image);
}

static int find_names(sqlite3_stmt *row)
{
    for (int i = COLUMN_EXTRAS; i < sqlite3_column_count(row); i++)
        if (strcmp(sqlite3_column_name(row, i), OWN_NAMES_COLUMN) == 0)
            return i;
    return 0;
}

static void add_own_value(Buffer *image, sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    bool is_large = type == SQLITE_TEXT && sqlite3_column_bytes(row, column) > LARGEST_LOGGED_VALUE;
    if (type == SQLITE_BLOB)
        is_large = database_blob(row, column).length > LARGEST_LOGGED_VALUE ||
                   slice_is(database_blob(row, column), OWN_TOO_LARGE);
    if (is_large)
        buffer_add(image, "{\"too_large\":true}");
    else
        json_add_column(image, row, column);
}

static void read_own(ChangelogSource *self, sqlite3_stmt *row, Slice fields[CHANGELOG_FIELDS])
{
    int column = find_names(row);
    Slice names = column ? database_text(row, column) : slice_of("");
    for (Side side = SIDE_BEFORE; names.length && side <= SIDE_AFTER; side++) {
        if (slice_is(fields[CHANGELOG_OP], side == SIDE_BEFORE ? "c" : "d"))
            continue;
        Buffer *image = &self->images[side];
        JsonMembers members = json_members(names);
        for (Slice unused, name; json_next_member(&members, &unused, &name);) {
            add_member(image, name, slice_of(""));
            /* A value that is not there leaves the image invalid, and the row undecodable. */
            if (++column < sqlite3_column_count(row))
                add_own_value(image, row, column);
        }
        fields[CHANGELOG_BEFORE + side] = finish(image);
    }
}

/* [old, new], or an object that has those two under their usual names and nothing else. */
static bool split_pair(Slice json, Slice sides[2])
{
    static const char *const names[][2] = {
        {"", ""}, {"\"old\"", "\"new\""}, {"\"before\"", "\"after\""}, {"\"from\"", "\"to\""}};
    JsonMembers members = json_members(json);
    Slice found[3];
    Slice values[3];
    size_t count = 0;
    while (count < 3 && json_next_member(&members, &found[count], &values[count]))
        count++;
    for (size_t i = 0; count == 2 && !members.invalid && i < COUNT_OF(names); i++)
        for (size_t old = 0; old < 2; old++)
            if (slice_is(found[old], names[i][0]) && slice_is(found[!old], names[i][1])) {
                sides[SIDE_BEFORE] = values[old];
                sides[SIDE_AFTER] = values[!old];
                return true;
            }
    return false;
}

static bool is_image(Slice json)
{
    return slice_starts(json, "{") || slice_is(json, "null");
}

/* A row with any value that is no pair is an ordinary one. So is an insert that has old values. */
static void read_pairs(ChangelogSource *self, Slice fields[CHANGELOG_FIELDS])
{
    Slice json = slice_trim(fields[CHANGELOG_AFTER]);
    EventKind kind = EVENT_UPDATE;
    changelog_parse_op(fields[CHANGELOG_OP], &kind);
    Slice sides[2];
    if (split_pair(json, sides) && is_image(sides[SIDE_BEFORE]) && is_image(sides[SIDE_AFTER])) {
        fields[CHANGELOG_BEFORE] = sides[SIDE_BEFORE];
        fields[CHANGELOG_AFTER] = sides[SIDE_AFTER];
        return;
    }
    JsonMembers members = json_members(json);
    for (Slice name, value; json_next_member(&members, &name, &value);) {
        if (!split_pair(value, sides) ||
            (kind != EVENT_UPDATE && !slice_is(sides[kind == EVENT_DELETE], "null")))
            return;
        add_member(&self->images[SIDE_BEFORE], name, sides[SIDE_BEFORE]);
        add_member(&self->images[SIDE_AFTER], name, sides[SIDE_AFTER]);
    }
    if (members.closer != '}' || members.invalid || members.rest.length ||
        !self->images[SIDE_AFTER].length)
        return;
    fields[CHANGELOG_BEFORE] = finish(&self->images[SIDE_BEFORE]);
    fields[CHANGELOG_AFTER] = finish(&self->images[SIDE_AFTER]);
}

static bool marks_null(Slice value)
{
    Slice mark;
    return slice_starts(value, "{") && json_count_members(value) == 1 &&
           json_pick(value, (const char *const[]){"null"}, &mark, 1) && slice_is(mark, "1");
}

static void read_marked_nulls(ChangelogSource *self, Slice fields[CHANGELOG_FIELDS])
{
    Buffer *image = &self->images[SIDE_AFTER];
    JsonMembers members = json_members(slice_trim(fields[CHANGELOG_AFTER]));
    for (Slice name, value; json_next_member(&members, &name, &value);)
        add_member(image, name, marks_null(value) ? slice_of("null") : value);
    if (members.closer == '}' && !members.invalid && !members.rest.length && image->length)
        fields[CHANGELOG_AFTER] = finish(image);
}

bool changelog_read_fields(ChangelogSource *self, sqlite3_stmt *row, Slice fields[CHANGELOG_FIELDS],
                           bool *is_change, Error *error)
{
    Dialect dialect = self->layout.dialect;
    *is_change = true;
    buffer_clear(&self->images[SIDE_BEFORE]);
    buffer_clear(&self->images[SIDE_AFTER]);
    if (dialect == DIALECT_RECORDS)
        return changelog_read_records(self, row, fields, is_change, error);
    for (int i = 0; i < CHANGELOG_FIELDS; i++)
        fields[i] = database_text(row, COLUMN_FIELDS + i);
    if (dialect == DIALECT_OWN)
        read_own(self, row, fields);
    else if (dialect == DIALECT_PAIRS)
        read_pairs(self, fields);
    else if (dialect == DIALECT_MARKED_NULLS)
        read_marked_nulls(self, fields);
    return true;
}
