#include "ops/explain.h"

#include "base/sql_text.h"
#include "export/export.h"
#include "ops/incident.h"

#include <inttypes.h>

/* A report is held in memory. */
enum {
    MAX_REPORTED_CHANGES = 50000
};

static const StreamInfo *info_of(const Incident *incident)
{
    return store_info(incident->walk.cursor->store);
}

/* A subscription's slot has its name, unless that was chosen otherwise. */
static const char *subscription_of(const SourceOptions *options, const Incident *incident)
{
    const char *slot = info_of(incident)->name;
    return options->subscription           ? options->subscription
           : incident->logged.subscription ? incident->logged.subscription
           : slot                          ? slot
                                           : "subscription_name";
}

static void add_subscription_row(Buffer *out, const char *subscription)
{
    buffer_add(out, "pg_subscription s JOIN pg_database d ON d.oid = subdbid AND datname = "
                    "current_database() AND subname = ");
    sql_add_literal(out, slice_of(subscription));
}

/* Waits for the worker to go, and refuses if the transaction has been dealt with meanwhile. */
static void add_guard(Buffer *out, const Incident *incident, const char *subscription)
{
    Buffer body = {0};
    buffer_add(&body, "DECLARE sub oid := (SELECT s.oid FROM ");
    add_subscription_row(&body, subscription);
    if (info_of(incident)->name) {
        buffer_add(&body, " AND subslotname = ");
        sql_add_literal(&body, slice_of(info_of(incident)->name));
    }
    buffer_printf(&body,
                  ");\nBEGIN\n"
                  "  ASSERT sub IS NOT NULL, 'the subscription reads another slot';\n"
                  "  WHILE EXISTS (SELECT FROM pg_stat_subscription WHERE subid = sub AND pid IS "
                  "NOT NULL) LOOP PERFORM pg_sleep(0.1); END LOOP;\n"
                  "  ASSERT coalesce(pg_replication_origin_progress('pg_' || sub, false), '0/0') < "
                  "'%s', 'the subscriber is past this transaction';\nEND",
                  lsn_label(incident->walk.transaction.position).text);
    Label tag = {"$guard$"};
    for (unsigned i = 0; strstr(buffer_string(&body), tag.text); i++)
        tag = label_format("$guard%u$", i);
    buffer_printf(out, "DO %s %s %s;\n", tag.text, buffer_string(&body), tag.text);
    buffer_free(&body);
}

static void add_skip(Buffer *out, const Incident *incident, const char *subscription,
                     const char *name)
{
    if (incident->logged.commit_lsn) {
        buffer_printf(out, "ALTER SUBSCRIPTION %s SKIP (lsn = '%s');\n", name,
                      lsn_label(incident->logged.commit_lsn).text);
    } else {
        buffer_printf(out, "SELECT pg_replication_origin_advance('pg_' || s.oid, '%s') FROM ",
                      lsn_label(incident->walk.transaction.position).text);
        add_subscription_row(out, subscription);
        buffer_add(out, ";\n");
    }
    buffer_printf(out, "ALTER SUBSCRIPTION %s ENABLE;\n", name);
}

static bool check_walk(const Walk *walk, Error *error)
{
    if (walk->error.message)
        error_copy(error, &walk->error);
    return !walk->error.message;
}

/* The rows, the skip and the restart are one transaction, so that a row that fails skips nothing.
 */
static bool write_script(Incident *incident, const char *subscription, Buffer *script, Error *error)
{
    Walk *walk = &incident->walk;
    Exporter exporter = {.info = info_of(incident), .out = *script};
    Buffer *out = &exporter.out;
    char *name = sql_name(subscription);
    buffer_printf(out, "ALTER SUBSCRIPTION %s DISABLE;\n", name);
    for (walk_rewind(walk); walk_next_event(walk);) {
        const Event *event = cursor_event(walk->cursor);
        bool is_culprit = walk->cursor->place == incident->culprit;
        if (event->kind == EVENT_COMMIT)
            add_skip(out, incident, subscription, name);
        buffer_add(out, is_culprit ? "-- left out:" : "");
        (is_culprit ? export_text : export_sql)(&exporter, &walk->transaction, event);
        exporter.unreplayable += event->kind == EVENT_UNDECODABLE;
        if (event->kind == EVENT_BEGIN) {
            add_guard(out, incident, subscription);
            buffer_add(out, "SET LOCAL session_replication_role = replica;\n");
        }
    }
    free(name);
    *script = exporter.out;
    exporter.out = (Buffer){0};
    uint64_t unreplayable = exporter.unreplayable;
    exporter_free(&exporter);
    return check_walk(walk, error) &&
           (!unreplayable ||
            FAIL(error,
                 "cannot write a script that keeps every other row, because SQL cannot express %s",
                 label_plural(unreplayable, "change").text));
}

