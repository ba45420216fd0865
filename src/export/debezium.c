/* The envelope of Debezium's PostgreSQL connector, without the schema wrapper. */
#include "export/export.h"

#include "base/base64.h"
#include "base/json_text.h"

#include <inttypes.h>

static bool is_json_number_type(Slice type)
{
    static const char *const types[] = {"smallint", "integer", "bigint",
                                        "oid",      "real",    "double precision"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_is(type, types[i]))
            return true;
    return false;
}

/* Other types stay strings, as with decimal.handling.mode=string. */
static void add_value(Buffer *out, const Exporter *exporter, const Column *column, Value value)
{
    bool typed =
        exporter->info->engine == ENGINE_POSTGRES && value.state == VALUE_SENT && !value.is_json;
    if (value.state == VALUE_UNCHANGED)
        buffer_add(out, "\"__debezium_unavailable_value\"");
    else if (typed && slice_is(column->type, "boolean") && value.text.length == 1)
        buffer_add(out, value.text.data[0] == 't' ? "true" : "false");
    else if (typed && is_json_number_type(column->type) && json_is_valid(value.text))
        json_add_compact(out, value.text);
    else
        export_json_value(out, value);
}

/* Debezium pads an old key with nulls. What was not sent is left out here, since null would lie. */
static void add_image(Exporter *exporter, const Event *event, const Value *image,
                      const Value *carried)
{
    Buffer *out = &exporter->out;
    buffer_add(out, image ? "{" : "null");
    for (size_t i = 0, count = 0; image && i < event->relation->column_count; i++) {
        Value value = image[i].state == VALUE_UNCHANGED && carried && value_is_known(carried[i])
                          ? carried[i]
                          : image[i];
        if (!value_is_known(value) && value.state != VALUE_UNCHANGED)
            continue;
        buffer_add(out, count++ ? "," : "");
        json_add_string(out, event->relation->columns[i].name);
        buffer_add_char(out, ':');
        add_value(out, exporter, &event->relation->columns[i], value);
    }
    buffer_add(out, image ? "}" : "");
}

static void add_source(Exporter *exporter, const Transaction *transaction, const Event *event,
                       const Relation *relation)
{
    Buffer *out = &exporter->out;
    const StreamInfo *info = exporter->info;
    Timestamp time = event->time ? event->time : transaction->time;
    buffer_printf(out,
                  "\"source\":{\"version\":\"" PACKAGE_VERSION
                  "\",\"connector\":\"%s\",\"name\":\"cdcscope\"",
                  info->engine == ENGINE_SQLITE ? "sqlite" : "postgresql");
    if (time)
        buffer_printf(out, ",\"ts_ms\":%" PRId64 ",\"ts_us\":%" PRId64, time / 1000, time);
    buffer_printf(out,
                  ",\"snapshot\":\"%s\",\"db\":", event->kind == EVENT_READ ? "true" : "false");
    json_add_string(out, slice_of(info->database));
    buffer_add(out, ",\"schema\":");
    json_add_string(out, relation ? relation->schema : slice_of(""));
    buffer_add(out, ",\"table\":");
    json_add_string(out, relation ? relation->name : slice_of(""));
    buffer_printf(out, ",\"txId\":%s,\"lsn\":%s}",
                  transaction->has_xid ? label_format("%" PRIu64, transaction->xid).text : "null",
                  event->position ? label_format("%" PRIu64, event->position).text : "null");
}

static void add_tail(Exporter *exporter, const Transaction *transaction, const Event *event,
                     const Relation *relation, char op)
{
    Buffer *out = &exporter->out;
    Timestamp time = event->time ? event->time : transaction->time;
    add_source(exporter, transaction, event, relation);
    /* Debezium puts the time of processing here. The commit's keeps the output repeatable. */
    buffer_printf(out, ",\"op\":\"%c\",\"ts_ms\":%s,\"transaction\":", op,
                  time ? label_format("%" PRId64, time / 1000).text : "null");
    if (!transaction->has_xid || !relation) {
        buffer_add(out, "null}\n");
        return;
    }
    exporter_count_change(exporter, relation);
    buffer_printf(out,
                  "{\"id\":\"%" PRIu64 ":%" PRIu64 "\",\"total_order\":%" PRIu64
                  ",\"data_collection_order\":%" PRIu64 "}}\n",
                  transaction->xid, event->position, exporter->order,
                  exporter->order_in_table.items[relation->table]);
}

void export_debezium(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    if (event->kind == EVENT_BEGIN) {
        exporter->order = exporter->order_in_table.count = 0;
    } else if (event_is_row_change(event->kind)) {
        buffer_add(out, "{\"before\":");
        add_image(exporter, event, event->before, NULL);
        buffer_add(out, ",\"after\":");
        add_image(exporter, event, event->after, event->before);
        buffer_add_char(out, ',');
        add_tail(exporter, transaction, event, event->relation, event_op(event->kind));
    } else if (event->kind == EVENT_TRUNCATE) {
        for (size_t i = 0; i < event->truncate.count; i++) {
            buffer_add(out, "{\"before\":null,\"after\":null,");
            add_tail(exporter, transaction, event, event->truncate.tables[i], 't');
        }
    } else if (event->kind == EVENT_MESSAGE) {
        buffer_add(out, "{\"message\":{\"prefix\":");
        json_add_string(out, event->message.prefix);
        buffer_add(out, ",\"content\":\"");
        base64_add(out, event->message.content);
        buffer_add(out, "\"},");
        add_tail(exporter, transaction, event, NULL, 'm');
    }
}

const ExportFormat debezium_format = {"debezium", ".debezium", export_debezium, .needs_whole = true,
                                      .hides_holes = true};
