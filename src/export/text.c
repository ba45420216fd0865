/* For people, and for grep: one line an event. */
#include "export/export.h"

#include "base/json_text.h"
#include "base/text.h"
#include "diff/schema_summary.h"
#include "model/change.h"

static void add_table(Buffer *out, const Relation *relation)
{
    text_add_visible(out, relation->schema);
    buffer_add(out, relation->schema.length ? "." : "");
    text_add_visible(out, relation->name);
}

/* Text is quoted wherever it could be taken for something else. */
static bool needs_quotes(Slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.data[i] <= ' ' || text.data[i] == '\'' || text.data[i] == ',' ||
            text.data[i] == '\\' || text.data[i] == '=')
            return true;
    return text.length == 0 || slice_starts(text, "NULL") || slice_starts(text, "≈") ||
           slice_starts(text, "(") || slice_starts(text, "→");
}

/* In SQLite, any column may hold a number or the text of one. */
static void add_value(Buffer *out, Engine engine, Value value)
{
    static const char *const states[] = {[VALUE_NOT_SENT] = "(not sent)",
                                         [VALUE_NULL] = "NULL",
                                         [VALUE_UNCHANGED] = "(unchanged)",
                                         [VALUE_PROBABLY_NULL] = "NULL?"};
    buffer_add(out, value.recalled ? "≈" : "");
    if (value.state != VALUE_SENT && !value.may_be_padding) {
        buffer_add(out, states[value.state]);
        return;
    }
    bool quoted = !value.is_json && (needs_quotes(value.text) ||
                                     (engine == ENGINE_SQLITE && json_is_valid(value.text)));
    buffer_add(out, quoted ? "'" : "");
    for (Slice rest = value.text; rest.length;) {
        size_t plain = 0;
        while (plain < rest.length &&
               (!quoted || (rest.data[plain] != '\'' && rest.data[plain] != '\\')))
            plain++;
        text_add_visible(out, slice_head(rest, plain));
        for (int i = 0; i < 2 && plain < rest.length; i++)
            buffer_add_char(out, rest.data[plain]);
        rest = slice_from(rest, plain + 1);
    }
    buffer_add(out, quoted ? "'" : "");
    buffer_add(out, value.may_be_padding ? " (or not sent)" : "");
}

static void add_column(Buffer *out, Engine engine, const Event *event, size_t column)
{
    ColumnDiff diff = change_column(event, column);
    text_add_visible(out, event->relation->columns[column].name);
    buffer_add_char(out, '=');
    if (event->kind == EVENT_DELETE) {
        add_value(out, engine, diff.before);
        return;
    }
    if (diff.difference == DIFFERENCE_CHANGED ||
        (event->kind == EVENT_UPDATE && diff.difference == DIFFERENCE_UNKNOWN &&
         diff.before.state != VALUE_NOT_SENT)) {
        add_value(out, engine, diff.before);
        buffer_add(out, " → ");
    }
    add_value(out, engine,
              event->after && event->after[column].state == VALUE_UNCHANGED ? event->after[column]
                                                                            : diff.after);
}

static void add_row(Buffer *out, Engine engine, const Event *event)
{
    buffer_add(out, event_name(event->kind));
    buffer_add_char(out, ' ');
    add_table(out, event->relation);
    for (size_t i = 0; i < event->relation->column_count; i++) {
        buffer_add(out, i ? ", " : "  ");
        add_column(out, engine, event, i);
    }
    if (event->kind == EVENT_UPDATE && !event->before && !event->recalled)
        buffer_add(out, "  (old row not sent)");
}

static void add_schema_change(Buffer *out, const Event *event)
{
    Buffer summary = {0};
    schema_event_add_summary(&summary, event);
    add_table(out, event->relation);
    buffer_add(out, "  ");
    text_add_visible(out, buffer_slice(&summary));
    buffer_free(&summary);
}

