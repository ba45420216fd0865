#include "admin/track.h"

#include "base/units.h"
#include "sqlite/tracking.h"
#include "sqlite/triggers.h"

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

bool track_install(const char *path, const StringList *tables, bool force, Report *report,
                   Error *error)
{
    StringList tracked = {0};
    StringList virtual_tables = {0};
    Buffer script = {0};
    sqlite3 *database = tracking_begin(path, true, error);
    bool done = database && (force || tracking_check_unmanaged(database, error)) &&
                tracking_plan(database, tables, &tracked, &script, error) &&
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

static bool choose_removed(sqlite3 *database, const StringList *named, StringList *removed,
                           Error *error)
{
    if (!named->count)
        return triggers_list_tracked(database, removed, error);
    StringList tracked = {0};
    bool sound = triggers_list_tracked(database, &tracked, error) &&
                 tracking_resolve(database, named, removed, error);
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
    if (!tracking_check_own_tables(database, error) ||
        !database_number(database, &found->has_changelog, error,
                         "SELECT count(*) FROM sqlite_master WHERE name = '" OWN_CHANGELOG "'"))
        return false;
    if (found->has_changelog &&
        !database_number(database, &found->pending, error,
                         "SELECT count(*) FROM " OWN_CHANGELOG " WHERE coalesce(consumed, 0) = 0"))
        return false;
    return database_run(database, error, "DROP TABLE IF EXISTS " OWN_TRACKED) &&
           (found->pending || database_run(database, error,
                                           "DROP TABLE IF EXISTS " OWN_CHANGELOG
                                           "; DROP TABLE IF EXISTS " OWN_MARKER));
}

static bool forget(sqlite3 *database, const StringList *tables, Error *error)
{
    int64_t remembers = false;
    bool sound = database_number(database, &remembers, error,
                                 "SELECT count(*) FROM pragma_table_list('" OWN_TRACKED "')");
    for (size_t i = 0; sound && remembers && i < tables->count; i++)
        sound = database_run(database, error,
                             "DELETE FROM " OWN_TRACKED
                             " WHERE name = %Q COLLATE NOCASE OR name IS NULL",
                             tables->items[i]);
    return sound;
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
    sqlite3 *database = tracking_begin(path, true, error);
    bool done = database && choose_removed(database, tables, &removed, error) &&
                triggers_add_drops(database, &removed, &script, error) &&
                database_run(database, error, "%s", buffer_string(&script)) &&
                (tables->count ? forget(database, &removed, error)
                               : drop_spent_changelog(database, &found, error)) &&
                database_run(database, error, "COMMIT");
    if (done)
        report_removal(report, &removed, found);
    sqlite3_close(database);
    string_list_free(&removed);
    buffer_free(&script);
    return done;
}
