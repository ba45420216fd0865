#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/backlog/backlog.h"

static bool show_backlog(const SourceOptions *options, bool json, Error *error)
{
    Observer observer = console_observer();
    Report report = {0};
    Buffer out = {0};
    bool done = json ? backlog_add_json(options, &observer, &out, error)
                     : backlog_report(options, NULL, false, &observer, &report, error);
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
    return status_of(show_backlog(&arguments->source, json, error) ||
                     (arguments_ask_password(arguments, error) &&
                      show_backlog(&arguments->source, json, error)));
}
