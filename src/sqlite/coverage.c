#include "sqlite/coverage.h"

#include "base/json_text.h"
#include "sqlite/row_json.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"

#include <ctype.h>
#include <strings.h>

enum {
    ON_INSERT,
    ON_UPDATE
};

static bool is_word_part(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* Where `word` first stands by itself in the SQL, in any letter case; NULL if nowhere. */
static const char *find_word(const char *sql, const char *word)
{
    for (const char *at = sql; at && *word && (at = strcasestr(at, word)); at++)
        if ((at == sql || !is_word_part(at[-1])) && !is_word_part(at[strlen(word)]))
            return at;
    return NULL;
}

static bool writes_to(const char *trigger, const char *changelog)
{
    for (const char *at = trigger; (at = find_word(at, "INTO")); at++) {
        const char *name = at + strlen("INTO");
        name += strspn(name, " \t\r\n\"'`[");
        if (strncasecmp(name, changelog, strlen(changelog)) == 0 &&
            !is_word_part(name[strlen(changelog)]))
            return true;
    }
    return false;
}

static bool add_expected(sqlite3 *database, StringList *names, Error *error)
{
    bool tracks_all = false;
    StringList all = {0};
    bool sound = triggers_list_tracked(database, names, error) &&
                 triggers_track_all(database, &tracks_all, error) &&
                 (!tracks_all || tables_list(database, NULL, &all, error));
    for (size_t i = 0; i < all.count; i++)
        if (!table_is_own(all.items[i]) && !string_list_has(names, all.items[i]))
            string_list_add(names, xstrdup(all.items[i]));
    string_list_free(&all);
    return sound;
}

bool tables_feeding(sqlite3 *database, const char *changelog, StringList *names, Error *error)
{
    sqlite3_stmt *row =
        database_prepare(database, error,
                         "SELECT t.name, g.sql FROM sqlite_master g JOIN sqlite_master t ON t.name "
                         "= g.tbl_name COLLATE NOCASE"
                         " WHERE g.type = 'trigger' AND t.type = 'table' ORDER BY 1");
    while (sqlite3_step(row) == SQLITE_ROW)
        if (writes_to(database_text(row, 1).data, changelog) &&
            !string_list_has(names, database_text(row, 0).data))
            string_list_add(names, slice_dup(database_text(row, 0)));
    return database_finish(row, error) &&
           (!changelog_is_own(changelog) || add_expected(database, names, error));
}

typedef enum Naming {
    NAMING_BY_HAND,
    NAMING_LISTED,
    NAMING_IN_JSON
} Naming;

/* As our triggers list it: in a JSON array, inside a literal. */
static void add_listed_name(Buffer *sql, Slice column, bool is_first)
{
    Buffer json = {0};
    buffer_add_char(&json, is_first ? '[' : ',');
    json_add_string(&json, column);
    Buffer literal = {0};
    buffer_add_quoted(&literal, buffer_slice(&json), '\'');
    buffer_add_slice(sql, (Slice){literal.data + 1, literal.length - 2});
    buffer_free(&json);
    buffer_free(&literal);
}

/* A renamed column is rewritten where it is a column, but not where its name is text. Our own
 * triggers can be long and have the columns in order, so the search goes on from `*ahead`. */
static bool logs_column(const char *triggers, Naming naming, Slice *ahead, Slice column,
                        bool is_first)
{
    Buffer name = {0};
    bool is_own = naming != NAMING_BY_HAND;
    if (!is_own)
        buffer_add_quoted(&name, column, '\'');
    else if (naming == NAMING_LISTED)
        add_listed_name(&name, column, is_first);
    else
        row_json_add_member_start(&name, column, is_first ? '{' : ',');
    size_t at = is_own ? slice_find(*ahead, buffer_slice(&name)) : SIZE_MAX;
    if (at != SIZE_MAX)
        *ahead = slice_from(*ahead, at);
    bool logged = at != SIZE_MAX || (!is_own && strcasestr(triggers, buffer_string(&name)));
    buffer_free(&name);
    return logged;
}

static bool logs_name(const char *triggers, Slice table)
{
    Buffer name = {0};
    buffer_add(&name, "VALUES (");
    buffer_add_quoted(&name, table, '\'');
    bool logged = strstr(triggers, buffer_string(&name));
    buffer_free(&name);
    return logged;
}

/* The first of the three words in a trigger's SQL that is not part of its quoted name. */
static size_t operation_of(const char *trigger, const char *const operations[TRIGGER_OPERATIONS])
{
    const char *first = NULL;
    size_t found = 0;
    for (size_t i = 0; i < TRIGGER_OPERATIONS; i++) {
        const char *at = find_word(trigger, operations[i]);
        while (at && (at == trigger || !isspace((unsigned char)at[-1]) ||
                      !isspace((unsigned char)at[strlen(operations[i])])))
            at = find_word(at + 1, operations[i]);
        if (at && (!first || at < first)) {
            first = at;
            found = i;
        }
    }
    return found;
}

/* For a trigger that fires before the one that logs. */
static bool disturbs_log(const char *trigger, const Relation *table)
{
    const char *body = find_word(trigger, "BEGIN");
    if (!body || find_word(trigger, "BEFORE"))
        return false;
    bool writes = find_word(body, "UPDATE") || find_word(body, "DELETE") || find_word(body, "INTO");
    const char *raise = find_word(body, "RAISE");
    return (writes && find_word(body, table->name.data)) ||
           (raise && (find_word(raise, "IGNORE") || find_word(raise, "FAIL")));
}

static bool says(const char *trigger, const char *word)
{
    const char *at = find_word(trigger, word);
    return at && at < find_word(trigger, "BEGIN");
}

/* `triggers` are all that log the operation. Gives what they leave out of it, or NULL. */
static const char *find_omission(const StringList *triggers, size_t operation,
                                 const Relation *table)
{
    static const char *const wholes[TRIGGER_OPERATIONS] = {"INSERT", "UPDATE", "DELETE"};
    if (!triggers->count)
        return wholes[operation];
    bool comes_after = false;
    bool has_new_row = false;
    bool names_columns = operation == ON_UPDATE;
    for (size_t i = 0; i < triggers->count; i++) {
        names_columns &= says(triggers->items[i], "OF");
        comes_after |= says(triggers->items[i], "AFTER");
        has_new_row |= find_word(find_word(triggers->items[i], "BEGIN"), "NEW") != NULL;
    }
    if (operation == ON_INSERT && !comes_after && table_rowid_alias(table))
        return "the key that an INSERT is given";
    if (operation == ON_UPDATE && !has_new_row)
        return "the new values of an UPDATE";
    for (size_t column = 0; names_columns && column < table->column_count; column++) {
        bool fires = table->columns[column].key || table->columns[column].generated;
        for (size_t i = 0; !fires && i < triggers->count; i++) {
            const char *trigger = triggers->items[i];
            fires = says(find_word(trigger, "OF"), table->columns[column].name.data);
        }
        if (!fires)
            return "an UPDATE of every column";
    }
    return NULL;
}

/* Two columns that have swapped their names are both still listed. */
static bool lists_in_order(const char *triggers, const Relation *table)
{
    Buffer names = {0};
    for (size_t i = 0; i < table->column_count; i++)
        add_listed_name(&names, table->columns[i].name, i == 0);
    bool is_in_order = strstr(triggers, buffer_string(&names));
    buffer_free(&names);
    return is_in_order;
}

bool table_find_uncovered(sqlite3 *database, const char *changelog, const Relation *table,
                          Coverage *missing, Error *error)
{
    static const char *const operations[TRIGGER_OPERATIONS] = {"INSERT", "UPDATE", "DELETE"};
    StringList triggers = {0};
    bool listed = database_list(
        database, &triggers, error,
        "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %Q COLLATE NOCASE"
        " ORDER BY rowid",
        table->name.data);
    StringList logging[TRIGGER_OPERATIONS] = {0};
    Buffer all = {0};
    for (size_t i = 0; i < triggers.count; i++)
        if (writes_to(triggers.items[i], changelog)) {
            string_list_add(&logging[operation_of(triggers.items[i], operations)],
                            xstrdup(triggers.items[i]));
            buffer_add(&all, triggers.items[i]);
        } else {
            /* The newest trigger fires first. */
            missing->has_other_triggers = true;
            missing->is_out_of_order |= all.length && disturbs_log(triggers.items[i], table);
        }
    missing->has_no_triggers = !all.length;
    for (size_t i = 0; i < TRIGGER_OPERATIONS; i++) {
        const char *omission = find_omission(&logging[i], i, table);
        if (omission)
            string_list_add(&missing->operations, xstrdup(omission));
        string_list_free(&logging[i]);
    }
    const char *sql = buffer_string(&all);
    Slice ahead = buffer_slice(&all);
    bool is_own = changelog_is_own(changelog);
    Naming naming = NAMING_BY_HAND;
    if (is_own)
        naming = strstr(sql, OWN_NAMES_COLUMN ", v1") ? NAMING_LISTED : NAMING_IN_JSON;
    missing->has_former_name = is_own && all.length && !logs_name(sql, table->name);
    for (size_t i = 0; all.length && i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        /* Some logs keep the key in a column of its own. */
        if (!logs_column(sql, naming, &ahead, column->name, i == 0) &&
            !(column->key && !is_own && find_word(sql, column->name.data)))
            string_list_add(&missing->columns, slice_dup(column->name));
    }
    missing->has_former_name |=
        naming == NAMING_LISTED && !missing->columns.count && !lists_in_order(sql, table);
    buffer_free(&all);
    string_list_free(&triggers);
    return listed;
}

void coverage_free(Coverage *coverage)
{
    string_list_free(&coverage->operations);
    string_list_free(&coverage->columns);
}
