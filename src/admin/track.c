#include "admin/track.h"

#include "base/text.h"
#include "base/units.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"
#include "store/recording.h"

/* Closing the connection rolls back whatever was not committed. */
static sqlite3 *begin(const char *path, bool writes, Error *error)
{
    sqlite3 *database = writes ? database_open(path, SQLITE_OPEN_READWRITE, error)
                               : database_open_to_look(path, error);
    if (!database)
        return NULL;
    bool begun =
        database_header(database).application_id == RECORDING_APPLICATION_ID
            ? FAIL(error, "file \"%s\" is a recording, not an application's database", path)
            : database_run(database, error, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    if (begun)
        return database;
    sqlite3_close(database);
    return NULL;
}

/* Adds the table under its own spelling; with a NULL name, every table. */
static bool add_tables(sqlite3 *database, const char *name, StringList *tables, Error *error)
{
    StringList found = {0};
    bool sound = tables_list(database, name, &found, error);
    if (sound && name && !found.count) {
        sound = FAIL(error, "table \"%s\" does not exist", name);
        error_detail(error, "Views and virtual tables cannot be tracked.");
    } else if (sound && name && table_is_own(name)) {
        sound = FAIL(error, "table \"%s\" is cdcscope's own", name);
    }
    for (size_t i = 0; i < found.count; i++)
        if (!table_is_own(found.items[i]) && !string_list_has(tables, found.items[i]))
            string_list_add(tables, xstrdup(found.items[i]));
    string_list_free(&found);
    return sound;
}

static bool resolve(sqlite3 *database, const StringList *named, StringList *tables, Error *error)
{
    for (size_t i = 0; i < named->count; i++)
        if (!add_tables(database, named->items[i], tables, error))
            return false;
    return named->count || add_tables(database, NULL, tables, error);
}

/* SQLite checks a trigger's body only when it fires, which would be in the application. */
static bool check_own_table(sqlite3 *database, const char *table, const char *columns, Error *error)
{
    int64_t exists = 0;
    if (!database_number(database, &exists, error, "SELECT count(*) FROM pragma_table_list(%Q)",
                         table))
        return false;
    if (!exists || database_run(database, error, "SELECT %s FROM %s LIMIT 0", columns, table))
        return true;
    error_set(error, ERROR_FAILED, "there is a table \"%s\" that track did not create", table);
    error_hint(error, "Rename it.");
    return false;
}

static bool check_own_tables(sqlite3 *database, Error *error)
{
    return check_own_table(database, OWN_CHANGELOG,
                           "seq, table_name, op, before, after, txid, time, consumed", error) &&
           check_own_table(database, OWN_MARKER, "txid", error);
}

/* All are made afresh, since a renamed table still has triggers under its old name. */
static bool plan(sqlite3 *database, const StringList *named, StringList *tables, Buffer *script,
                 Error *error)
{
    if (!triggers_list_tracked(database, tables, error) ||
        !resolve(database, named, tables, error) || !check_own_tables(database, error))
        return false;
    if (!tables->count)
        return FAIL(error, "file \"%s\" has no tables to track",
                    sqlite3_db_filename(database, "main"));
    triggers_add_changelog(script);
    return triggers_add_drops(database, tables, script, error) &&
           triggers_add_creates(database, tables, script, error);
}

static void report_tables(Report *report, const char *verb, const StringList *tables)
{
    char *names = string_list_join(tables, ", ");
    report_add(report, TONE_GOOD, "%s %s: %s", verb, label_plural(tables->count, "table").text,
               names);
    free(names);
}

static void report_limits(Report *report, const StringList *virtual_tables)
{
    for (size_t i = 0; i < virtual_tables->count; i++)
        report_add(report, TONE_WARNING, "%s is a virtual table, which cannot have triggers.",
                   virtual_tables->items[i]);
    report_add(report, TONE_TEXT,
               "Changes are logged in " OWN_CHANGELOG ". Run track again after a schema change.");
    report_add(report, TONE_NOTE,
               "A row that REPLACE removes is logged only if the writer sets PRAGMA "
               "recursive_triggers = ON.");
    report_add(report, TONE_NOTE,
               "The triggers block DROP COLUMN: untrack that table, alter it, and track it again.");
}

bool track_install(const char *path, const StringList *tables, Report *report, Error *error)
{
    StringList tracked = {0};
    StringList virtual_tables = {0};
    Buffer script = {0};
    sqlite3 *database = begin(path, true, error);
    bool done = database && plan(database, tables, &tracked, &script, error) &&
                (tables->count ||
                 database_list(database, &virtual_tables, error,
                               "SELECT name FROM pragma_table_list WHERE type = 'virtual'")) &&
                database_run(database, error, "%s", buffer_string(&script)) &&
                database_run(database, error, "COMMIT");
    if (done) {
        report_tables(report, "Tracking", &tracked);
        report_limits(report, &virtual_tables);
    }
    sqlite3_close(database);
    string_list_free(&tracked);
    string_list_free(&virtual_tables);
    buffer_free(&script);
    return done;
}

/* SQLite has no escapes in names, so such a name can be neither printed nor disguised. */
static bool check_printable(Slice script, Error *error)
{
    Buffer visible = {0};
    text_add_visible_lines(&visible, script);
    bool same = slice_equal(buffer_slice(&visible), script);
    buffer_free(&visible);
    if (!same) {
        error_set(error, ERROR_FAILED,
                  "cannot print the SQL, because a name holds a control character");
        error_hint(error, "Run track without --print.");
    }
    return same;
}

char *track_script(const char *path, const StringList *tables, Error *error)
{
    StringList tracked = {0};
    Buffer script = {0};
    buffer_add(&script, "BEGIN IMMEDIATE;\n");
    sqlite3 *database = begin(path, false, error);
    bool made = database && plan(database, tables, &tracked, &script, error) &&
                check_printable(buffer_slice(&script), error);
    buffer_add(&script, "COMMIT;\n");
    sqlite3_close(database);
    string_list_free(&tracked);
    if (made)
        return buffer_take(&script);
    buffer_free(&script);
    return NULL;
}

static bool choose_removed(sqlite3 *database, const StringList *named, StringList *removed,
                           Error *error)
{
    if (!named->count)
        return triggers_list_tracked(database, removed, error);
    StringList tracked = {0};
    bool sound = triggers_list_tracked(database, &tracked, error) &&
                 resolve(database, named, removed, error);
    for (size_t i = 0; sound && i < removed->count; i++)
        sound = string_list_has(&tracked, removed->items[i]) ||
                FAIL(error, "table \"%s\" is not tracked", removed->items[i]);
    string_list_free(&tracked);
    return sound;
}

typedef struct Leftovers {
    int64_t has_changelog;
    int64_t pending;
} Leftovers;

/* Pending rows are someone's unread changes, and discarding those is advance's job. */
static bool drop_spent_changelog(sqlite3 *database, Leftovers *found, Error *error)
{
    if (!check_own_tables(database, error) ||
        !database_number(database, &found->has_changelog, error,
                         "SELECT count(*) FROM sqlite_master WHERE name = '" OWN_CHANGELOG "'"))
        return false;
    return !found->has_changelog ||
           (database_number(database, &found->pending, error,
                            "SELECT count(*) FROM " OWN_CHANGELOG
                            " WHERE coalesce(consumed, 0) = 0") &&
            (found->pending ||
             database_run(database, error,
                          "DROP TABLE " OWN_CHANGELOG "; DROP TABLE IF EXISTS " OWN_MARKER)));
}

static void report_removal(Report *report, const StringList *removed, Leftovers found)
{
    if (removed->count)
        report_tables(report, "Stopped tracking", removed);
    else
        report_add(report, TONE_TEXT, "No table is tracked.");
    if (found.pending)
        report_add(report, TONE_WARNING,
                   "Kept " OWN_CHANGELOG
                   ", which has %s. To remove it, run \"advance --all\" and then untrack again.",
                   label_plural((uint64_t)found.pending, "pending change").text);
    else if (found.has_changelog)
        report_add(report, TONE_GOOD, "Removed " OWN_CHANGELOG " and " OWN_MARKER ".");
}

bool track_remove(const char *path, const StringList *tables, Report *report, Error *error)
{
    StringList removed = {0};
    Buffer script = {0};
    Leftovers found = {0};
    sqlite3 *database = begin(path, true, error);
    bool done = database && choose_removed(database, tables, &removed, error) &&
                triggers_add_drops(database, &removed, &script, error) &&
                database_run(database, error, "%s", buffer_string(&script)) &&
                (tables->count || drop_spent_changelog(database, &found, error)) &&
                database_run(database, error, "COMMIT");
    if (done)
        report_removal(report, &removed, found);
    sqlite3_close(database);
    string_list_free(&removed);
    buffer_free(&script);
    return done;
}
