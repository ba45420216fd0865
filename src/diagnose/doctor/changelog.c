/* Whether a SQLite changelog gets every change, and whether anything takes them. */
#include "diagnose/doctor/doctor_private.h"

#include "base/text.h"
#include "diagnose/backlog/verdict.h"
#include "sqlite/coverage.h"
#include "sqlite/layout.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"

/* Only their author knows how another program's triggers spell an operation or a value. */
static void advise_triggers(Doctor *doctor, const Layout *layout, Finding *finding)
{
    if (layout->dialect != DIALECT_OWN) {
        finding_add_fix(
            finding, NULL,
            "What was not logged cannot be recovered. Extend the triggers that write to \"%s\", or "
            "run \"cdcscope track\" for a second changelog that covers everything.",
            layout->changelog);
        return;
    }
    char *path = shell_word(doctor->options->path);
    char *table = shell_word(finding->object);
    finding_add_fix(finding, NULL,
                    "What was not logged cannot be recovered. To log it from now on, run: cdcscope "
                    "track %s %s%s",
                    path, *finding->object == '-' ? "-- " : "", table);
    free(path);
    free(table);
}

static bool check_triggers(Doctor *doctor, sqlite3 *database, const Layout *layout,
                           const char *name)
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
        advise_triggers(doctor, layout,
                        findings_add(doctor->findings, SEVERITY_PROBLEM, "missing_trigger", name,
                                     "Table \"%s\" has no trigger that logs %s.", name,
                                     operations));
    if (*columns)
        advise_triggers(doctor, layout,
                        findings_add(doctor->findings, SEVERITY_PROBLEM, "stale_triggers", name,
                                     "The triggers on table \"%s\" are stale: they leave out %s.",
                                     name, columns));
    if (missing.has_former_name || missing.is_out_of_order)
        advise_triggers(doctor, layout,
                        findings_add(doctor->findings, SEVERITY_PROBLEM, "stale_triggers", name,
                                     "The triggers on table \"%s\" are stale: %s.", name,
                                     missing.has_former_name
                                         ? "they log it under a former name"
                                         : "a newer trigger fires first, and can put the log out "
                                           "of order or cancel it"));
    free(operations);
    free(columns);
    coverage_free(&missing);
    arena_free(&arena);
    return checked;
}

static void check_consumer(Doctor *doctor, const Layout *layout, const BacklogStats *stats)
{
    if (!layout->columns[ROLE_CONSUMED])
        findings_add(doctor->findings, SEVERITY_NOTE, "consumer_not_checked", layout->changelog,
                     "Changelog \"%s\" does not record what has been consumed, so its consumer was "
                     "not checked.",
                     layout->changelog);
    if (!stats->tally.changes || (stats->status.confirmed && !changelog_is_neglected(stats)))
        findings_add(doctor->findings, SEVERITY_OK, "changelog_works", layout->changelog,
                     "No row of changelog \"%s\" has waited for long.", layout->changelog);
    if (!changelog_is_neglected(stats))
        return;
    Finding *finding = findings_add(
        doctor->findings, SEVERITY_PROBLEM, "no_consumer", layout->changelog,
        "Nobody consumes changelog \"%s\", which has %s%s%s.", layout->changelog,
        label_plural(stats->tally.changes, "pending change").text, stats->oldest ? " since " : "",
        stats->oldest ? timestamp_local(stats->oldest).text : "");
    char *fix =
        sqlite3_mprintf("DELETE FROM \"%w\" WHERE \"%w\" <= %lld;", layout->changelog,
                        layout->columns[ROLE_SEQ], (long long)stats->walk.transaction.position);
    finding_add_fix(finding, xstrdup(fix),
                    "It grows with every write. Start its consumer, or discard the rows for good:");
    sqlite3_free(fix);
}

static bool examine(Doctor *doctor, const BacklogStats *stats)
{
    Layout layout = {0};
    StringList tables = {0};
    const SourceOptions *options = doctor->options;
    LayoutHints hints = {options->path, options->changelog, options->columns};
    sqlite3 *database = database_open_to_look(options->path, doctor->error);
    bool examined = database && layout_find(database, &hints, &layout, doctor->error) &&
                    tables_list(database, layout.only_table, &tables, doctor->error);
    for (size_t i = 0; examined && doctor->seeks_causes && i < tables.count; i++)
        if (sqlite3_stricmp(tables.items[i], layout.changelog) != 0 &&
            !table_is_own(tables.items[i]))
            examined = check_triggers(doctor, database, &layout, tables.items[i]);
    if (examined && findings_count(doctor->findings, SEVERITY_PROBLEM) > 1 &&
        layout.dialect == DIALECT_OWN)
        findings_add(doctor->findings, SEVERITY_NOTE, "run_track", layout.changelog,
                     "\"cdcscope track\" with no table named renews the triggers of all.");
    if (examined)
        check_consumer(doctor, &layout, stats);
    string_list_free(&tables);
    layout_free(&layout);
    sqlite3_close(database);
    return examined;
}

bool doctor_examine_changelog(Doctor *doctor)
{
    BacklogStats stats = {0};
    bool examined =
        backlog_stats_gather(doctor->options, NULL, doctor->observer, &stats, doctor->error) &&
        examine(doctor, &stats);
    backlog_stats_free(&stats);
    return examined;
}
