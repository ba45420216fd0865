/* Our own JSON lines, which docs/output.md defines. */
#include "export/json_private.h"

#include "base/json_text.h"
#include "base/text.h"

#include <inttypes.h>

bool export_json_value(Buffer *out, Value value)
{
    if (value.state == VALUE_SENT)
        return value.is_json ? json_add_compact(out, value.text) : json_add_string(out, value.text);
    buffer_add(out, "null");
    return true;
}

static inline void add_position(Exporter *exporter, const char *start, Position position)
{
    buffer_add(&exporter->out, start);
    position_add(&exporter->out, exporter->info->positions, position);
    buffer_add_char(&exporter->out, '"');
}

static void add_time(Buffer *out, Timestamp time)
{
    if (!time)
        return;
    buffer_add(out, ",\"time\":\"");
    buffer_add(out, timestamp_iso(time).text);
    buffer_add_char(out, '"');
}

static void add_xid(Buffer *out, const Transaction *transaction)
{
    if (!transaction->has_xid)
        return;
    buffer_add(out, ",\"xid\":");
    buffer_add_number(out, transaction->xid);
}

static void add_offset(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    add_xid(&exporter->out, transaction);
    /* A reader tells by it that the rows are SQLite's. */
    if ((event->position || event->kind == EVENT_READ) &&
        exporter->info->positions == POSITION_SEQUENCE) {
        buffer_add(&exporter->out, ",\"seq\":");
        buffer_add_number(&exporter->out, event->position);
    } else if (event->position) {
        add_position(exporter, ",\"lsn\":\"", event->position);
    }
}

/* What every change to a relation repeats, written once: the table and its key, then each column's
 * name, each ended by a NUL. */
static const char *names_of(Exporter *exporter, const Relation *relation)
{
    while (exporter->json_names.count <= relation->id)
        ARRAY_PUSH(exporter->json_names, NULL);
    if (exporter->json_names.items[relation->id])
        return exporter->json_names.items[relation->id];
    Buffer names = {0};
    buffer_add_char(&names, ',');
    add_table(&names, relation);
    buffer_add(&names, ",\"key\":[");
    for (size_t i = 0, keys = 0; i < relation->column_count; i++)
        if (relation->columns[i].key) {
            buffer_add(&names, keys++ ? "," : "");
            json_add_string(&names, relation->columns[i].name);
        }
    buffer_add_char(&names, ']');
    for (size_t i = 0; i < relation->column_count; i++) {
        buffer_add_char(&names, '\0');
        json_add_string(&names, relation->columns[i].name);
        buffer_add_char(&names, ':');
    }
    return exporter->json_names.items[relation->id] = buffer_take(&names);
}

static bool add_image(Buffer *out, const char *name, size_t count, const Value *image)
{
    if (!image) {
        buffer_add(out, "null");
        return true;
    }
    bool valid = true;
    char separator = '{';
    for (size_t i = 0, length; i < count; i++, name += length + 1) {
        length = strlen(name);
        if (!value_is_known(image[i]))
            continue;
        buffer_add_char(out, separator);
        buffer_add_bytes(out, name, length);
        valid &= export_json_value(out, image[i]);
        separator = ',';
    }
    buffer_add(out, separator == '{' ? "{}" : "}");
    return valid;
}

static void add_names_in_state(Buffer *out, const char *member, const Relation *relation,
                               const Value *image, ValueState state)
{
    size_t found = 0;
    for (size_t i = 0; image && i < relation->column_count; i++) {
        if (image[i].state != state)
            continue;
        buffer_add(out, found++ ? "," : member);
        json_add_string(out, relation->columns[i].name);
    }
    if (found)
        buffer_add_char(out, ']');
}

static void add_padding(Buffer *out, const Relation *relation, const Value *image)
{
    size_t found = 0;
    for (size_t i = 0; image && i < relation->column_count; i++) {
        if (!image[i].may_be_padding)
            continue;
        buffer_add(out, found++ ? "," : ",\"may_be_padding\":{");
        json_add_string(out, relation->columns[i].name);
        buffer_add_char(out, ':');
        export_json_value(out, (Value){image[i].text, VALUE_SENT, image[i].is_json});
    }
    buffer_add(out, found ? "}" : "");
}

static void add_invalid_bytes(Buffer *out, const char *start, const Relation *relation,
                              const Value *image)
{
    buffer_add(out, start);
    for (size_t i = 0, found = 0; image && i < relation->column_count; i++)
        if (!utf8_valid(image[i].text)) {
            buffer_add(out, found++ ? "," : "");
            json_add_string(out, relation->columns[i].name);
            buffer_add(out, ":\"");
            buffer_add_hex(out, image[i].text);
            buffer_add_char(out, '"');
        }
    buffer_add_char(out, '}');
}

