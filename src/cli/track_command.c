#include "admin/track.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "sqlite/tracking.h"

typedef bool Operation(const Arguments *arguments, const StringList *tables, Report *report,
                       Error *error);

static bool print_script(const Arguments *arguments, const StringList *tables, Report *report,
                         Error *error)
{
    char *script = tracking_script(arguments->operands[0], tables, error);
    if (!script)
        return false;
    fputs(script, stdout);
    free(script);
    return true;
}

static bool install(const Arguments *arguments, const StringList *tables, Report *report,
                    Error *error)
{
    return track_install(arguments->operands[0], tables, arguments->source.force, report, error);
}

static bool uninstall(const Arguments *arguments, const StringList *tables, Report *report,
                      Error *error)
{
    return track_remove(arguments->operands[0], tables, report, error);
}

static ExitStatus run(const Arguments *arguments, const char *name, Operation *operation,
                      Error *error)
{
    if (!arguments->operand_count)
        return status_of(USAGE(error, "%s needs a SQLite file", name));
    if (!arguments->print && !arguments_allow_writing(arguments, name, error))
        return STATUS_FAILED;
    StringList tables = {0};
    for (size_t i = 1; i < arguments->operand_count; i++)
        string_list_add(&tables, xstrdup(arguments->operands[i]));
    Report report = {0};
    bool done = operation(arguments, &tables, &report, error);
    console_print_report(stdout, &report);
    report_free(&report);
    string_list_free(&tables);
    return status_of(done);
}

ExitStatus run_track(Arguments *arguments, Error *error)
{
    return run(arguments, "track", arguments->print ? print_script : install, error);
}

ExitStatus run_untrack(Arguments *arguments, Error *error)
{
    return run(arguments, "untrack", uninstall, error);
}
