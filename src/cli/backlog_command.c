#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/backlog/backlog.h"

static bool show_backlog(const SourceOptions *options, bool json, bool *has_problem, Error *error)
{
    Observer observer = console_observer();
    Report report = {0};
    Buffer out = {0};
    bool done = json ? backlog_add_json(options, &observer, &out, has_problem, error)
                     : backlog_report(options, NULL, false, &observer, &report, has_problem, error);
    fputs(buffer_string(&out), stdout);
    console_print_report(stdout, &report);
    buffer_free(&out);
    report_free(&report);
    return done;
}

ExitStatus run_backlog(Arguments *arguments, Error *error)
{
    bool json = arguments_want_json(arguments);
    if (!arguments_require_source(arguments, arguments_first_operand(arguments), error))
        return STATUS_FAILED;
    bool has_problem = false;
    bool shown = show_backlog(&arguments->source, json, &has_problem, error);
    if (!shown && arguments_ask_password(arguments, error))
        shown = show_backlog(&arguments->source, json, &has_problem, error);
    return shown && has_problem ? STATUS_PROBLEM_FOUND : status_of(shown);
}
