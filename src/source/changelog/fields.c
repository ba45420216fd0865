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

/* [old, new], or an object that has one or both under their usual names. One that is missing is
 * left empty. */
static bool split_pair(Slice json, Slice sides[2])
{
    static const char *const names[] = {"old",       "new",      "before",   "after", "old_value",
                                        "new_value", "oldValue", "newValue", "from",  "to"};
    Slice values[COUNT_OF(names)] = {0};
    JsonMembers members = json_members(json);
    size_t count = 0;
    for (Slice name, value; json_next_member(&members, &name, &value); count++)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (name.length ? slice_is((Slice){name.data + 1, name.length - 2}, names[i])
                            : i == count)
                values[i] = value;
    if (members.invalid || (members.closer == ']' && count != 2))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i += 2) {
        size_t found = (values[i].length > 0) + (values[i + 1].length > 0);
        if (found == 2 || (found == 1 && count == 1)) {
            sides[SIDE_BEFORE] = values[i];
            sides[SIDE_AFTER] = values[i + 1];
            return true;
        }
    }
    return false;
}

static bool is_image(Slice json)
{
    return !json.length || slice_starts(json, "{") || slice_is(json, "null");
}

/* False for a row with any value that is no pair, and for an insert or a delete whose pairs have
 * both values. */
static bool split_members(ChangelogSource *self, Slice json, EventKind kind, bool *has_arrays)
{
    JsonMembers members = json_members(json);
    size_t count = 0;
    for (Slice name, value, sides[2]; json_next_member(&members, &name, &value); count++) {
        if (!split_pair(value, sides))
            return false;
        Slice absent = sides[kind == EVENT_DELETE];
        if (kind != EVENT_UPDATE && absent.length && !slice_is(absent, "null"))
            return false;
        *has_arrays |= slice_starts(value, "[");
        for (Side side = SIDE_BEFORE; side <= SIDE_AFTER; side++)
            if (sides[side].length)
                add_member(&self->images[side], name, sides[side]);
    }
    return count && members.closer == '}' && !members.invalid && !members.rest.length;
}

static void read_pairs(ChangelogSource *self, Slice fields[CHANGELOG_FIELDS])
{
    Slice json = slice_trim(fields[CHANGELOG_AFTER]);
    EventKind kind = EVENT_UPDATE;
    changelog_parse_op(fields[CHANGELOG_OP], &kind);
    Slice sides[2];
    if (split_pair(json, sides) && is_image(sides[SIDE_BEFORE]) && is_image(sides[SIDE_AFTER]) &&
        sides[SIDE_BEFORE].length + sides[SIDE_AFTER].length > strlen("null")) {
        fields[CHANGELOG_BEFORE] = sides[SIDE_BEFORE];
        fields[CHANGELOG_AFTER] = sides[SIDE_AFTER];
        return;
    }
    bool has_arrays = false;
    bool is_split = split_members(self, json, kind, &has_arrays);
    if (!self->arrays && json_count_members(json) && kind != EVENT_UPDATE &&
        (!is_split || has_arrays))
        self->arrays = is_split ? ARRAYS_ARE_PAIRS : ARRAYS_ARE_VALUES;
    if (!is_split || (has_arrays && self->arrays == ARRAYS_ARE_VALUES))
        return;
    const char *column = self->layout.columns[ROLE_AFTER];
    if (has_arrays && !self->arrays && sqlite3_stricmp(column, "changes") != 0 &&
        sqlite3_stricmp(column, "diff") != 0) {
        fields[CHANGELOG_OP] = slice_of(CHANGELOG_AMBIGUOUS_OP);
        return;
    }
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
