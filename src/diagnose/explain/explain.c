#include "diagnose/explain/explain.h"

#include "diagnose/explain/repair.h"
#include "export/export.h"

#include <inttypes.h>

/* A report is held in memory. */
enum {
    MAX_REPORTED_CHANGES = 50000
};

/* A subscription's slot has its name, unless that was chosen otherwise. */
static const char *subscription_of(const SourceOptions *options, const Incident *incident)
{
    const char *slot = incident_info(incident)->name;
    return options->subscription           ? options->subscription
           : incident->logged.subscription ? incident->logged.subscription
           : slot                          ? slot
                                           : "subscription_name";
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
    ReportLine *title = report_add(
        report, TONE_HEADING, "Transaction %" PRIu64 " stops the subscriber", transaction->xid);
    title->link = transaction->has_xid ? xformat("xid:%" PRIu64, transaction->xid) : NULL;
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

static void describe_lossless_way(Incident *incident, const char *subscription, Report *report)
{
    Buffer sql = {0};
    report_gap(report);
    if (incident->conflict != OFFSET_NONE) {
        report_add(report, TONE_HEADING,
                   "1. Lose nothing from the publisher: remove the conflicting local row");
        report_add(report, TONE_TEXT,
                   "The whole transaction then applies, unless another row conflicts too. Run this "
                   "on the subscriber as a superuser. It shows the row as it goes, and leaves "
                   "alone the rows that refer to it:");
    } else {
        report_add(report, TONE_HEADING, "1. Lose nothing from the publisher: remove the cause");
        report_add(report, TONE_TEXT,
                   "The error does not single out a row. Correct what it names on the subscriber; "
                   "for a missing table or column, \"cdcscope doctor --subscription\" prints the "
                   "fix. The whole transaction then applies at the next try:");
    }
    repair_add_removal(incident, subscription, &sql);
    report_add_code(report, buffer_string(&sql));
    buffer_free(&sql);
}

static void describe_skipping_way(Incident *incident, const char *subscription, Report *report)
{
    report_gap(report);
    report_add(report, TONE_HEADING,
               "2. Or skip the transaction, and keep the rows that do not conflict");
    report_add(
        report, TONE_TEXT,
        "Run this on the subscriber as a superuser. The rows go in before the skip, or "
        "later changes to them would be dropped. If a statement fails, nothing is skipped "
        "and the subscription stays disabled: take that statement out and run the script again.");
    if (incident->conflict == OFFSET_NONE)
        report_add(report, TONE_WARNING,
                   "The script has every row. Take out the statements that fail.");
    else
        report_add(report, TONE_NOTE, "The local row stays, so the two sides differ there.");
    if (incident->walk.transaction.changes > MAX_REPORTED_CHANGES) {
        report_add(report, TONE_NOTE,
                   "The script is too long to show here; \"cdcscope explain --print\" writes it.");
        return;
    }
    Buffer script = {0};
    Error error = {0};
    if (repair_add_skip(incident, subscription, &script, &error))
        report_add_code(report, buffer_string(&script));
    else
        report_add_error(report, &error);
    error_clear(&error);
    buffer_free(&script);
}

bool explain_report(const SourceOptions *options, const char *log_text, Observer *observer,
                    Report *report, Error *error)
{
    Incident incident = {0};
    bool explained = incident_trace(options, log_text, observer, &incident, error);
    if (explained) {
        describe_transaction(&incident, report);
        explained = describe_rows(&incident, report, error);
    }
    if (explained) {
        const char *subscription = subscription_of(options, &incident);
        describe_lossless_way(&incident, subscription, report);
        describe_skipping_way(&incident, subscription, report);
        if (!options->subscription && !incident.logged.subscription) {
            report_gap(report);
            report_add(report, TONE_NOTE,
                       "The subscription is taken to be called \"%s\". Attach with --subscription "
                       "to be sure.",
                       subscription);
        }
    }
    incident_free(&incident);
    return explained;
}
