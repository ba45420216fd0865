#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/explain/explain.h"

#include <unistd.h>

enum {
    MAX_LOG_BYTES = 64 << 20
};

static bool options_name_source(const Arguments *arguments)
{
    const SourceOptions *source = &arguments->source;
    return source->slot || source->connection.database || arguments->connector ||
           arguments->subscription;
}

static bool read_log(const char *path, Buffer *log, Error *error)
{
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
        console_notice("paste the subscriber's error, then press Enter and Ctrl-D");
    if (input_read(path, MAX_LOG_BYTES, log, error))
        return true;
    if (log->length > MAX_LOG_BYTES)
        error_hint(error, "Only the last error counts, so pipe in the end of the log with tail.");
    return false;
}

static bool show_explanation(const Arguments *arguments, const char *log, Error *error)
{
    Observer observer = console_observer();
    Report report = {0};
    Buffer script = {0};
    bool done = arguments->print
                    ? explain_add_script(&arguments->source, log, &observer, &script, error)
                    : explain_report(&arguments->source, log, &observer, &report, error);
    if (done) {
        fputs(buffer_string(&script), stdout);
        console_print_report(stdout, &report);
    }
    buffer_free(&script);
    report_free(&report);
    return done;
}

ExitStatus run_explain(Arguments *arguments, Error *error)
{
    size_t files = arguments->operand_count == 2 ||
                   (arguments->operand_count && !options_name_source(arguments));
    const char *file = files ? arguments->operands[0] : NULL;
    const char *log_path = arguments->operand_count > files ? arguments->operands[files] : "-";
    if (file && strcmp(file, "-") == 0 && strcmp(log_path, "-") == 0)
        return status_of(
            USAGE(error, "cannot read both the capture and the log from standard input"));
    Buffer log = {0};
    bool done = arguments_require_source(arguments, file, error) &&
                read_log(log_path, &log, error) &&
                (show_explanation(arguments, buffer_string(&log), error) ||
                 (arguments_ask_password(arguments, error) &&
                  show_explanation(arguments, buffer_string(&log), error)));
    buffer_free(&log);
    return status_of(done);
}
