#include "admin/advance.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"

#include <signal.h>
#include <unistd.h>

static bool read_request(const Arguments *arguments, AdvanceRequest *request, Error *error)
{
    *request = (AdvanceRequest){.kind = arguments->to            ? TARGET_POSITION
                                        : arguments->through_xid ? TARGET_XID
                                                                 : TARGET_ALL,
                                .force = arguments->source.force,
                                .keeps_changes = arguments->save};
    if ((arguments->to != NULL) + (arguments->through_xid != NULL) + arguments->all != 1)
        return USAGE(error, "advance needs exactly one of --to, --through-xid and --all");
    if (arguments->to && !position_parse(slice_of(arguments->to), &request->value))
        return USAGE(
            error, "invalid position \"%s\": write an LSN such as 0/1A2B3C8, or a sequence number",
            arguments->to);
    if (arguments->through_xid &&
        !slice_to_number(slice_of(arguments->through_xid), &request->value))
        return USAGE(error, "invalid transaction ID \"%s\"", arguments->through_xid);
    return true;
}

/* From here on a signal cancels, so that the user learns where the source is. */
static bool save_and_move(const char *path, AdvancePlan *plan, Error *error)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, 0};
    Wakeup interrupt;
    wakeup_init(&interrupt);
    Signals *signals = signals_watch(endings, &interrupt);
    Observer observer = console_observer();
    observer.cancel = &interrupt;
    bool saved = path && advance_save(plan, path, error);
    bool done = (saved || !path) &&
                (advance_plan_is_empty(plan) || advance_execute(plan, &observer, error));
    if (saved && !done && !plan->may_have_moved)
        unlink(path);
    signals_release(signals);
    wakeup_destroy(&interrupt);
    return done;
}

static bool carry_out(const Arguments *arguments, AdvancePlan *plan, Error *error)
{
    bool moves = !advance_plan_is_empty(plan);
    Report preview = {0};
    if (moves)
        advance_plan_describe(plan, &preview);
    console_print_report(stdout, &preview);
    report_free(&preview);
    if (moves && arguments->dry_run) {
        console_notice("this was a dry run; nothing was consumed");
        return true;
    }
    bool saves = arguments->save && !arguments->dry_run;
    /* A preview that nobody can read confirms nothing. */
    if (!console_flush(error) || !advance_plan_check(plan, error) ||
        (moves && !console_confirm(arguments->yes, "Advance?", error)))
        return false;
    if (!save_and_move(saves ? arguments->save : NULL, plan, error))
        return false;
    if (saves)
        console_notice("saved what was consumed in \"%s\"", arguments->save);
    char *outcome = advance_describe_outcome(plan);
    Report result = {0};
    report_add(&result, TONE_GOOD, "%s%s", moves ? "" : "nothing to consume: ", outcome);
    console_print_report(stdout, &result);
    report_free(&result);
    free(outcome);
    return true;
}

ExitStatus run_advance(Arguments *arguments, Error *error)
{
    AdvanceRequest request;
    if (!read_request(arguments, &request, error))
        return STATUS_USAGE;
    if (!arguments->dry_run && !arguments_allow_writing(arguments, "advance", error))
        return STATUS_FAILED;
    if (arguments->save && access(arguments->save, F_OK) == 0)
        return status_of(FAIL(error, "file \"%s\" already exists", arguments->save));
    /* This settles the password, which the plan's own connections then use. */
    Source *source = arguments_open_source(arguments, error);
    if (!source)
        return STATUS_FAILED;
    source_close(source);
    Observer observer = console_observer();
    AdvancePlan plan = {0};
    bool done = advance_plan(&arguments->source, &request, NULL, &observer, &plan, error) &&
                carry_out(arguments, &plan, error);
    advance_plan_free(&plan);
    return status_of(done);
}
