#include "diagnose/explain/explain.h"

#include "diagnose/doctor/doctor.h"
#include "diagnose/explain/rehearse.h"
#include "diagnose/explain/repair.h"

#include <inttypes.h>

/* A report is held in memory. */
enum {
    MAX_REPORTED_CHANGES = 50000
};

static void describe_transaction(const Incident *incident, Report *report)
{
    const Subscriber *subscriber = &incident->subscriber;
    const Transaction *transaction = &subscriber->walk.transaction;
    if (incident->logged && incident->logged->message)
        report_add(report, TONE_WARNING, "%s", incident->logged->message);
    for (size_t i = 0; i < subscriber->causes.findings.count; i++) {
        const Finding *cause = &subscriber->causes.findings.items[i];
        if (!cause->link)
            continue;
        report_add(report, TONE_WARNING, "%s", cause->message);
        report_add_all(report, &cause->evidence);
    }
    report_add(report, TONE_TEXT, "It ends at %s%s%s.", lsn_label(transaction->position).text,
               transaction->time ? " and was committed at " : "",
               transaction->time ? timestamp_local(transaction->time).text : "");
    if (!subscriber->connection && !incident_can_skip(incident))
        report_add(report, TONE_NOTE,
                   "This is inferred: the error names no transaction, and this is the first "
                   "pending one that writes its key.");
    if (!incident->was_rehearsed)
        report_add(report, TONE_NOTE,
                   "Only the first failure is known. With --subscription, --rehearse tries all "
                   "that is pending.");
}

static bool describe_rows(Incident *incident, Report *report, Error *error)
{
    Walk *walk = &incident->subscriber.walk;
    Exporter exporter = {.info = incident_info(incident)};
    report_gap(report);
    report_add(report, TONE_HEADING, "A plain skip would lose all of it: %s",
               label_plural(walk->transaction.changes, "change").text);
    uint64_t shown = 0;
    for (walk_rewind(walk); walk_next_event(walk);) {
        EventKind kind = walk->cursor->event.kind;
        bool is_conflict = incident_obstacle_at(incident, walk->cursor->offset);
        if (!event_is_row_change(kind) && kind != EVENT_TRUNCATE && kind != EVENT_UNDECODABLE)
            continue;
        if (shown++ >= MAX_REPORTED_CHANGES && !is_conflict)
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

static void add_hints(const Causes *causes, Buffer *hint)
{
    for (size_t i = 0; i < causes->findings.count; i++) {
        const Finding *cause = &causes->findings.items[i];
        if (cause->link && !strstr(buffer_string(hint), cause->fixes.items[0].hint))
            buffer_printf(hint, "%s ", cause->fixes.items[0].hint);
    }
}

static void add_removing_fix(const Incident *incident, Finding *finding)
{
    const Causes *causes = &incident->subscriber.causes;
    bool has_script = causes->remedy.statements.count || causes->remedy.refreshes;
    Buffer hint = {0};
    add_hints(causes, &hint);
    if (!hint.length && has_script)
        buffer_add(&hint,
                   "This removes what is in the way, and leaves alone the rows that refer to it. ");
    else if (!hint.length)
        buffer_add(&hint, "Nothing singles out a cause. Correct what the subscriber's log names. ");
    buffer_add(&hint, "The whole transaction applies once nothing else is in its way.");
    ScriptTarget target = incident_script_target(incident);
    Fix *fix = finding_add_fix(finding, has_script ? remedy_script(&causes->remedy, &target) : NULL,
                               "%s", buffer_string(&hint));
    fix->title = xstrdup("1. Lose nothing from the publisher: remove the cause");
    fix->run_on = RUN_ON_SUBSCRIBER;
    fix->touches = remedy_list_tables(&causes->remedy);
    buffer_free(&hint);
}

static void add_skipping_fix(Incident *incident, bool is_for_report, Finding *finding)
{
    const Subscriber *subscriber = &incident->subscriber;
    const char *result = subscriber->causes.obstacles.count
                             ? "It leaves out the changes that fail, and later ones to the same "
                               "rows. The two sides then differ there, and later transactions will "
                               "change any local row that has their key."
                             : "It has every row, so take out the statements that fail.";
    Error error = {0};
    char *tables = NULL;
    Fix *fix;
    if (is_for_report && subscriber->walk.transaction.changes > MAX_REPORTED_CHANGES) {
        fix = finding_add_fix(finding, NULL,
                              "The script is too long to show here; --script skip writes it. %s",
                              result);
    } else {
        char *script = repair_skip_script(incident, &tables, &error);
        if (script)
            fix = finding_add_fix(finding, script,
                                  "This applies the other rows and skips the transaction, or "
                                  "changes nothing if a statement fails. %s",
                                  result);
        else
            fix = finding_add_fix(finding, NULL, "cdcscope %s. %s", error.message,
                                  error.hint ? error.hint : "");
    }
    fix->title = xstrdup("2. Or skip the transaction, and keep the rows that do not conflict");
    fix->run_on = RUN_ON_SUBSCRIBER;
    fix->touches = tables;
    error_clear(&error);
}

static bool find_incident(Incident *incident, const ExplainOptions *options, Findings *findings,
                          Error *error)
{
    Subscriber *subscriber = &incident->subscriber;
    const Transaction *transaction = &subscriber->walk.transaction;
    Report rehearsal = {0};
    bool found = !options->rehearses || rehearse(incident, &rehearsal, error);
    const char *subscription = incident_script_target(incident).subscription;
    Finding *finding =
        findings_add(findings, SEVERITY_PROBLEM, "subscriber_stopped", subscription,
                     "Transaction %" PRIu64 " stops the subscriber", transaction->xid);
    finding->link = transaction->has_xid ? xformat("xid:%" PRIu64, transaction->xid) : NULL;
    describe_transaction(incident, &finding->evidence);
    found = found && describe_rows(incident, &finding->evidence, error);
    if (rehearsal.count) {
        report_gap(&finding->evidence);
        report_add(&finding->evidence, TONE_HEADING, "The rehearsal");
        report_add_all(&finding->evidence, &rehearsal);
    }
    report_free(&rehearsal);
    add_removing_fix(incident, finding);
    add_skipping_fix(incident, options->output == EXPLAIN_REPORT, finding);
    if (!subscriber->connection && !incident->logged->subscription)
        findings_add(
            findings, SEVERITY_NOTE, "subscription_assumed", subscription,
            "The subscription is taken to be called \"%s\". Attach with --subscription to be sure.",
            subscription);
    return found;
}

static void render_notes(const Findings *findings, Report *report)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].severity == SEVERITY_NOTE)
            report_add(report, TONE_NOTE, "%s", findings->items[i].message);
}

