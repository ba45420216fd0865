#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "diagnose/subscriber/subscriber.h"
#include "diff/schema_impact.h"
#include "export/export.h"

#include <inttypes.h>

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
static bool print_due_step(const SourceOptions *options, Observer *observer, Error *error)
{
    Subscriber subscriber = {options, observer, error};
    bool examined = subscriber_watch(&subscriber) && subscriber_find_causes(&subscriber);
    Report report = {0};
    if (examined)
        findings_render(&subscriber.causes.findings, &report);
    console_print_report(stdout, &report);
    report_free(&report);
    subscriber_free(&subscriber);
    return examined;
}

static void print_text(const StreamInfo *info, bool is_due, const Transaction *transaction,
                       const Event *event)
{
    Report report = {0};
    Buffer summary = {0};
    export_describe(&summary, info, event);
    report_add(&report, TONE_HEADING, "%s", buffer_string(&summary));
    report_add(&report, TONE_NOTE, "First seen at %s%s%s%s.",
               position_label(info->positions, event->position).text,
               transaction->has_xid
                   ? label_format(", in transaction %" PRIu64, transaction->xid).text
                   : "",
               transaction->time ? ", " : "",
               transaction->time ? timestamp_iso(transaction->time).text : "");
    schema_event_describe(event, info->engine, is_due, &report);
    report_gap(&report);
    console_print_report(stdout, &report);
    buffer_free(&summary);
    report_free(&report);
}

static const char *advice_for(const SourceKind *kind)
{
    if (kind->is_server)
        return "; \"cdcscope doctor --subscription\" compares a subscriber's tables with the "
               "publisher's";
    return kind->has_tables ? "; \"cdcscope doctor\" compares the triggers with the tables" : "";
}

ExitStatus run_schema(Arguments *arguments, Error *error)
{
    bool json = arguments_want_json(arguments);
    Source *source = arguments_open_source(arguments, error);
    if (!source)
        return STATUS_FAILED;
    const char *advice = advice_for(source->kind);
    Observer observer = console_observer();
    Exporter exporter = {.info = &source->info};
    Walk walk = walk_start(source, (StreamOptions){0}, &observer);
    uint64_t count = 0;
    StringList changed = {0};
    while (walk_next_transaction(&walk))
        while (transaction_holds(&walk.transaction, EVENT_SCHEMA) && walk_next_event(&walk)) {
            if (walk.cursor->event.kind != EVENT_SCHEMA ||
                cursor_event(walk.cursor)->kind != EVENT_SCHEMA)
                continue;
            count++;
            if (!json) {
                print_text(exporter.info, can_run_now(source, &walk.cursor->event, &changed),
                           &walk.transaction, &walk.cursor->event);
                continue;
            }
            export_json(&exporter, &walk.transaction, &walk.cursor->event);
            fputs(buffer_string(&exporter.out), stdout);
            buffer_clear(&exporter.out);
        }
    exporter_free(&exporter);
    string_list_free(&changed);
    bool done = walk_finish(&walk, error);
    if (done && !json && arguments->source.subscription)
        return status_of(print_due_step(&arguments->source, &observer, error));
    if (done && count == 0)
        console_notice("no schema change shows in what is pending; one shows only between two "
                       "changes to its table%s",
                       advice);
    return status_of(done);
}
