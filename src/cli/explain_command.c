#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/explain/explain.h"
#include "diagnose/explain/rehearse.h"

#include <poll.h>
#include <unistd.h>

enum {
    MAX_LOG_BYTES = 64 << 20,
    INPUT_PATIENCE_MS = 500
};

static bool options_name_source(const Arguments *arguments)
{
    const SourceOptions *source = &arguments->source;
    return source->slot || source->connection.database || arguments->connector ||
           arguments->subscription;
}

/* A script may leave standard input open and never write to it. */
static bool has_piped_input(void)
{
    struct pollfd input = {STDIN_FILENO, POLLIN};
    return !isatty(STDIN_FILENO) && poll(&input, 1, INPUT_PATIENCE_MS) > 0;
}

static bool may_rehearse(const Arguments *arguments, Error *error)
{
    if (!arguments->source.subscription)
        return USAGE(error, "--rehearse needs -d SUBSCRIBER --subscription NAME");
    if (!arguments_allow_writing(arguments, "rehearse", error))
        return false;
    char *question = xformat("A rehearsal applies up to %d pending changes on the subscriber, for "
                             "up to %d s, and rolls them back. "
                             "Meanwhile it holds their locks, and it fires replica triggers, whose "
                             "effects outside the transaction stay.",
                             REHEARSAL_CHANGES, REHEARSAL_SECONDS);
    bool confirmed = console_confirm(arguments->yes, question, error);
    free(question);
    return confirmed;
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
    ExplainOptions options = {*log ? log : NULL, arguments->rehearse};
    if (arguments->script)
        options.output =
            strcmp(arguments->script, "skip") == 0 ? EXPLAIN_SKIP_SCRIPT : EXPLAIN_REMOVE_SCRIPT;
    else if (arguments->print)
        options.output = EXPLAIN_SKIP_SCRIPT;
    bool done = explain(&arguments->source, &options, &observer, &report, &script, error);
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
    arguments->may_lack_publisher = true;
    if (!arguments_require_source(arguments, file, error))
        return STATUS_FAILED;
    if (arguments->rehearse && !may_rehearse(arguments, error))
        return status_of(false);
    bool has_log =
        arguments->operand_count > files || !arguments->source.subscription || has_piped_input();
    Buffer log = {0};
    bool done = !has_log || read_log(log_path, &log, error);
    if (done && !show_explanation(arguments, buffer_string(&log), error))
        done = arguments_ask_password(arguments, error) &&
               show_explanation(arguments, buffer_string(&log), error);
    buffer_free(&log);
    return status_of(done);
}
