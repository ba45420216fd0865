#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "diff/schema_impact.h"
#include "export/export.h"

#include <inttypes.h>

static void print_text(const StreamInfo *info, const Transaction *transaction, const Event *event)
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
    schema_event_describe(event, info->engine, &report);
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
    while (walk_next_transaction(&walk))
        while (transaction_holds(&walk.transaction, EVENT_SCHEMA) && walk_next_event(&walk)) {
            if (walk.cursor->event.kind != EVENT_SCHEMA ||
                cursor_event(walk.cursor)->kind != EVENT_SCHEMA)
                continue;
            count++;
            if (!json) {
                print_text(exporter.info, &walk.transaction, &walk.cursor->event);
                continue;
            }
            export_json(&exporter, &walk.transaction, &walk.cursor->event);
            fputs(buffer_string(&exporter.out), stdout);
            buffer_clear(&exporter.out);
        }
    exporter_free(&exporter);
    bool done = walk_finish(&walk, error);
    if (done && count == 0)
        console_notice("no schema change shows in what is pending; one shows only between two "
                       "changes to its table%s",
                       advice);
    return status_of(done);
}