bool explain_add_script(const SourceOptions *options, const char *log_text, Observer *observer,
                        Buffer *script, Error *error)
{
    Incident incident = {0};
    bool written = incident_trace(options, log_text, observer, &incident, error) &&
                   write_script(&incident, subscription_of(options, &incident), script, error);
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
    if (!incident->logged.has_xid && !incident->logged.commit_lsn)
        report_add(report, TONE_NOTE,
                   "This is inferred: the error names no transaction, and this is the first "
                   "pending one that writes its key.");
}

static bool describe_rows(Incident *incident, Report *report, Error *error)
{
    Walk *walk = &incident->walk;
    Exporter exporter = {.info = info_of(incident)};
    report_gap(report);
    report_add(report, TONE_HEADING, "A plain skip would lose all of it: %s",
               label_plural(walk->transaction.changes, "change").text);
    uint64_t shown = 0;
    for (walk_rewind(walk); walk_next_event(walk);) {
        EventKind kind = walk->cursor->event.kind;
        bool is_culprit = walk->cursor->place == incident->culprit;
        if ((!event_is_row_change(kind) && kind != EVENT_TRUNCATE && kind != EVENT_UNDECODABLE) ||
            (shown++ >= MAX_REPORTED_CHANGES && !is_culprit))
            continue;
        export_text(&exporter, &walk->transaction, cursor_event(walk->cursor));
        Slice line = slice_trim(buffer_slice(&exporter.out));
        report_add(report, TONE_ROW, "%-9s %.*s", is_culprit ? "conflict" : "", SLICE_ARGS(line));
        buffer_clear(&exporter.out);
    }
    if (shown > MAX_REPORTED_CHANGES)
        report_add(report, TONE_NOTE,
                   "Only the first %s are listed; \"cdcscope dump --filter xid:%" PRIu64
                   "\" has them all.",
                   label_count(MAX_REPORTED_CHANGES).text, walk->transaction.xid);
    exporter_free(&exporter);
    return check_walk(walk, error);
}

static void add_removal(Buffer *out, const Incident *incident, const Event *change)
{
    buffer_add(out, "BEGIN;\nSET LOCAL session_replication_role = replica;\nDELETE FROM ");
    sql_add_table(out, change->relation->schema, change->relation->name);
    for (size_t i = 0; i < incident->key_columns.count; i++) {
        Value value = incident_key_value(incident, change, i);
        buffer_add(out, i ? " AND " : " WHERE ");
        sql_add_name(out, slice_of(incident->key_columns.items[i]));
        buffer_add(out, value.state == VALUE_NULL ? " IS " : " = ");
        export_sql_value(out, ENGINE_POSTGRES, value);
    }
    buffer_add(out, " RETURNING *;\nCOMMIT;\n");
}

static void describe_lossless_way(Incident *incident, const char *subscription, Report *report)
{
    Cursor *cursor = incident->walk.cursor;
    Buffer sql = {0};
    report_gap(report);
    if (incident->culprit != PLACE_NONE && cursor_seek(cursor, incident->culprit)) {
        report_add(report, TONE_HEADING,
                   "1. Lose nothing from the publisher: remove the conflicting local row");
        report_add(report, TONE_TEXT,
                   "The whole transaction then applies. On the subscriber, this shows the row as "
                   "it goes, and leaves alone the rows that refer to it:");
        add_removal(&sql, incident, cursor_event(cursor));
    } else {
        report_add(report, TONE_HEADING, "1. Lose nothing from the publisher: remove the cause");
        report_add(report, TONE_TEXT,
                   "The error does not single out a row. Correct what it names on the subscriber, "
                   "and the whole transaction applies at the next try:");
    }
    buffer_add(&sql, "ALTER SUBSCRIPTION ");
    sql_add_name(&sql, slice_of(subscription));
    buffer_add(&sql, " ENABLE;");
    report_add_code(report, buffer_string(&sql));
    buffer_free(&sql);
}

static void describe_skipping_way(Incident *incident, const char *subscription, Report *report)
{
    report_gap(report);
    report_add(report, TONE_HEADING, "2. Or skip the transaction, and keep its innocent rows");
    report_add(report, TONE_TEXT,
               "Run this on the subscriber as a superuser. The rows go in before the skip, or "
               "later changes to them would be dropped. If a statement fails, nothing is skipped "
               "and the subscription stays disabled.");
    if (incident->culprit == PLACE_NONE)
        report_add(report, TONE_WARNING,
                   "The script has every row. Take out the statements that fail.");
    if (incident->walk.transaction.changes > MAX_REPORTED_CHANGES) {
        report_add(report, TONE_NOTE,
                   "The script is too long to show here; \"cdcscope explain --print\" writes it.");
        return;
    }
    Buffer script = {0};
    Error error = {0};
    if (write_script(incident, subscription, &script, &error))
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
