#include "diagnose/backlog/backlog.h"

#include "diagnose/backlog/verdict.h"
#include "diagnose/open_report.h"
#include "diagnose/subscriber/subscriber.h"
#include "filter/filter.h"
#include "report/grid.h"
#include "report/json_line.h"
#include "source/kinds.h"

#include <inttypes.h>

typedef struct Backlog {
    BacklogStats stats;
    SlotWatch watch;
    Findings findings;
} Backlog;

/* A slot can move while a table's first copy fails, or while the subscriber drops its changes. */
static bool ask_subscriber(const SourceOptions *options, Observer *observer, Findings *findings,
                           Error *error)
{
    Subscriber subscriber = {options, observer, error};
    Findings outcome = {0};
    bool watched = subscriber_watch(&subscriber);
    if (watched)
        subscriber_add_outcome(&subscriber, &outcome);
    if (findings_count(&outcome, SEVERITY_PROBLEM)) {
        if (findings->items[0].severity == SEVERITY_OK)
            findings_truncate(findings, 0);
        Finding *finding =
            findings_add(findings, SEVERITY_PROBLEM, "subscriber_stopped", options->subscription,
                         "the subscriber does not apply its changes");
        for (size_t i = 0; i < outcome.count; i++)
            if (outcome.items[i].severity == SEVERITY_PROBLEM)
                report_add(&finding->evidence, TONE_TEXT, "%s", outcome.items[i].message);
        finding_add_fix(finding, NULL,
                        "\"cdcscope doctor\" with the same options looks for the cause.");
    }
    findings_free(&outcome);
    subscriber_free(&subscriber);
    return watched;
}

/* Triggers that someone wrote by hand may leave things out on purpose. */
static bool find_unlogged(const SourceOptions *options, Observer *observer, Findings *findings,
                          Error *error)
{
    Logging logging = {.schema_version = -1};
    Source *source = source_open(options, observer->cancel, error);
    bool checked = source && (!source->ops->check_logging ||
                              source->ops->check_logging(source, &logging, error));
    Finding *finding = NULL;
    for (size_t i = 0; logging.is_own && i < logging.tables.count; i++) {
        const LoggedTable *table = &logging.tables.items[i];
        if (!table->fault.length)
            continue;
        if (!finding) {
            finding = findings_add(findings, SEVERITY_PROBLEM, "not_logged", source->info.name,
                                   "the changelog does not get every change");
            finding_add_fix(
                finding, NULL,
                "\"cdcscope track\" renews the triggers. What they missed cannot be recovered.");
        }
        report_add(&finding->evidence, TONE_TEXT, "Table \"%s\" %s.", table->name.data,
                   table->fault.data);
    }
    logging_free(&logging);
    source_close(source);
    return checked;
}

static bool study(const SourceOptions *options, Stream *viewed, Observer *observer,
                  Backlog *backlog, Error *error)
{
    BacklogStats *stats = &backlog->stats;
    if (!backlog_stats_gather(options, viewed, observer, stats, error))
        return false;
    if (stats->info->is_archive || !stats->info->name)
        return true;
    if (stats->info->engine == ENGINE_SQLITE) {
        bool checked = find_unlogged(options, observer, &backlog->findings, error);
        verdict_for_changelog(stats, &backlog->findings);
        return checked;
    }
    if (!slot_watch(options, stats, observer, &backlog->watch, error))
        return false;
    verdict_for_slot(stats, &backlog->watch, &backlog->findings);
    return !options->subscription || ask_subscriber(options, observer, &backlog->findings, error);
}

/* To count what an unattended slot holds is an ordinary use, and no failure. */
static bool has_fault(const Findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].severity == SEVERITY_PROBLEM &&
            strcmp(findings->items[i].id, "no_consumer") != 0)
            return true;
    return false;
}

static void backlog_free(Backlog *backlog)
{
    backlog_stats_free(&backlog->stats);
    slot_watch_free(&backlog->watch);
    findings_free(&backlog->findings);
}

static double share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static const char *heading_for(const StreamInfo *info)
{
    if (info->is_archive)
        return "In the file";
    return info->name ? "Pending" : "Seen";
}

