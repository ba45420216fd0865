#include "base/signals.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/verify/output.h"

#include <signal.h>
#include <unistd.h>

/* The first operand is the source, unless an option names a server. */
static bool read_arguments(Arguments *arguments, VerifyOptions *options, Error *error)
{
    const SourceOptions *source = &arguments->source;
    const ConnectionOptions *connection = &source->connection;
    bool names_server = connection->database || connection->host || connection->port ||
                        connection->user || source->slot || source->temporary ||
                        arguments->subscription || arguments->connector;
    const char *operand = arguments_first_operand(arguments);
    bool is_uri = operand && strstr(operand, "://") && !connection->database;
    const char *file = names_server && !is_uri ? NULL : operand;
    if (!arguments->target && !arguments->subscription)
        return USAGE(error, "verify needs --subscription NAME or --target TARGET");
    for (size_t i = file != NULL; i < arguments->operand_count; i++)
        string_list_add(&options->tables, xstrdup(arguments->operands[i]));
    /* A subscription that has lost its slot can still be compared. */
    arguments->may_lack_slot = true;
    return arguments_verify_options(arguments, options, error) &&
           arguments_require_source(arguments, file, error);
}

/* Signals end the work on the servers before they end us. */
static bool run(const VerifyOptions *options, Wakeup *interrupt, Verification *verification,
                Error *error)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, 0};
    Observer observer = console_observer();
    observer.waiting = console_show_progress;
    observer.cancel = interrupt;
    Signals *signals = signals_watch(endings, interrupt);
    verification_free(verification);
    bool done = verify_run(options, &observer, verification, error);
    signals_release(signals);
    return done;
}

static void print_remarks(const Verification *verification)
{
    Report remarks = {0};
    verification_add_remarks(verification, &remarks);
    for (size_t i = 0; i < remarks.count; i++)
        console_notice("%s", remarks.items[i].text);
    report_free(&remarks);
}

/* Prints the errors of all tables but the last, which becomes the command's. */
static ExitStatus conclude(const Verification *verification, Error *error)
{
    Agreement agreement = verification_agreement(verification);
    if (agreement != AGREEMENT_UNKNOWN)
        return agreement == AGREEMENT_PROVEN ? STATUS_DONE : STATUS_PROBLEM_FOUND;
    for (size_t i = 0; i < verification->plan.pairs.count; i++) {
        const Error *own = &verification->plan.pairs.items[i].outcome.error;
        if (!own->message)
            continue;
        console_print_error(error);
        error_copy(error, own);
    }
    if (!error->message)
        error_set(error, ERROR_FAILED, "could not settle %s",
                  label_plural(verification_totals(verification).unsettled, "row").text);
    return STATUS_FAILED;
}

static ExitStatus print(Verification *verification, const char *format_name, Error *error)
{
    const VerifyFormat *format = verify_format_named(format_name ? format_name : "text");
    if (!format->write(verification, stdout, error) || !console_flush(error))
        return STATUS_FAILED;
    if (!format->has_remarks)
        print_remarks(verification);
    return conclude(verification, error);
}

ExitStatus run_verify(Arguments *arguments, Error *error)
{
    VerifyOptions options = {0};
    Verification verification = {0};
    Wakeup interrupt;
    wakeup_init(&interrupt);
    bool done = read_arguments(arguments, &options, error) &&
                run(&options, &interrupt, &verification, error);
    if (!done && arguments_ask_password(arguments, error))
        done = run(&options, &interrupt, &verification, error);
    ExitStatus status = done ? print(&verification, arguments->format, error) : STATUS_FAILED;
    verification_free(&verification);
    wakeup_destroy(&interrupt);
    string_list_free(&options.tables);
    return status;
}
