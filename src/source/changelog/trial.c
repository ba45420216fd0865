/* A table can have the columns of a changelog and hold something else. */
#include "source/changelog/changelog_private.h"

#include "format/json/row.h"

enum {
    ROWS_TRIED = 50
};

static bool check_numbers(ChangelogSource *self, Error *error)
{
    const char *seq = self->layout.columns[ROLE_SEQ];
    const char *changelog = self->layout.changelog;
    int64_t is_unusable = false;
    int64_t is_unique = self->layout.seq_is_rowid;
    if (!database_number(self->database, &is_unusable, error,
                         "SELECT (SELECT min(\"%w\") FROM \"%w\") < 1 OR typeof((SELECT "
                         "max(\"%w\") FROM \"%w\")) NOT IN ('integer', 'null')",
                         seq, changelog, seq, changelog) ||
        !(is_unique ||
          database_number(self->database, &is_unique, error,
                          "SELECT count(DISTINCT \"%w\") = count(*) FROM \"%w\"", seq, changelog)))
        return false;
    if (is_unique && !is_unusable)
        return true;
    error_set(error, ERROR_FAILED, "column \"%s\" of changelog \"%s\" does not %s", seq, changelog,
              is_unusable ? "hold positive integers only" : "give each row a number of its own");
    error_hint(error,
               "Name another with --columns seq=COLUMN; seq=rowid often serves. " LAYOUT_OFFER);
    return false;
}

static bool names_a_column(const Relation *table, Arena *arena, Slice image)
{
    JsonMembers members = json_members(slice_trim(image));
    for (Slice name, value; json_next_member(&members, &name, &value);) {
        const char *column = arena_copy(arena, json_text_of(arena, name)).data;
        for (size_t i = 0; i < table->column_count; i++)
            if (sqlite3_stricmp(table->columns[i].name.data, column) == 0)
                return true;
    }
    return false;
}

/* `cause` is left NULL if the row makes sense. */
static bool try_row(ChangelogSource *self, const Slice fields[CHANGELOG_FIELDS], const char **cause,
                    Error *error)
{
    Codec codec = codec_open(self->source.relations, NULL);
    Relation *table = NULL;
    *cause = changelog_parse_row(&codec, fields, NULL, &(Event){0});
    bool has_values =
        json_count_members(fields[CHANGELOG_BEFORE]) || json_count_members(fields[CHANGELOG_AFTER]);
    bool described =
        table_describe(self->database, &codec.arena, fields[CHANGELOG_TABLE], &table, error);
    if (!*cause && table && has_values && !slice_is(table->name, self->layout.changelog) &&
        !names_a_column(table, &codec.arena, fields[CHANGELOG_BEFORE]) &&
        !names_a_column(table, &codec.arena, fields[CHANGELOG_AFTER]))
        *cause = "the images name no column of their table";
    codec_close(&codec);
    return described;
}

static bool check_rows(ChangelogSource *self, Error *error)
{
    sqlite3_stmt *row =
        database_prepare(self->database, error, "SELECT %s FROM \"%w\" ORDER BY 1 DESC LIMIT %d",
                         self->select_list, self->layout.changelog, ROWS_TRIED);
    const char *cause = NULL;
    bool is_understood = false;
    bool sound = true;
    /* All are read, since any may show what the log means by an array. */
    while (sound && sqlite3_step(row) == SQLITE_ROW) {
        Slice fields[CHANGELOG_FIELDS];
        bool is_change = false;
        sound = changelog_read_fields(self, row, fields, &is_change, error) &&
                (!is_change || try_row(self, fields, &cause, error));
        is_understood |= is_change && !cause;
    }
    if (!database_finish(row, error) || !sound || is_understood || !cause)
        return !error->message;
    error_set(error, ERROR_FAILED, "cannot read table \"%s\" as a changelog: %s",
              self->layout.changelog, cause);
    error_detail(error, "None of its latest rows can be read.");
    error_hint(error, "If other columns hold the changes, name them with --columns. " LAYOUT_OFFER);
    return false;
}

bool changelog_check_understood(ChangelogSource *self, Error *error)
{
    return check_numbers(self, error) &&
           (self->layout.dialect == DIALECT_OWN || check_rows(self, error));
}
