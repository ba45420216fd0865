#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "diagnose/subscriber/subscriber.h"
#include "diagnose/subscriber/subscriber_schema.h"
#include "diff/schema_report.h"
#include "export/export.h"

#include <inttypes.h>

typedef struct Listing {
    const Source *source;
    SubscriberSchema *subscriber; /* may be NULL */
    Exporter exporter;
    bool is_json;
    StringList changed; /* the tables that had a step */
    Position last_rows; /* the end of the latest transaction that had any */
    uint64_t steps;
    uint64_t breaking;
    uint64_t holes;
    bool is_stopped; /* the subscriber, perhaps by a step that the slot is past */
} Listing;

/* A new column does no harm early. Anything else would stop the old rows, which are still pending.
 */
static bool can_run_now(const Source *source, const Event *event, StringList *changed)
{
    char *name = relation_name(event->relation);
    bool is_first = !string_list_has(changed, name);
    string_list_add(changed, name);
    if (!source->kind->is_server)
        return true;
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    bool only_adds = true;
    for (size_t i = 0; i < diff.changes.count; i++)
        only_adds &= diff.changes.items[i].kind == SCHEMA_ADD_COLUMN;
    schema_diff_free(&diff);
    return is_first && only_adds && !source->options.subscription;
}

/* The step that the subscriber is waiting for, as the doctor gives it. */
static bool take_due_step(Listing *listing, const SourceOptions *options, Observer *observer,
                          Error *error)
{
    Subscriber subscriber = {options, observer, error};
    bool examined = subscriber_watch(&subscriber) && subscriber_find_causes(&subscriber);
    Report report = {0};
    listing->is_stopped = examined && findings_count(&subscriber.causes.findings, SEVERITY_PROBLEM);
    if (examined && !listing->is_json)
        findings_render(&subscriber.causes.findings, &report);
    console_print_report(stdout, &report);
    report_free(&report);
    subscriber_free(&subscriber);
    return examined;
}

static void print_text(const StreamInfo *info, Audience audience, const Transaction *transaction,
                       const Event *event)
{
    Report report = {0};
    Buffer summary = {0};
    export_describe(&summary, info, event);
    report_add(&report, TONE_HEADING, "%s", buffer_string(&summary));
    if (transaction->grouping != GROUPING_LONE || info->engine == ENGINE_SQLITE)
        report_add(&report, TONE_NOTE, "First seen at %s%s%s%s.",
                   position_label(info->positions, event->position).text,
                   transaction->has_xid
                       ? label_format(", in transaction %" PRIu64, transaction->xid).text
                       : "",
                   transaction->time ? ", " : "",
                   transaction->time ? timestamp_iso(transaction->time).text : "");
    schema_event_describe(event, audience, &report);
    report_gap(&report);
    console_print_report(stdout, &report);
    buffer_free(&summary);
    report_free(&report);
}

static void take_step(Listing *listing, const Transaction *transaction, const Event *event)
{
    const Source *source = listing->source;
    Judgement judgement = {0};
    Audience audience = {source->info.engine, !can_run_now(source, event, &listing->changed)};
    if (listing->subscriber) {
        judgement = subscriber_schema_judge(listing->subscriber, event, listing->last_rows);
        audience.judgement = listing->exporter.judgement = &judgement;
    }
    listing->steps++;
    listing->breaking += schema_event_is_breaking(event, audience);
    if (listing->is_json) {
        export_json(&listing->exporter, transaction, event);
        fputs(buffer_string(&listing->exporter.out), stdout);
        buffer_clear(&listing->exporter.out);
    } else {
        print_text(&source->info, audience, transaction, event);
    }
    listing->exporter.judgement = NULL;
    free(judgement.reason);
}

static void take_transaction(Listing *listing, Walk *walk)
{
    const Transaction *transaction = &walk->transaction;
    listing->holes += transaction_holds(transaction, EVENT_GAP) ||
                      transaction_holds(transaction, EVENT_UNDECODABLE);
    while (transaction_holds(transaction, EVENT_SCHEMA) && walk_next_event(walk))
        if (walk->cursor->event.kind == EVENT_SCHEMA &&
            cursor_event(walk->cursor)->kind == EVENT_SCHEMA)
            take_step(listing, transaction, &walk->cursor->event);
    if (transaction->changes)
        listing->last_rows = transaction->position;
}

static ExitStatus conclude(const Listing *listing, Error *error)
{
    if (listing->is_stopped && !listing->breaking) {
        console_notice("the subscriber is stopped, or will be; \"cdcscope doctor\" says why");
        return STATUS_PROBLEM_FOUND;
    }
    if (listing->breaking) {
        console_notice("%s would stop a subscriber or break a schema registry's rule",
                       label_plural(listing->breaking, "step").text);
        return STATUS_PROBLEM_FOUND;
    }
    return status_of(
        !listing->holes ||
        FAIL(error, "cannot vouch for a stream that has a gap or an undecodable record"));
}

static const char *advice_for(const SourceKind *kind)
{
    if (kind->is_server)
        return "; a backlog does not show what was dropped, but \"cdcscope doctor --subscription\" "
               "compares a subscriber's tables with the publisher's";
    return kind->has_tables ? "; \"cdcscope doctor\" compares the triggers with the tables" : "";
}

ExitStatus run_schema(Arguments *arguments, Error *error)
{
    Source *source = arguments_open_source(arguments, error);
    if (!source)
        return STATUS_FAILED;
    Listing listing = {source, .exporter.info = &source->info,
                       .is_json = arguments_want_json(arguments)};
    if (arguments->source.subscription)
        listing.subscriber = subscriber_schema_fetch(&arguments->source, NULL, error);
    if (error->message) {
        source_close(source);
        return STATUS_FAILED;
    }
    const char *advice = advice_for(source->kind);
    Observer observer = console_observer();
    Interest interest = {.in_schema = true, .in_schema_history = true};
    Walk walk = walk_start(source, (StreamOptions){.interest = interest}, &observer);
    while (walk_next_transaction(&walk))
        take_transaction(&listing, &walk);
    exporter_free(&listing.exporter);
    string_list_free(&listing.changed);
    subscriber_schema_free(listing.subscriber);
    bool done = walk_finish(&walk, error);
    if (done && (!listing.is_json || arguments->fail_on) && arguments->source.subscription)
        done = take_due_step(&listing, &arguments->source, &observer, error);
    else if (done && !listing.steps)
        console_notice("no schema change shows in what is pending%s", advice);
    return done && arguments->fail_on ? conclude(&listing, error) : status_of(done);
}