static void add_change(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    const Relation *relation = event->relation;
    buffer_add(out, "{\"type\":\"change\",\"op\":\"");
    buffer_add_char(out, event_op(event->kind));
    buffer_add_char(out, '"');
    add_offset(exporter, transaction, event);
    Slice table = slice_of(names_of(exporter, relation));
    const char *names = table.data + table.length + 1;
    buffer_add_slice(out, table);
    buffer_add(out, ",\"before\":");
    bool valid = add_image(out, names, relation->column_count, event->before);
    buffer_add(out, ",\"after\":");
    valid &= add_image(out, names, relation->column_count, event->after);
    add_names_in_state(out, ",\"unchanged\":[", relation, event->after, VALUE_UNCHANGED);
    add_names_in_state(out, ",\"probably_null\":[", relation, event->before, VALUE_PROBABLY_NULL);
    add_padding(out, relation, event->before);
    if (event->recalled) {
        buffer_add(out, ",\"recalled\":");
        add_image(out, names, relation->column_count, event->recalled);
    }
    if (!valid) {
        add_invalid_bytes(out, ",\"invalid_utf8\":{\"before\":{", relation, event->before);
        add_invalid_bytes(out, ",\"after\":{", relation, event->after);
        buffer_add_char(out, '}');
    }
    add_time(out, event->time);
}

static void add_truncate(Buffer *out, const Event *event)
{
    buffer_add(out, ",\"tables\":[");
    for (size_t i = 0; i < event->truncate.count; i++) {
        buffer_add(out, i ? ",{" : "{");
        add_table(out, event->truncate.tables[i]);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    add_flag(out, "cascade", event->truncate.cascade);
    add_flag(out, "restart_identity", event->truncate.restart_identity);
}

static void add_hex(Buffer *out, const char *name, Slice bytes)
{
    buffer_printf(out, ",\"%s\":\"", name);
    buffer_add_hex(out, bytes);
    buffer_add_char(out, '"');
}

static void add_message(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    Slice content = event->message.content;
    if (transaction->grouping == GROUPING_LONE && event->position)
        add_position(exporter, ",\"position\":\"", event->position);
    add_flag(out, "transactional", event->message.transactional);
    add_text(out, "prefix", event->message.prefix);
    if (utf8_valid(content) && slice_find(content, (Slice){"", 1}) == SIZE_MAX)
        add_text(out, "content", content);
    else
        add_hex(out, "content_hex", content);
}

static void add_other(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    static const char *const types[] = {
        [EVENT_TRUNCATE] = "truncate", [EVENT_MESSAGE] = "message",
        [EVENT_ORIGIN] = "origin",     [EVENT_SCHEMA] = "schema",
        [EVENT_GAP] = "gap",           [EVENT_UNDECODABLE] = "undecodable",
        [EVENT_CONTROL] = "control"};
    Buffer *out = &exporter->out;
    buffer_printf(out, "{\"type\":\"%s\"", types[event->kind]);
    if (event->kind == EVENT_GAP) {
        add_position(exporter, ",\"from\":\"", event->gap_from);
        add_position(exporter, ",\"to\":\"", event->position);
    } else {
        add_offset(exporter, transaction, event);
    }
    if (event->kind == EVENT_TRUNCATE)
        add_truncate(out, event);
    else if (event->kind == EVENT_MESSAGE)
        add_message(exporter, transaction, event);
    else if (event->kind == EVENT_SCHEMA)
        json_add_schema_event(exporter, transaction, event);
    else {
        const char *member = "reason";
        if (event->kind == EVENT_ORIGIN)
            member = "name";
        else if (event->kind == EVENT_CONTROL)
            member = "text";

        add_text(out, member, event->text);
    }
    if (event->kind == EVENT_UNDECODABLE)
        add_hex(out, "raw_hex", event->raw);
}

void export_json(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    if (event_is_row_change(event->kind)) {
        add_change(exporter, transaction, event);
    } else if (event->kind == EVENT_BEGIN) {
        buffer_add(out, "{\"type\":\"begin\"");
        add_xid(out, transaction);
        if (exporter->info->is_masked)
            add_flag(out, "masked", true);
        if (transaction_is_undecided(transaction))
            add_text(out, "state",
                     slice_of(transaction->state == TRANSACTION_OPEN ? "open" : "prepared"));
        if (transaction_is_undecided(transaction) && event->text.length)
            add_text(out, "gid", event->text);
        if (exporter->info->engine == ENGINE_SQLITE ||
            transaction->grouping != GROUPING_TRANSACTION)
            add_text(out, "grouping", slice_of(grouping_name(transaction->grouping)));
        if (transaction->grouping == GROUPING_NET_CHANGE && transaction->xid)
            buffer_printf(out, ",\"commits\":%" PRIu64, transaction->xid);
    } else if (event->kind == EVENT_COMMIT) {
        if (transaction->state != TRANSACTION_COMMITTED)
            return;
        buffer_add(out, "{\"type\":\"commit\"");
        add_xid(out, transaction);
        if (transaction->position)
            add_position(exporter, ",\"position\":\"", transaction->position);
        if (transaction->commit_lsn)
            add_position(exporter, ",\"commit_lsn\":\"", transaction->commit_lsn);
        add_time(out, transaction->time);
    } else {
        add_other(exporter, transaction, event);
    }
    buffer_add(out, "}\n");
}

const ExportFormat json_format = {"json", ".json", export_json, .shows_undecided = true};
