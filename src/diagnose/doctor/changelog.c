/* Whether a SQLite changelog gets every change, and whether anything takes them. */
#include "diagnose/doctor/doctor_private.h"

#include "admin/track.h"
#include "diagnose/backlog/verdict.h"
#include "sqlite/layout.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"

static void advise_own_triggers(Doctor *doctor, const StringList *tables)
{
    Error error = {0};
    char *script = track_script(doctor->options->path, tables, &error);
    report_add(
        doctor->report, TONE_TEXT,
        "What was not logged cannot be recovered. To log it from now on, run \"cdcscope track\"%s",
        script ? ", or this:" : ".");
    report_add_code(doctor->report, script);
    /* The script can be pages long, and this stays in sight below it. */
    report_add(&doctor->notes, TONE_NOTE,
               "In short, \"cdcscope track\" on this file renews the triggers.");
    free(script);
    error_clear(&error);
}

/* Only their author knows how another program's triggers spell an operation or a value. */
static void advise_triggers(Doctor *doctor, const Layout *layout, const StringList *tables)
{
    if (sqlite3_stricmp(layout->changelog, OWN_CHANGELOG) == 0)
        advise_own_triggers(doctor, tables);
    else
        report_add(
            doctor->report, TONE_TEXT,
            "What was not logged cannot be recovered. Extend the triggers that write to \"%s\", or "
            "run \"cdcscope track\" for a second changelog that covers everything.",
            layout->changelog);
}

static bool check_triggers(Doctor *doctor, sqlite3 *database, const Layout *layout,
                           const char *name, StringList *faulty)
{
    Arena arena = {0};
    Relation *table = NULL;
    Coverage missing = {0};
    bool checked = table_describe(database, &arena, slice_of(name), &table, doctor->error) &&
                   (!table || table_find_uncovered(database, layout->changelog, table, &missing,
                                                   doctor->error));
    char *operations = string_list_join(&missing.operations, ", ");
    char *columns = string_list_join(&missing.columns, ", ");
    if (*operations)
        doctor_find(doctor, "Table \"%s\" has no trigger that logs %s.", name, operations);
    if (*columns)
        doctor_find(doctor, "The triggers on table \"%s\" are stale: they leave out %s.", name,
                    columns);
    if (*operations || *columns)
        string_list_add(faulty, xstrdup(name));
    free(operations);
    free(columns);
    string_list_free(&missing.operations);
    string_list_free(&missing.columns);
    arena_free(&arena);
    return checked;
}

static void check_consumer(Doctor *doctor, const Layout *layout, const BacklogStats *stats)
{
    if (!layout->columns[ROLE_CONSUMED])
        report_add(&doctor->notes, TONE_NOTE,
                   "Changelog \"%s\" does not record what has been consumed, so its consumer was "
                   "not checked.",
                   layout->changelog);
    if (!changelog_is_neglected(stats))
        return;
    doctor_find(doctor, "Nobody consumes changelog \"%s\", which has %s%s%s.", layout->changelog,
                label_plural(stats->tally.changes, "pending change").text,
                stats->oldest ? " since " : "",
                stats->oldest ? timestamp_local(stats->oldest).text : "");
    report_add(doctor->report, TONE_TEXT,
               "It grows with every write. Start its consumer, or discard the rows for good:");
    char *fix =
        sqlite3_mprintf("DELETE FROM \"%w\" WHERE \"%w\" <= %lld;", layout->changelog,
                        layout->columns[ROLE_SEQ], (long long)stats->walk.transaction.position);
    report_add(doctor->report, TONE_CODE, "%s", fix);
    sqlite3_free(fix);
}

static bool examine(Doctor *doctor, const BacklogStats *stats)
{
    Layout layout = {0};
    StringList tables = {0};
    StringList faulty = {0};
    sqlite3 *database = database_open_to_look(doctor->options->path, doctor->error);
    bool examined = database && layout_find(database, doctor->options, &layout, doctor->error) &&
                    tables_list(database, layout.only_table, &tables, doctor->error);
    for (size_t i = 0; examined && i < tables.count; i++)
        if (sqlite3_stricmp(tables.items[i], layout.changelog) != 0 &&
            !table_is_own(tables.items[i]))
            examined = check_triggers(doctor, database, &layout, tables.items[i], &faulty);
    if (faulty.count)
        advise_triggers(doctor, &layout, &faulty);
    if (examined)
        check_consumer(doctor, &layout, stats);
    string_list_free(&tables);
    string_list_free(&faulty);
    layout_free(&layout);
    sqlite3_close(database);
    return examined;
}

static bool is_database(Doctor *doctor)
{
    SourceOptions options = options_for_pending(doctor->options);
    bool is_piped = strcmp(options.path, "-") == 0;
    Source *source =
        is_piped ? NULL : source_open(&options, doctor->observer->cancel, doctor->error);
    bool is_live = source && !source->info.is_archive;
    if (!is_live && (source || is_piped)) {
        error_set(doctor->error, ERROR_FAILED, "cannot examine a recording or a capture");
        error_hint(doctor->error, "Name the slot or the SQLite database that it came from.");
    }
    source_close(source);
    return is_live;
}

bool doctor_examine_changelog(Doctor *doctor)
{
    BacklogStats stats = {0};
    bool examined =
        is_database(doctor) &&
        backlog_stats_gather(doctor->options, NULL, doctor->observer, &stats, doctor->error) &&
        examine(doctor, &stats);
    backlog_stats_free(&stats);
    return examined;
}
