#include "diagnose/explain/explain.h"

#include "diagnose/explain/repair.h"
#include "export/export.h"
#include "report/finding.h"

#include <inttypes.h>

/* A report is held in memory. */
enum {
    MAX_REPORTED_CHANGES = 50000
};

/* A subscription's slot has its name, unless that was chosen otherwise. */
static const char *subscription_of(const SourceOptions *options, const Incident *incident)
{
    const char *slot = incident_info(incident)->name;
    if (options->subscription)
        return options->subscription;
    if (incident->logged.subscription)
        return incident->logged.subscription;
    return slot ? slot : "subscription_name";
}

bool explain_add_script(const SourceOptions *options, const char *log_text, Observer *observer,
                        Buffer *script, Error *error)
{
    Incident incident = {0};
    bool written = incident_trace(options, log_text, observer, &incident, error) &&
                   repair_add_skip(&incident, subscription_of(options, &incident), script, error);
    incident_free(&incident);
    return written;
}

static void describe_transaction(const Incident *incident, Report *report)
{
    const Transaction *transaction = &incident->walk.transaction;
    if (incident->logged.message)
        report_add(report, TONE_WARNING, "%s", incident->logged.message);
    report_add(report, TONE_TEXT, "It ends at %s%s%s.", lsn_label(transaction->position).text,
               transaction->time ? " and was committed at " : "",
               transaction->time ? timestamp_local(transaction->time).text : "");
    if (incident_is_inferred(incident))
        report_add(report, TONE_NOTE,
                   "This is inferred: the error names no transaction, and this is the first "
                   "pending one that writes its key.");
}

static bool describe_rows(Incident *incident, Report *report, Error *error)
{
    Walk *walk = &incident->walk;
    Exporter exporter = {.info = incident_info(incident)};
    report_gap(report);
    report_add(report, TONE_HEADING, "A plain skip would lose all of it: %s",
               label_plural(walk->transaction.changes, "change").text);
    uint64_t shown = 0;
    for (walk_rewind(walk); walk_next_event(walk);) {
        EventKind kind = walk->cursor->event.kind;
        bool is_conflict = walk->cursor->offset == incident->conflict;
        if ((!event_is_row_change(kind) && kind != EVENT_TRUNCATE && kind != EVENT_UNDECODABLE) ||
            (shown++ >= MAX_REPORTED_CHANGES && !is_conflict))
            continue;
        export_text(&exporter, &walk->transaction, cursor_event(walk->cursor));
        Slice line = slice_trim(buffer_slice(&exporter.out));
        report_add(report, TONE_ROW, "%-9s %.*s", is_conflict ? "conflict" : "", SLICE_ARGS(line));
        buffer_clear(&exporter.out);
    }
    if (shown > MAX_REPORTED_CHANGES)
        report_add(report, TONE_NOTE,
                   "Only the first %s are listed; \"cdcscope dump --filter xid:%" PRIu64
                   "\" has them all.",
                   label_count(MAX_REPORTED_CHANGES).text, walk->transaction.xid);
    exporter_free(&exporter);
    return incident_check_read(incident, error);
}

static void add_lossless_fix(Incident *incident, const char *subscription, Finding *finding)
{
    const char *title = "1. Lose nothing from the publisher: remove the cause";
    const char *hint =
        "The error does not single out a row. Correct what it names on the subscriber; "
        "for a missing table or column, \"cdcscope doctor --subscription\" prints the "
        "fix. The whole transaction then applies at the next try:";
    if (incident->conflict != OFFSET_NONE) {
        title = "1. Lose nothing from the publisher: remove the conflicting local row";
        hint = "The whole transaction then applies, unless another row conflicts too. Run this "
               "on the subscriber as a superuser. It shows the row as it goes, and leaves "
               "alone the rows that refer to it:";
    }
    Buffer sql = {0};
    repair_add_removal(incident, subscription, &sql);
    Fix *fix = finding_add_fix(finding, buffer_take(&sql), "%s", hint);
    fix->title = xstrdup(title);
    fix->run_on = RUN_ON_SUBSCRIBER;
}

static Fix *add_skipping_script(Incident *incident, const char *subscription, Finding *finding)
{
    const char *result = incident->conflict == OFFSET_NONE
                             ? "The script has every row. Take out the statements that fail."
                             : "The local row stays, so the two sides differ there.";
    if (incident->walk.transaction.changes > MAX_REPORTED_CHANGES)
        return finding_add_fix(
            finding, NULL,
            "The script is too long to show here; \"cdcscope explain --print\" writes it. %s",
            result);
    Buffer script = {0};
    Error error = {0};
    Fix *fix;
    if (repair_add_skip(incident, subscription, &script, &error))
        fix = finding_add_fix(
            finding, buffer_take(&script),
            "Run this on the subscriber as a superuser. The rows go in before the skip, or "
            "later changes to them would be dropped. If a statement fails, nothing is skipped "
            "and the subscription stays disabled: take that statement out and run the script "
            "again. %s",
            result);
    else
        fix = finding_add_fix(finding, NULL, "cdcscope %s. %s %s", error.message,
                              error.detail ? error.detail : "", error.hint ? error.hint : "");
    error_clear(&error);
    buffer_free(&script);
    return fix;
}

static bool find_incident(const SourceOptions *options, Incident *incident, Findings *findings,
                          Error *error)
{
    const char *subscription = subscription_of(options, incident);
    Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "subscriber_stopped", subscription,
                                    "Transaction %" PRIu64 " stops the subscriber",
                                    incident->walk.transaction.xid);
    describe_transaction(incident, &finding->evidence);
    if (!describe_rows(incident, &finding->evidence, error))
        return false;
    add_lossless_fix(incident, subscription, finding);
    Fix *skip = add_skipping_script(incident, subscription, finding);
    skip->title = xstrdup("2. Or skip the transaction, and keep the rows that do not conflict");
    skip->run_on = RUN_ON_SUBSCRIBER;
    if (!options->subscription && !incident->logged.subscription)
        findings_add(findings, SEVERITY_NOTE, "subscription_assumed", subscription,
                     "The subscription is taken to be called \"%s\". Attach with --subscription "
                     "to be sure.",
                     subscription);
    return true;
}

static void render(const Findings *findings, const Transaction *transaction, Report *report)
{
    ReportLine *title = report_add(report, TONE_HEADING, "%s", findings->items[0].message);
    title->link = transaction->has_xid ? xformat("xid:%" PRIu64, transaction->xid) : NULL;
    finding_render_body(&findings->items[0], report);
    for (size_t i = 1; i < findings->count; i++) {
        report_gap(report);
        report_add(report, TONE_NOTE, "%s", findings->items[i].message);
    }
}

bool explain_report(const SourceOptions *options, const char *log_text, Observer *observer,
                    Report *report, Error *error)
{
    Incident incident = {0};
    Findings findings = {0};
    bool explained = incident_trace(options, log_text, observer, &incident, error) &&
                     find_incident(options, &incident, &findings, error);
    if (explained)
        render(&findings, &incident.walk.transaction, report);
    findings_free(&findings);
    incident_free(&incident);
    return explained;
}
