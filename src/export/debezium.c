/* The events of Debezium's PostgreSQL connector, without the schema wrapper. */
#include "export/export.h"

#include "base/base64.h"
#include "base/json_text.h"
#include "base/wire.h"
#include "export/debezium_values.h"
#include "format/json/debezium.h"
#include "model/change.h"

#include <inttypes.h>

static bool add_sent_image(Buffer *out, const Event *event, Side side)
{
    Arena arena = {0};
    Slice image = debezium_plain_image(&arena, event->raw, side == SIDE_AFTER);
    if (image.length)
        json_add_compact(out, image);
    arena_free(&arena);
    return image.length;
}

/* Only PostgreSQL's own values are encoded and padded. */
static void add_image(Exporter *exporter, const Event *event, const Value *image)
{
    Buffer *out = &exporter->out;
    bool is_plain = exporter->info->engine == ENGINE_SQLITE || event->is_from_debezium;
    if (image && event->is_from_debezium &&
        add_sent_image(out, event, image == event->after ? SIDE_AFTER : SIDE_BEFORE))
        return;
    buffer_add(out, image ? "{" : "null");
    for (size_t i = 0, count = 0; image && i < event->relation->column_count; i++) {
        const Column *column = &event->relation->columns[i];
        Value value = image[i];
        if (value.state == VALUE_UNCHANGED && event->before && value_is_known(event->before[i]))
            value = event->before[i];
        if (value.state == VALUE_NOT_SENT && (is_plain || image == event->after))
            continue;
        buffer_add(out, count++ ? "," : "");
        json_add_string(out, column->name);
        buffer_add_char(out, ':');
        debezium_add_value(out, is_plain ? &(Column){0} : column, value);
    }
    buffer_add(out, image ? "}" : "");
}

static void add_times(Buffer *out, Timestamp time)
{
    if (time)
        buffer_printf(out, ",\"ts_ms\":%" PRId64 ",\"ts_us\":%" PRId64 ",\"ts_ns\":%" PRId64 "000",
                      time / 1000, time, time);
}

static void add_number(Buffer *out, const char *name, bool is_known, uint64_t number)
{
    buffer_printf(out, ",\"%s\":%s", name,
                  is_known ? label_format("%" PRIu64, number).text : "null");
}

static void add_name(Buffer *out, const char *name, Slice text)
{
    buffer_printf(out, ",\"%s\":", name);
    json_add_string(out, text);
}

/* The end of the last commit, and this event's own position. */
static void add_sequence(Exporter *exporter, Position position)
{
    Label last = exporter->last_commit ? label_format("\\\"%" PRIu64 "\\\"", exporter->last_commit)
                                       : (Label){"null"};
    if (position)
        buffer_printf(&exporter->out, ",\"sequence\":\"[%s,\\\"%" PRIu64 "\\\"]\"", last.text,
                      position);
}

/* What is not known is left out. */
static void add_source(Exporter *exporter, const Transaction *transaction, const Event *event,
                       const Relation *relation)
{
    Buffer *out = &exporter->out;
    const StreamInfo *info = exporter->info;
    bool is_postgres = info->engine == ENGINE_POSTGRES && !event->is_from_debezium;
    buffer_add(out, "\"source\":{\"version\":\"" PACKAGE_VERSION "\"");
    if (!event->is_from_debezium)
        add_name(out, "connector", slice_of(is_postgres ? "postgresql" : "sqlite"));
    const char *name = info->topic_prefix ? info->topic_prefix : "cdcscope";
    add_name(out, "name", slice_of(info->is_masked ? "cdcscope-masked" : name));
    add_times(out, event->time ? event->time : transaction->time);
    add_name(out, "snapshot", slice_of(event->kind == EVENT_READ ? "true" : "false"));
    if (info->server || info->name)
        add_name(out, "db", slice_of(info->database));
    if (is_postgres)
        add_sequence(exporter, event->position);
    add_name(out, "schema", relation ? relation->schema : slice_of(""));
    add_name(out, "table", relation ? relation->name : slice_of(""));
    add_number(out, "txId", transaction->has_xid, transaction->xid);
    add_number(out, "lsn", event->position, event->position);
    if (is_postgres) {
        buffer_add(out, ",\"xmin\":null,\"origin\":");
        export_json_value(
            out, (Value){slice_of(exporter->origin), exporter->origin ? VALUE_SENT : VALUE_NULL});
        add_number(out, "origin_lsn", exporter->origin_position, exporter->origin_position);
    }
    buffer_add(out, "},\"transaction\":null");
}