static void render(const Incident *incident, const Findings *findings, Report *report)
{
    ReportLine *title = report_add(report, TONE_HEADING, "%s", findings->items[0].message);
    title->link = xstrdup(findings->items[0].link);
    finding_render_body(&findings->items[0], report);
    report_gap(report);
    render_notes(findings, report);
    render_notes(&incident->subscriber.causes.findings, report);
}

static bool add_script(const Fix *fix, Buffer *script, Error *error)
{
    if (!fix->sql) {
        error_set(error, ERROR_FAILED, "there is no such script for this incident");
        error_detail(error, "%s", fix->hint);
        return false;
    }
    Report heading = {0};
    report_add(&heading, TONE_TEXT, "-- Run on the subscriber. It touches %s.",
               fix->touches ? fix->touches : "no table");
    buffer_printf(script, "%s\n%s", heading.items[0].text, fix->sql);
    report_free(&heading);
    return true;
}

/* The first pending transaction is not to blame for a lock, or for a subscription that is off. */
static bool blames_transaction(const Incident *incident, const ExplainOptions *options)
{
    const Subscriber *subscriber = &incident->subscriber;
    if (!subscriber->has_transaction)
        return false;
    if (incident->logged || (options->rehearses && subscriber->flow != FLOW_BLOCKED))
        return true;
    if (subscriber->causes.is_server_at_fault)
        return false;
    if (subscriber->causes.stopping && subscriber->flow != FLOW_BLOCKED)
        return true;
    bool has_failed = subscriber->state.disables_on_error && subscriber->state.apply_errors;
    return subscriber->flow == FLOW_FAILING || (subscriber->flow == FLOW_DISABLED && has_failed);
}

static bool add_subscriber_scripts(const Findings *findings, Buffer *script, Error *error)
{
    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        if (finding->fixes.count && finding->fixes.items[0].sql &&
            finding->fixes.items[0].run_on == RUN_ON_SUBSCRIBER)
            add_script(&finding->fixes.items[0], script, error);
    }
    return script->length;
}

/* With no transaction at fault, the doctor's findings are the explanation. */
static bool explain_otherwise(Incident *incident, const ExplainOptions *options, Findings *findings,
                              Report *report, Buffer *script)
{
    Subscriber *subscriber = &incident->subscriber;
    Error *error = subscriber->error;
    if (!doctor_conclude(subscriber, findings))
        return false;
    bool has_problem = findings_count(findings, SEVERITY_PROBLEM);
    if (options->output == EXPLAIN_REPORT && (has_problem || !options->log_text)) {
        doctor_render(findings, report);
        return true;
    }
    if (options->output == EXPLAIN_REMOVE_SCRIPT && add_subscriber_scripts(findings, script, error))
        return true;
    error_set(error, ERROR_FAILED, "no transaction stops subscription \"%s\"",
              subscriber->options->subscription);
    error_hint(error, "%s",
               has_problem ? "\"cdcscope doctor\" says what does."
                           : "The error may be over, or belong to another subscription.");
    return false;
}

bool explain(const SourceOptions *source, const ExplainOptions *options, Observer *observer,
             Report *report, Buffer *script, Error *error)
{
    Incident incident = {0};
    Findings findings = {0};
    bool explained = incident_trace(source, options->log_text, observer, &incident, error);
    if (explained && !blames_transaction(&incident, options)) {
        explained = explain_otherwise(&incident, options, &findings, report, script);
    } else if (explained) {
        explained = find_incident(&incident, options, &findings, error);
        if (explained && options->output == EXPLAIN_REPORT)
            render(&incident, &findings, report);
        else if (explained)
            explained =
                add_script(&findings.items[0].fixes.items[options->output == EXPLAIN_SKIP_SCRIPT],
                           script, error);
    }
    findings_free(&findings);
    incident_free(&incident);
    return explained;
}
