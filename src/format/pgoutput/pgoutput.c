#include "format/pgoutput/pgoutput.h"

#include "base/sql_text.h"
#include "base/wire.h"
#include "format/pgoutput/binary.h"
#include "format/pgoutput/types.h"

static const char malformed[] = "malformed pgoutput message";

static Slice read_name(Codec *codec, Wire *wire)
{
    return charset_convert(codec->charset, &codec->arena, wire_string(wire));
}

static Timestamp read_time(Wire *wire)
{
    return (Timestamp)(wire_number(wire, 8) + POSTGRES_EPOCH);
}

static bool read_whole(const Wire *wire)
{
    return !wire->overrun && wire->rest.length == 0;
}

static Value read_binary(Codec *codec, const Column *column, Slice bytes)
{
    Buffer text = {0};
    Value value = {.state = VALUE_SENT,
                   .is_encoded = !binary_add_text(&text, column->type_oid, bytes)};
    if (value.is_encoded) {
        buffer_clear(&text);
        buffer_add(&text, "\\x");
        buffer_add_hex(&text, bytes);
    }
    value.text = arena_copy(&codec->arena, buffer_slice(&text));
    buffer_free(&text);
    return value;
}

static Value *read_tuple(Codec *codec, Wire *wire, const Relation *relation, bool key_only)
{
    if (wire_number(wire, 2) != relation->column_count)
        return NULL;
    Value *image = arena_alloc(&codec->arena, relation->column_count * sizeof *image);
    for (size_t i = 0; i < relation->column_count; i++) {
        uint64_t tag = wire_number(wire, 1);
        if (tag == 't') {
            Slice text = wire_counted(wire);
            image[i].text =
                codec->charset ? charset_convert(codec->charset, &codec->arena, text) : text;
            image[i].state = VALUE_SENT;
        } else if (tag == 'b') {
            image[i] = read_binary(codec, &relation->columns[i], wire_counted(wire));
        } else if (tag == 'n') {
            image[i].state = key_only ? VALUE_NOT_SENT : VALUE_NULL;
        } else if (tag == 'u') {
            image[i].state = VALUE_UNCHANGED;
        } else {
            return NULL;
        }
    }
    return image;
}

/* A `streamed` message has an xid before its relation. */
static bool decode_row(Codec *codec, bool streamed, Event *event)
{
    Wire wire = {.rest = event->raw};
    uint64_t type = wire_number(&wire, 1);
    wire_bytes(&wire, streamed ? 8 : 4);
    uint64_t tag = wire_number(&wire, 1);
    if (type != 'I' && (tag == 'K' || tag == 'O')) {
        event->before = read_tuple(codec, &wire, event->relation, tag == 'K');
        if (!event->before || type == 'D')
            return event->before && read_whole(&wire);
        tag = wire_number(&wire, 1);
    }
    event->after =
        tag == 'N' && type != 'D' ? read_tuple(codec, &wire, event->relation, false) : NULL;
    return event->after && read_whole(&wire);
}

bool pgoutput_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    return decode_row(codec, frame->context.length > 0, event);
}

static TableState *read_table(Scanner *scanner, Wire *wire)
{
    return scanner_table(scanner, (uint32_t)wire_number(wire, 4), slice_of(""), slice_of(""));
}

static Slice type_name(Scanner *scanner, const Column *column)
{
    Buffer name = {0};
    const char *announced =
        map_get(&scanner->types, (Slice){(const char *)&column->type_oid, sizeof column->type_oid});
    if (announced)
        buffer_add(&name, announced);
    else if (!pg_type_add_name(&name, column->type_oid, column->type_modifier))
        buffer_printf(&name, "oid %u", column->type_oid);
    Slice copy = arena_copy(&scanner->codec.arena, buffer_slice(&name));
    buffer_free(&name);
    return copy;
}

static void add_identifier(Buffer *out, Slice name)
{
    char *text = slice_dup(name);
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789")])
        sql_add_name(out, name);
    else
        buffer_add(out, text);
    free(text);
}

static const char *scan_type(Scanner *scanner, Wire *wire)
{
    uint32_t oid = (uint32_t)wire_number(wire, 4);
    Slice schema = read_name(&scanner->codec, wire);
    Slice name = read_name(&scanner->codec, wire);
    if (!read_whole(wire))
        return malformed;
    /* A domain comes under the name of its base type. */
    Buffer text = {0};
    if (schema.length || !pg_type_add_name(&text, pg_type_oid(name), -1)) {
        bool is_array = slice_skip(&name, "_");
        add_identifier(&text, schema);
        buffer_add(&text, schema.length ? "." : "");
        add_identifier(&text, name);
        buffer_add(&text, is_array ? "[]" : "");
    }
    Slice key = {(const char *)&oid, sizeof oid};
    free(map_get(&scanner->types, key));
    map_put(&scanner->types, key, buffer_take(&text));
    return NULL;
}

/* Without the xid that it has in a streamed block, so that a table has one version throughout. */
static Slice plain_relation_message(Codec *codec, Slice fields)
{
    char *message = arena_alloc(&codec->arena, fields.length + 1);
    message[0] = 'R';
    memcpy(message + 1, fields.data, fields.length);
    return (Slice){message, fields.length + 1};
}