/* As wal2json sends it where no key is named: those columns are the key. */
static bool has_partial_old_row(const Exporter *exporter, const Event *event)
{
    bool is_partial = false;
    for (size_t i = 0;
         event->kind == EVENT_UPDATE && event->before && i < event->relation->column_count; i++)
        is_partial |=
            event->before[i].state == VALUE_NOT_SENT && !event->relation->columns[i].generated;
    return is_partial && !relation_has_key(event->relation) && !event->is_from_debezium &&
           exporter->info->engine == ENGINE_POSTGRES;
}

/* Debezium gives the time of processing. The commit's keeps the output repeatable. */
static void add_change(Exporter *exporter, const Transaction *transaction, const Event *event,
                       const Relation *relation, char op)
{
    Buffer *out = &exporter->out;
    buffer_add(out, "{\"before\":");
    add_image(exporter, event,
              op == 'c' || (op == 'u' && has_partial_old_row(exporter, event)) ? NULL
                                                                               : event->before);
    buffer_add(out, ",\"after\":");
    add_image(exporter, event, op == 'd' ? NULL : event->after);
    buffer_add_char(out, ',');
    add_source(exporter, transaction, event, relation);
    buffer_printf(out, ",\"op\":\"%c\"", op);
    add_times(out, event->time ? event->time : transaction->time);
    buffer_add(out, "}\n");
}

static bool changes_key(const Exporter *exporter, const Event *event)
{
    bool is_key = has_partial_old_row(exporter, event);
    for (size_t i = 0;
         event->kind == EVENT_UPDATE && event->before && i < event->relation->column_count; i++) {
        bool counts = is_key
                          ? event->before[i].state == VALUE_SENT && value_is_known(event->after[i])
                          : event->relation->columns[i].key;
        if (counts && !value_equal(change_key_value(event, i, SIDE_BEFORE),
                                   change_key_value(event, i, SIDE_AFTER)))
            return true;
    }
    return false;
}

static void add_message(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    Timestamp time = event->time ? event->time : transaction->time;
    buffer_add(out, "{\"op\":\"m\",");
    if (time)
        buffer_printf(out, "\"ts_ms\":%" PRId64 ",", time / 1000);
    if (!event->message.transactional)
        exporter->last_commit = event->position;
    add_source(exporter, transaction, event, NULL);
    buffer_add(out, ",\"message\":{\"prefix\":");
    json_add_string(out, event->message.prefix);
    buffer_add(out, ",\"content\":\"");
    base64_add(out, event->message.content);
    buffer_add(out, "\"}}\n");
}

/* What a connector wrote stays as it is. */
static bool pass_on(Buffer *out, const Event *event)
{
    Arena arena = {0};
    Slice envelope =
        event->is_from_debezium ? debezium_plain_envelope(&arena, event->raw) : slice_of("");
    if (envelope.length) {
        json_add_compact(out, envelope);
        buffer_add_char(out, '\n');
    }
    arena_free(&arena);
    return envelope.length;
}

void export_debezium(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    if (event->kind == EVENT_COMMIT || event->kind == EVENT_ORIGIN) {
        bool is_origin = event->kind == EVENT_ORIGIN;
        exporter->last_commit = is_origin ? exporter->last_commit : transaction->position;
        replace_string(&exporter->origin, is_origin ? slice_dup(event->text) : NULL);
        exporter->origin_position = is_origin && slice_starts(event->raw, "O")
                                        ? wire_number(&(Wire){slice_from(event->raw, 1)}, 8)
                                        : 0;
    } else if (event->kind == EVENT_BEGIN || pass_on(&exporter->out, event)) {
        return;
    } else if (changes_key(exporter, event)) {
        add_change(exporter, transaction, event, event->relation, 'd');
        add_change(exporter, transaction, event, event->relation, 'c');
    } else if (event_is_row_change(event->kind)) {
        add_change(exporter, transaction, event, event->relation, event_op(event->kind));
    } else if (event->kind == EVENT_MESSAGE) {
        add_message(exporter, transaction, event);
    }
    for (size_t i = 0; event->kind == EVENT_TRUNCATE && i < event->truncate.count; i++)
        add_change(exporter, transaction, event, event->truncate.tables[i], 't');
}

const ExportFormat debezium_format = {"debezium", ".debezium", export_debezium, .needs_whole = true,
                                      .hides_holes = true};