void export_describe(Buffer *out, const StreamInfo *info, const Event *event)
{
    enum {
        RAW_SHOWN = 200
    };
    switch (event->kind) {
    case EVENT_TRUNCATE:
        for (size_t i = 0; i < event->truncate.count; i++) {
            buffer_add(out, i ? ", " : "");
            add_table(out, event->truncate.tables[i]);
        }
        buffer_printf(out, "%s%s", event->truncate.restart_identity ? " RESTART IDENTITY" : "",
                      event->truncate.cascade ? " CASCADE" : "");
        break;
    case EVENT_MESSAGE:
        add_value(out, ENGINE_POSTGRES,
                  (Value){.state = VALUE_SENT, .text = event->message.prefix});
        buffer_add(out, event->message.transactional ? "  " : "  (outside any transaction)  ");
        add_value(out, ENGINE_POSTGRES,
                  (Value){.state = VALUE_SENT, .text = event->message.content});
        break;
    case EVENT_SCHEMA:
        add_schema_change(out, event);
        break;
    case EVENT_GAP:
        buffer_printf(out, "from %s to %s: ", position_label(info->positions, event->gap_from).text,
                      position_label(info->positions, event->position).text);
        text_add_visible(out, event->text);
        break;
    case EVENT_UNDECODABLE:
        text_add_visible(out, event->text);
        buffer_add(out, ": ");
        text_add_visible(out, slice_head(event->raw, RAW_SHOWN));
        buffer_add(out, event->raw.length > RAW_SHOWN ? "…" : "");
        break;
    default:
        text_add_visible(out, event->text);
    }
}

static void add_boundary(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    bool ends = event->kind == EVENT_COMMIT;
    static const char *const words[] = {[GROUPING_BATCH] = "BATCH",
                                        [GROUPING_LONE] = "",
                                        [GROUPING_SNAPSHOT] = "SNAPSHOT",
                                        [GROUPING_NET_CHANGE] = "GROUP"};
    if (transaction->grouping != GROUPING_TRANSACTION)
        buffer_printf(out, "%s%s", ends ? "END " : "", words[transaction->grouping]);
    else if (ends && transaction->state != TRANSACTION_COMMITTED)
        buffer_add(out, "END WITHOUT COMMIT");
    else
        buffer_add(out, event_name(event->kind));
    if (transaction->has_xid) {
        buffer_add_char(out, ' ');
        buffer_add_number(out, transaction->xid);
    }
    if (!ends && transaction_is_undecided(transaction)) {
        buffer_add(out, transaction->state == TRANSACTION_OPEN ? "  OPEN, NOT COMMITTED"
                                                               : "  PREPARED, NOT COMMITTED");
        buffer_add(out, event->text.length ? "  " : "");
        text_add_visible(out, event->text);
    }
    if (!ends && transaction->grouping == GROUPING_NET_CHANGE)
        buffer_printf(out, "  %s", net_change_label(transaction).text);
    if (ends && transaction->position) {
        buffer_add(out, "  ");
        position_add(out, exporter->info->positions, transaction->position);
    }
    if (ends && transaction->time)
        buffer_printf(out, "  %s", timestamp_iso(transaction->time).text);
    if (ends && transaction_is_empty(transaction) && !transaction_is_undecided(transaction))
        buffer_add(out, "  (empty; it may be DDL)");
}

static void add_evidence(Buffer *out, const Transaction *transaction, const Event *event)
{
    XidRange xids = event->provenance.xids;
    bool is_own =
        transaction->has_xid && xids.first == transaction->xid && xids.end == xids.first + 1;
    if (xids.first != xids.end)
        buffer_printf(out, "  (from the catalog%s%s)", is_own ? "" : ", ",
                      is_own ? "" : schema_xids_label(xids).text);
    if (event->text.length)
        buffer_add(out, "  statement: ");
    text_add_visible(out, event->text);
}

void export_text(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    if (event->kind == EVENT_BEGIN || event->kind == EVENT_COMMIT) {
        add_boundary(exporter, transaction, event);
    } else if (event_is_row_change(event->kind)) {
        buffer_add(out, "  ");
        if (exporter->info->positions == POSITION_SEQUENCE && event->kind != EVENT_READ &&
            event->position) {
            buffer_add_number(out, event->position);
            buffer_add_char(out, ' ');
        }
        add_row(out, exporter->info->engine, event);
    } else {
        buffer_printf(out, "%s%s ", transaction->grouping == GROUPING_LONE ? "" : "  ",
                      event_name(event->kind));
        export_describe(out, exporter->info, event);
        if (event->kind == EVENT_MESSAGE && transaction->grouping == GROUPING_LONE &&
            event->position)
            buffer_printf(out, "  %s", lsn_label(event->position).text);
        if (event->kind == EVENT_SCHEMA && exporter->info->engine == ENGINE_POSTGRES)
            add_evidence(out, transaction, event);
    }
    buffer_add_char(out, '\n');
}

const ExportFormat text_format = {"text", ".txt", export_text, .recalls = true,
                                  .shows_undecided = true};
