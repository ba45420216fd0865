#include "admin/capture_ddl.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/password.h"

static bool preview(Arguments *arguments, DdlAction action, Error *error)
{
    const ConnectionOptions *connection = &arguments->source.connection;
    Report report = {0};
    bool described = capture_ddl_preview(connection, action, &report, error) ||
                     (arguments_ask_password(arguments, error) &&
                      capture_ddl_preview(connection, action, &report, error));
    console_print_report(stdout, &report);
    report_free(&report);
    return described;
}

ExitStatus run_capture_ddl(Arguments *arguments, Error *error)
{
    DdlAction action = arguments->remove ? DDL_REMOVE : DDL_INSTALL;
    if (arguments->install ? arguments->remove : !arguments->remove && !arguments->print)
        return status_of(USAGE(error, "capture-ddl needs one of --print, --install and --remove"));
    if (arguments->print) {
        fputs(capture_ddl_script(action), stdout);
        return STATUS_DONE;
    }
    bool done =
        arguments_allow_writing(arguments, "change the event trigger", error) &&
        arguments_settle_connection(arguments, error) && preview(arguments, action, error) &&
        console_confirm(arguments->yes, action == DDL_INSTALL ? "Install?" : "Remove?", error) &&
        capture_ddl_run(&arguments->source.connection, action, error);
    if (done)
        puts(action == DDL_INSTALL ? "the event triggers are installed"
                                   : "the event triggers are removed");
    return status_of(done);
}
