#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/slot_health.h"

#include <langinfo.h>

/* Growth shows only between samples. */
static bool sample_briefly(SlotMonitor *monitor, Error *error)
{
    enum {
        SAMPLES = 7,
        INTERVAL_MS = 70
    };
    for (int i = 0; i < SAMPLES; i++) {
        if (!slot_monitor_sample(monitor, NULL, error))
            return false;
        wakeup_wait(NULL, NULL, INTERVAL_MS);
    }
    return true;
}

static bool show_slots(const Arguments *arguments, bool json, uint64_t limit, Report *problems,
                       Error *error)
{
    SlotMonitor *monitor = slot_monitor_create(&arguments->source.connection);
    Report report = {0};
    bool sampled =
        sample_briefly(monitor, error) &&
        slot_monitor_report(monitor, SLOTS_BY_NAME, strcmp(nl_langinfo(CODESET), "UTF-8") != 0,
                            NULL, &report, error);
    if (sampled && json) {
        Buffer out = {0};
        slot_monitor_add_json(monitor, &out);
        fputs(buffer_string(&out), stdout);
        buffer_free(&out);
    } else if (sampled) {
        console_print_report(stdout, &report);
    }
    if (sampled)
        slot_monitor_check(monitor, limit, problems);
    report_free(&report);
    slot_monitor_free(monitor);
    return sampled;
}

ExitStatus run_slots(Arguments *arguments, Error *error)
{
    bool json = arguments_want_json(arguments);
    uint64_t limit = UINT64_MAX;
    if (arguments->max_retained && !parse_size(arguments->max_retained, &limit))
        return status_of(USAGE(error,
                               "invalid size \"%s\" for --max-retained: write it as 500MB or 2GB",
                               arguments->max_retained));
    if (!arguments_settle_connection(arguments, error))
        return STATUS_FAILED;
    Report problems = {0};
    if (!show_slots(arguments, json, limit, &problems, error) &&
        !(arguments_ask_password(arguments, error) &&
          show_slots(arguments, json, limit, &problems, error)))
        return STATUS_FAILED;
    for (size_t i = 0; i < problems.count; i++)
        console_notice("%s", problems.items[i].text);
    ExitStatus status = problems.count ? STATUS_PROBLEM_FOUND : STATUS_DONE;
    report_free(&problems);
    return status;
}
