#include "diagnose/explain/rehearse.h"

#include "diagnose/explain/repair.h"
#include "pg/connection.h"

#include <inttypes.h>

typedef struct Rehearsal {
    Incident *incident;
    Subscriber *subscriber;
    Report *report;
    Exporter exporter;
    int64_t deadline;
    uint64_t changes;
    uint64_t failures;
    uint64_t missing;
    bool is_cut;
} Rehearsal;

static void add_line(Rehearsal *self, const char *label)
{
    Walk *walk = &self->subscriber->walk;
    Buffer *out = &self->exporter.out;
    buffer_clear(out);
    export_text(&self->exporter, &walk->transaction, cursor_event(walk->cursor));
    Slice change = slice_trim(buffer_slice(out));
    ReportLine *line = report_add(self->report, TONE_ROW, "%-8s %" PRIu64 "  %.*s", label,
                                  walk->transaction.xid, SLICE_ARGS(change));
    line->link = xformat("xid:%" PRIu64, walk->transaction.xid);
}

/* The checks are asked about this change alone, with all before it applied. */
static bool find_local_rows(Rehearsal *self)
{
    Subscriber *subscriber = self->subscriber;
    Cursor *cursor = subscriber->walk.cursor;
    Causes *causes = &subscriber->causes;
    size_t known = causes->obstacles.count;
    bool asked = subscriber_check_change(subscriber, cursor);
    for (size_t i = known; i < causes->obstacles.count; i++)
        if (causes->obstacles.items[i].local_row)
            report_add(self->report, TONE_TEXT, "  In the way: %s",
                       causes->obstacles.items[i].local_row);
    if (causes->obstacles.count == known)
        ARRAY_PUSH(causes->obstacles, (Obstacle){cursor->offset});
    return asked;
}

static bool take_failure(Rehearsal *self, Error *error)
{
    /* A lock or a timeout says nothing about the change. */
    if (!error->code || error_has_code(error, "55P03") || error_has_code(error, "57014") ||
        error_has_code(error, "40P01"))
        return false;
    self->failures++;
    add_line(self, "fails");
    report_add(self->report, TONE_WARNING, "  %s", error->message);
    if (error->detail)
        report_add(self->report, TONE_TEXT, "  %s", error->detail);
    error_clear(error);
    Connection *connection = self->subscriber->connection;
    return connection_run(connection, error, "ROLLBACK TO change") && find_local_rows(self) &&
           connection_run(connection, error, "ROLLBACK TO change");
}

static bool rehearse_change(Rehearsal *self, const Event *event, Error *error)
{
    Buffer *sql = &self->exporter.out;
    buffer_clear(sql);
    repair_add_change(self->subscriber, &self->exporter, &self->subscriber->walk.transaction,
                      event);
    self->changes++;
    if (slice_starts(buffer_slice(sql), "--"))
        return true;
    PGresult *result = connection_query(self->subscriber->connection, error,
                                        "RELEASE change; SAVEPOINT change; %s", buffer_string(sql));
    if (!result)
        return take_failure(self, error);
    bool is_missing = event->kind != EVENT_INSERT && strcmp(PQcmdTuples(result), "0") == 0;
    PQclear(result);
    if (is_missing) {
        self->missing++;
        add_line(self, "no row");
    }
    return true;
}

static bool is_applied(const Rehearsal *self, const Event *event)
{
    if (event->kind == EVENT_TRUNCATE)
        return event->truncate.count &&
               subscriber_follows(self->subscriber, event->truncate.tables[0]);
    return event_is_row_change(event->kind) &&
           subscriber_follows(self->subscriber, event->relation);
}

static bool rehearse_transaction(Rehearsal *self, Error *error)
{
    Walk *walk = &self->subscriber->walk;
    for (walk_rewind(walk); walk_next_event(walk);) {
        const Event *event = cursor_event(walk->cursor);
        if (!is_applied(self, event))
            continue;
        self->is_cut = self->changes >= REHEARSAL_CHANGES || clock_ms() >= self->deadline;
        if (self->is_cut)
            return true;
        if (!rehearse_change(self, event, error))
            return false;
    }
    return true;
}

static void add_summary(Rehearsal *self)
{
    report_add(self->report, TONE_TEXT,
               "%s rehearsed and rolled back: %s failed, and %s found no row.",
               label_plural(self->changes, "change").text, label_count(self->failures).text,
               label_count(self->missing).text);
    if (self->missing)
        report_add(
            self->report, TONE_NOTE,
            "The subscriber passes over a change that finds no row, so it lacks those rows.");
    if (self->is_cut)
        report_add(self->report, TONE_WARNING,
                   "That is its limit. The changes after those were not tried.");
}

static bool begin(Connection *connection, Error *error)
{
    if (connection_run(connection, error,
                       "BEGIN READ WRITE; " AS_THE_WORKER
                       " SET LOCAL lock_timeout = '%ds'; SET LOCAL statement_timeout = '%ds'; "
                       "SET LOCAL idle_in_transaction_session_timeout = '%ds'; SAVEPOINT change",
                       REHEARSAL_LOCK_SECONDS, REHEARSAL_SECONDS, REHEARSAL_SECONDS))
        return true;
    if (error_has_code(error, "42501"))
        error_hint(error,
                   "A rehearsal needs a superuser, or the right to set session_replication_role.");
    return false;
}

bool rehearse(Incident *incident, Report *report, Error *error)
{
    Subscriber *subscriber = &incident->subscriber;
    Walk *walk = &subscriber->walk;
    Transaction at_fault = walk->transaction;
    Rehearsal self = {incident,
                      subscriber,
                      report,
                      {.info = incident_info(incident)},
                      clock_ms() + REHEARSAL_SECONDS * INT64_C(1000)};
    size_t findings = subscriber->causes.findings.count;
    bool done = begin(subscriber->connection, error) && rehearse_transaction(&self, error);
    while (done && !self.is_cut && walk_next_transaction(walk))
        done = rehearse_transaction(&self, error);
    walk->transaction = at_fault;
    if (!done && error_has_code(error, "55P03"))
        error_hint(error,
                   "Another session holds a lock that the rehearsal needs. Nothing was changed.");
    Error ignored = {0};
    connection_run(subscriber->connection, &ignored, "ROLLBACK");
    error_clear(&ignored);
    findings_truncate(&subscriber->causes.findings, findings);
    if (done)
        add_summary(&self);
    exporter_free(&self.exporter);
    incident->was_rehearsed = true;
    return done && incident_check_read(incident, error);
}