static void describe_totals(const Backlog *backlog, Report *report)
{
    const BacklogStats *stats = &backlog->stats;
    const Tally *tally = &stats->tally;
    Label groups = stats->first.grouping == GROUPING_BATCH
                       ? label_format("%s %s", label_count(tally->transactions).text,
                                      tally->transactions == 1 ? "batch" : "batches")
                       : label_plural(tally->transactions, "transaction");
    report_add(report, TONE_HEADING, "%s: %s in %s, %s", heading_for(stats->info),
               label_plural(tally->changes, "change").text, groups.text,
               label_size(stats->bytes).text);
    if (stats->partial)
        report_add(report, TONE_WARNING,
                   "This counts only the part that has been read, and not dropped since.");
    if (backlog->watch.slot)
        report_add(report, TONE_TEXT, "Slot \"%s\" has %s of lag and retains %s of WAL.",
                   stats->info->name, label_size(slot_lag(backlog->watch.slot)).text,
                   label_size(slot_retained(backlog->watch.slot)).text);
    if (stats->oldest)
        report_add(report, TONE_TEXT, "The oldest change is from %s, %s ago.",
                   timestamp_local(stats->oldest).text,
                   label_duration(MAX(timestamp_now() - stats->oldest, 0) / MICROSECONDS).text);
    if (tally->messages || tally->undecodable)
        report_add(report, TONE_TEXT, "Besides rows: %s and %s.",
                   label_plural(tally->messages, "message").text,
                   label_plural(tally->undecodable, "undecodable record").text);
}

static void describe_tables(const Tally *tally, Report *report)
{
    if (!tally->tables.count)
        return;
    Grid grid = {.align = "lrrrrr"};
    grid_add(&grid, (const char *[]){"table", "inserts", "updates", "deletes", "truncates", "size"},
             NULL, 0);
    for (size_t i = 0; i < tally->tables.count; i++) {
        const TableTally *table = &tally->tables.items[i];
        char *name = relation_name(table->relation);
        grid_add(
            &grid,
            (const char *[]){name, label_count(table->inserts).text,
                             label_count(table->updates).text, label_count(table->deletes).text,
                             label_count(table->truncates).text, label_size(table->bytes).text},
            filter_term_for_table(table->relation),
            share(table_tally_changes(table), tally->changes));
        free(name);
    }
    report_gap(report);
    report_add(report, TONE_HEADING, "By table");
    grid_finish(&grid, report);
}

static void describe_largest(const BacklogStats *stats, Report *report)
{
    if (!stats->largest[0].changes || !stats->largest[0].transaction.has_xid)
        return;
    Grid grid = {.align = "lllrr"};
    grid_add(&grid, (const char *[]){"xid", "committed", "ends at", "changes", "size"}, NULL, 0);
    for (const TransactionSize *at = stats->largest;
         at < stats->largest + STATS_LARGEST && at->changes; at++) {
        const Transaction *transaction = &at->transaction;
        Label xid =
            transaction->has_xid ? label_format("%" PRIu64, transaction->xid) : (Label){"-"};
        Label time = transaction->time ? timestamp_local(transaction->time) : (Label){"-"};
        grid_add(
            &grid,
            (const char *[]){xid.text, time.text,
                             position_label(stats->info->positions, transaction->position).text,
                             label_count(at->changes).text, label_size(at->bytes).text},
            transaction->has_xid ? xformat("xid:%s", xid.text) : NULL,
            share(at->changes, stats->tally.changes));
    }
    report_gap(report);
    report_add(report, TONE_HEADING, "Largest transactions");
    grid_finish(&grid, report);
}

/* Fills in every period from the first to the last, the empty ones too, and counts them. */
static size_t lay_out_periods(const BacklogStats *stats, Period periods[STATS_PERIODS])
{
    int64_t first = INT64_MAX;
    for (size_t i = 0; i < stats->periods.count; i++)
        first = MIN(first, stats->periods.items[i].start_s);
    size_t count = 0;
    for (size_t i = 0; i < stats->periods.count; i++) {
        size_t at = (size_t)((stats->periods.items[i].start_s - first) / stats->period_s);
        for (; count <= at; count++)
            periods[count] = (Period){.start_s = first + (int64_t)count * stats->period_s};
        periods[at] = stats->periods.items[i];
    }
    return count;
}

static void describe_periods(const BacklogStats *stats, Report *report)
{
    Period periods[STATS_PERIODS] = {0};
    size_t count = lay_out_periods(stats, periods);
    if (!count)
        return;
    Grid grid = {.align = "lr"};
    grid_add(&grid, (const char *[]){"from", "changes"}, NULL, 0);
    for (size_t i = 0; i < count; i++) {
        Timestamp start = periods[i].start_s * MICROSECONDS;
        grid_add(
            &grid,
            (const char *[]){timestamp_local(start).text, label_count(periods[i].changes).text},
            periods[i].changes
                ? xformat("since:%s until:%s", timestamp_iso(start).text,
                          timestamp_iso(start + stats->period_s * MICROSECONDS - 1).text)
                : NULL,
            share(periods[i].changes, stats->tally.changes));
    }
    report_gap(report);
    report_add(report, TONE_HEADING, "Over time, in steps of %s",
               label_duration(stats->period_s).text);
    grid_finish(&grid, report);
}

