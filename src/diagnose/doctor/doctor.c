#include "diagnose/doctor/doctor_private.h"

#include "source/kinds.h"

static bool examine_server(Doctor *doctor)
{
    Findings *findings = doctor->findings;
    size_t first = findings->count;
    bool examined = doctor_examine_server(doctor);
    for (size_t i = first; i < findings->count; i++)
        for (size_t j = 0; j < findings->items[i].fixes.count; j++)
            findings->items[i].fixes.items[j].run_on = RUN_ON_PUBLISHER;
    return examined;
}

bool doctor_conclude(Subscriber *subscriber, Findings *findings)
{
    subscriber_add_outcome(subscriber, findings);
    findings_move(findings, &subscriber->causes.findings);
    Doctor doctor = {subscriber->options, subscriber->observer, findings, subscriber->error, true};
    if (subscriber->walk.stream)
        stream_halt(subscriber->walk.stream);
    if (!subscriber->publisher || examine_server(&doctor))
        return true;
    if (subscriber->error->kind == ERROR_CANCELLED)
        return false;
    findings_add(findings, SEVERITY_NOTE, "not_checked", NULL,
                 "Not checked: the publisher, because of an error: %s.",
                 subscriber->error->message);
    error_clear(subscriber->error);
    return true;
}

static bool examine_subscription(Doctor *doctor)
{
    Subscriber subscriber = {doctor->options, doctor->observer, doctor->error};
    bool examined = subscriber_watch(&subscriber);
    if (examined && doctor->seeks_causes)
        examined =
            subscriber_find_causes(&subscriber) && doctor_conclude(&subscriber, doctor->findings);
    else if (examined)
        subscriber_add_outcome(&subscriber, doctor->findings);
    subscriber_free(&subscriber);
    return examined;
}

bool doctor_examine(const SourceOptions *options, bool seeks_causes, Observer *observer,
                    Findings *findings, Error *error)
{
    const SourceKind *kind = source_kind_of(options, error);
    if (!kind)
        return false;
    if (!kind->has_tables) {
        error_set(error, ERROR_FAILED, "cannot examine %s", kind->noun);
        error_hint(error, "Name the slot or the SQLite database that it came from.");
        return false;
    }
    Doctor doctor = {options, observer, findings, error, seeks_causes};
    if (options->subscription)
        return examine_subscription(&doctor);
    if (kind->is_server)
        return examine_server(&doctor);
    if (!doctor_find_broken_triggers(&doctor))
        return false;
    if (!kind->starts_now)
        return doctor_examine_changelog(&doctor);
    findings_add(findings, SEVERITY_NOTE, "no_changelog", NULL,
                 "No changelog is read, so there is no consumer to check. Watching needs nothing "
                 "installed.");
    return true;
}

void doctor_render(const Findings *findings, Report *report)
{
    size_t problems = findings_count(findings, SEVERITY_PROBLEM);
    findings_render(findings, report);
    report_gap(report);
    if (problems)
        report_add(report, TONE_HEADING, "%s found. Nothing was changed.",
                   label_plural(problems, "problem").text);
    else if (findings_count(findings, SEVERITY_OK))
        report_add(report, TONE_GOOD, "No problem found.");
    else
        report_add(report, TONE_HEADING, "No problem found, but no change was seen to arrive.");
}