static const char *scan_relation(Scanner *scanner, Wire *wire)
{
    Codec *codec = &scanner->codec;
    Slice message = plain_relation_message(codec, wire->rest);
    TableState *table = read_table(scanner, wire);
    Relation draft = {.oid = table->name.oid,
                      .message = message,
                      .columns_proven = true,
                      .identity_proven = true};
    draft.schema = read_name(codec, wire);
    draft.name = read_name(codec, wire);
    draft.identity = (Identity)wire_number(wire, 1);
    draft.column_count = wire_number(wire, 2);
    if (!draft.identity || !strchr("dnfi", (int)draft.identity) ||
        draft.column_count > MIN(wire->rest.length, (size_t)MAX_COLUMNS))
        return malformed;
    bool flags_are_key = draft.identity == IDENTITY_DEFAULT || draft.identity == IDENTITY_INDEX;
    draft.columns = arena_alloc(&codec->arena, draft.column_count * sizeof *draft.columns);
    for (Column *column = draft.columns; column < draft.columns + draft.column_count; column++) {
        column->in_old_key = wire_number(wire, 1) & 1;
        column->key = column->in_old_key && flags_are_key;
        column->name = read_name(codec, wire);
        column->type_oid = (uint32_t)wire_number(wire, 4);
        column->type_modifier = (int32_t)wire_number(wire, 4);
        column->type = type_name(scanner, column);
    }
    if (!read_whole(wire))
        return malformed;
    scanner_consult(scanner, table,
                    table->relation && !slice_equal(table->relation->message, message));
    if (!flags_are_key) {
        draft_take_key(&draft, table->facts);
        if (!relation_has_key(&draft) && table->relation &&
            table->relation->identity != IDENTITY_INDEX)
            draft_take_key(&draft, table->relation);
    }
    scanner_adopt(scanner, table, &draft);
    scanner->announced = draft.oid;
    return NULL;
}

static const char *scan_row(Scanner *scanner, Wire *wire, EventKind kind, Event *event)
{
    event->kind = kind;
    event->relation = read_table(scanner, wire)->relation;
    if (!event->relation)
        return "no Relation message described this change's table";
    if (!decode_row(&scanner->codec, scanner->streamed, event))
        return "the row is malformed, or does not fit its Relation message";
    if (scanner->notes_partitions && scanner->announced &&
        scanner->announced != event->relation->oid)
        relation_set_add_partition_use(scanner->codec.relations,
                                       (PartitionUse){scanner->boundary.boundary.xid,
                                                      event->relation->oid, scanner->announced});
    scanner_put(scanner, event);
    return NULL;
}

static bool read_truncate(Scanner *scanner, Wire *wire, Event *event)
{
    size_t count = wire_number(wire, 4);
    uint64_t flags = wire_number(wire, 1);
    if (count != wire->rest.length / 4)
        return false;
    event->kind = EVENT_TRUNCATE;
    event->truncate.cascade = flags & 1;
    event->truncate.restart_identity = flags & 2;
    event->truncate.count = count;
    event->truncate.tables = arena_alloc(&scanner->codec.arena, count * sizeof(Relation *));
    for (size_t i = 0; i < count; i++) {
        event->truncate.tables[i] = read_table(scanner, wire)->relation;
        if (!event->truncate.tables[i])
            return false;
    }
    return true;
}

static void read_xid(Wire *wire, Event *event)
{
    event->boundary.xid = wire_number(wire, 4);
    event->boundary.has_xid = true;
}

/* The assembler makes whole transactions of these. */
static const char *scan_marker(Scanner *scanner, char type, Event *event)
{
    Marker marker = pgoutput_read_marker(event->raw);
    if (!marker.kind || pgoutput_measure(event->raw, false) != event->raw.length)
        return "unrecognized or malformed pgoutput message";
    scanner->streamed = type == 'S';
    if (marker.kind == MARKER_START) {
        event->kind = EVENT_BEGIN;
        event->boundary.xid = marker.xid;
        event->boundary.has_xid = true;
        scanner_put(scanner, event);
        return NULL;
    }
    event->kind = EVENT_CONTROL;
    scanner_put(scanner, event);
    scanner_close_group(scanner, TRANSACTION_CUT_SHORT);
    return NULL;
}

const char *pgoutput_scan(Scanner *scanner, Event *event)
{
    Wire wire = {.rest = event->raw};
    char type = (char)wire_number(&wire, 1);
    if (scanner->streamed && type && strchr("RYIUDTM", type))
        wire_bytes(&wire, 4);
    switch (type) {
    case 'I':
        return scan_row(scanner, &wire, EVENT_INSERT, event);
    case 'U':
        return scan_row(scanner, &wire, EVENT_UPDATE, event);
    case 'D':
        return scan_row(scanner, &wire, EVENT_DELETE, event);
    case 'R':
        return scan_relation(scanner, &wire);
    case 'Y':
        return scan_type(scanner, &wire);
    case 'B':
        event->kind = EVENT_BEGIN;
        scanner->streamed = false;
        event->boundary.commit_lsn = wire_number(&wire, 8);
        event->time = read_time(&wire);
        read_xid(&wire, event);
        break;
    case 'C':
        event->kind = EVENT_COMMIT;
        wire_bytes(&wire, 1);
        event->boundary.commit_lsn = wire_number(&wire, 8);
        event->position = wire_number(&wire, 8);
        event->time = read_time(&wire);
        break;
    case 'O':
        event->kind = EVENT_ORIGIN;
        wire_bytes(&wire, 8);
        event->text = read_name(&scanner->codec, &wire);
        break;
    case 'T':
        if (!read_truncate(scanner, &wire, event))
            return malformed;
        break;
    case 'M':
        event->kind = EVENT_MESSAGE;
        event->message.transactional = wire_number(&wire, 1) & 1;
        event->position = wire_number(&wire, 8);
        event->message.prefix = read_name(&scanner->codec, &wire);
        event->message.content = wire_counted(&wire);
        break;
    default:
        return scan_marker(scanner, type, event);
    }
    if (!read_whole(&wire))
        return malformed;
    scanner_put(scanner, event);
    return NULL;
}
