#include "admin/track.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "sqlite/tracking.h"

typedef bool Operation(const char *path, const StringList *tables, Report *report, Error *error);

static bool print_script(const char *path, const StringList *tables, Report *report, Error *error)
{
    (void)report;
    char *script = tracking_script(path, tables, error);
    if (!script)
        return false;
    fputs(script, stdout);
    free(script);
    return true;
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
    bool done = operation(arguments->operands[0], &tables, &report, error);
    console_print_report(stdout, &report);
    report_free(&report);
    string_list_free(&tables);
    return status_of(done);
}

ExitStatus run_track(Arguments *arguments, Error *error)
{
    return run(arguments, "track", arguments->print ? print_script : track_install, error);
}

ExitStatus run_untrack(Arguments *arguments, Error *error)
{
    return run(arguments, "untrack", track_remove, error);
}