bool backlog_report(const SourceOptions *options, Stream *viewed, bool ascii, Observer *observer,
                    Report *report, bool *has_problem, Error *error)
{
    Backlog backlog = {0};
    bool studied = study(options, viewed, observer, &backlog, error);
    if (studied) {
        describe_totals(&backlog, report);
        report_gap(report);
        verdict_render(&backlog.findings, report);
        open_report_add(&backlog.watch.open, report);
        describe_tables(&backlog.stats.tally, report);
        describe_largest(&backlog.stats, report);
        describe_periods(&backlog.stats, report);
    }
    *has_problem = has_fault(&backlog.findings);
    backlog_free(&backlog);
    return studied;
}

static json_t *json_of_time(Timestamp time)
{
    return time ? json_string(timestamp_iso(time).text) : json_null();
}

static json_t *json_of_tables(const Tally *tally)
{
    json_t *tables = json_array();
    for (size_t i = 0; i < tally->tables.count; i++) {
        const TableTally *table = &tally->tables.items[i];
        const Relation *relation = table->relation;
        json_array_append_new(
            tables, json_pack("{so so sI sI sI sI sI}", "schema",
                              json_of_text(relation->schema.length ? relation->schema.data : NULL),
                              "table", json_of_text(relation->name.data), "inserts",
                              (json_int_t)table->inserts, "updates", (json_int_t)table->updates,
                              "deletes", (json_int_t)table->deletes, "truncates",
                              (json_int_t)table->truncates, "bytes", (json_int_t)table->bytes));
    }
    return tables;
}

static json_t *json_of_largest(const BacklogStats *stats)
{
    json_t *largest = json_array();
    for (const TransactionSize *at = stats->largest;
         at < stats->largest + STATS_LARGEST && at->changes; at++)
        json_array_append_new(
            largest,
            json_pack("{so ss so sI sI}", "xid",
                      json_of_count(at->transaction.has_xid, at->transaction.xid), "position",
                      position_label(stats->info->positions, at->transaction.position).text, "time",
                      json_of_time(at->transaction.time), "changes", (json_int_t)at->changes,
                      "bytes", (json_int_t)at->bytes));
    return largest;
}

static json_t *json_of_periods(const BacklogStats *stats)
{
    Period periods[STATS_PERIODS] = {0};
    size_t count = lay_out_periods(stats, periods);
    json_t *histogram = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(histogram, json_pack("{so sI sI}", "from",
                                                   json_of_time(periods[i].start_s * MICROSECONDS),
                                                   "seconds", (json_int_t)stats->period_s,
                                                   "changes", (json_int_t)periods[i].changes));
    return histogram;
}

static json_t *json_of_reasons(const Findings *findings)
{
    Report report = {0};
    verdict_render(findings, &report);
    json_t *reasons = json_array();
    for (size_t i = 0; i < report.count; i++)
        json_array_append_new(reasons, json_of_text(report.items[i].text));
    report_free(&report);
    return reasons;
}

bool backlog_add_json(const SourceOptions *options, Observer *observer, Buffer *out,
                      bool *has_problem, Error *error)
{
    Backlog backlog = {0};
    bool studied = study(options, NULL, observer, &backlog, error);
    if (studied) {
        const BacklogStats *stats = &backlog.stats;
        const SlotInfo *slot = backlog.watch.slot;
        json_t *object = json_object();
        json_object_set_new(object, "transactions", json_of_count(true, stats->tally.transactions));
        json_object_set_new(object, "changes", json_of_count(true, stats->tally.changes));
        if (stats->partial)
            json_object_set_new(object, "partial", json_true());
        json_object_set_new(object, "bytes", json_of_count(true, stats->bytes));
        json_object_set_new(object, "lag_bytes",
                            slot ? json_of_count(true, slot_lag(slot)) : json_null());
        json_object_set_new(object, "retained_bytes",
                            slot ? json_of_count(true, slot_retained(slot)) : json_null());
        json_object_set_new(object, "oldest", json_of_time(stats->oldest));
        json_object_set_new(object, "tables", json_of_tables(&stats->tally));
        json_object_set_new(object, "largest", json_of_largest(stats));
        json_object_set_new(object, "histogram", json_of_periods(stats));
        json_object_set_new(object, "open_transactions", open_report_json(&backlog.watch.open));
        json_object_set_new(object, "verdict", json_of_text(verdict_id(&backlog.findings)));
        json_object_set_new(object, "reasons", json_of_reasons(&backlog.findings));
        json_line_add(out, object);
    }
    *has_problem = has_fault(&backlog.findings);
    backlog_free(&backlog);
    return studied;
}
