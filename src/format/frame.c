#include "format/frame.h"

#include "base/wire.h"

Codec codec_open(RelationSet *relations, const char *encoding)
{
    return (Codec){.charset = charset_open_reader(encoding), .relations = relations};
}

void codec_reset(Codec *codec)
{
    arena_reset(&codec->arena);
    codec->before.present = codec->after.present = false;
    codec->before.list.count = codec->after.list.count = 0;
}

void codec_close(Codec *codec)
{
    arena_free(&codec->arena);
    charset_close(codec->charset);
    free(codec->before.list.items);
    free(codec->after.list.items);
}

static bool fill_image(Codec *codec, const Fields *fields, const Relation *relation, Value **image)
{
    if (!fields->present)
        return true;
    *image = arena_alloc(&codec->arena, relation->column_count * sizeof **image);
    for (size_t i = 0, next = 0; i < fields->list.count; i++) {
        size_t column = relation_find_column(relation, fields->list.items[i].name, next);
        if (column == SIZE_MAX)
            return false;
        (*image)[column] = fields->list.items[i].value;
        next = column + 1;
    }
    return true;
}

bool codec_fill_images(Codec *codec, Event *event)
{
    return fill_image(codec, &codec->before, event->relation, &event->before) &&
           fill_image(codec, &codec->after, event->relation, &event->after);
}

enum {
    HAS_XID = 1,
    NO_COMMIT = 2,
    IS_OPEN = 4,
    IS_PREPARED = 8
};

static const uint8_t state_flags[] = {[TRANSACTION_CUT_SHORT] = NO_COMMIT,
                                      [TRANSACTION_OPEN] = NO_COMMIT | IS_OPEN,
                                      [TRANSACTION_PREPARED] = NO_COMMIT | IS_PREPARED};

static TransactionState state_of(uint64_t flags)
{
    if (flags & IS_PREPARED)
        return TRANSACTION_PREPARED;
    if (flags & IS_OPEN)
        return TRANSACTION_OPEN;
    return flags & NO_COMMIT ? TRANSACTION_CUT_SHORT : TRANSACTION_COMMITTED;
}

/* Set in the number of a schema event's earlier relation. */
#define HAS_PROVENANCE (UINT32_C(1) << 31)

static void write_schema(Buffer *out, const Event *event)
{
    const Provenance *provenance = &event->provenance;
    wire_put_number(out, event->previous_relation->id | HAS_PROVENANCE, 4);
    wire_put_number(out, provenance->evidence, 1);
    wire_put_number(out,
                    provenance->rewrites_rows | provenance->fills_rows << 1U |
                        provenance->may_be_confirmed << 2U | provenance->is_confirmed << 3U,
                    1);
    wire_put_number(out, provenance->xids.first, 4);
    wire_put_number(out, provenance->xids.end, 4);
}

static bool read_schema(Codec *codec, Wire *wire, Event *event)
{
    uint32_t number = (uint32_t)wire_number(wire, 4);
    event->previous_relation = relation_set_get(codec->relations, number & ~HAS_PROVENANCE);
    event->provenance = (Provenance){0};
    if (number & HAS_PROVENANCE) {
        SchemaEvidence evidence = (SchemaEvidence)wire_number(wire, 1);
        uint64_t flags = wire_number(wire, 1);
        Xid first = (Xid)wire_number(wire, 4);
        Xid end = (Xid)wire_number(wire, 4);
        event->provenance =
            (Provenance){evidence, {first, end}, flags & 1, flags & 2, flags & 4, flags & 8};
    }
    return event->previous_relation && event->relation &&
           event->provenance.evidence <= EVIDENCE_STATEMENT;
}

/* docs/internals/formats.md fixes this layout. */
static void write_context(Buffer *out, const Event *event)
{
    wire_put_number(out, (uint64_t)event->time, 8);
    switch (event->kind) {
    case EVENT_BEGIN:
    case EVENT_COMMIT:
        wire_put_number(out, event->boundary.has_xid | state_flags[event->boundary.state], 1);
        wire_put_number(out, event->boundary.grouping, 1);
        wire_put_number(out, event->boundary.xid, 8);
        wire_put_number(out, event->boundary.commit_lsn, 8);
        break;
    case EVENT_TRUNCATE:
        wire_put_number(out, event->truncate.cascade | event->truncate.restart_identity << 1U, 1);
        for (size_t i = 0; i < event->truncate.count; i++)
            wire_put_number(out, event->truncate.tables[i]->id, 4);
        break;
    case EVENT_MESSAGE:
        wire_put_number(out, event->message.transactional, 1);
        wire_put_counted(out, event->message.prefix);
        wire_put_counted(out, event->message.content);
        break;
    case EVENT_SCHEMA:
        write_schema(out, event);
        break;
    case EVENT_GAP:
        wire_put_number(out, event->gap_from, 8);
        break;
    default:
        break;
    }
    buffer_add_slice(out, event->text);
}

Frame frame_of(const Event *event, Format format, Buffer *context)
{
    buffer_clear(context);
    if (!event_is_row_change(event->kind))
        write_context(context, event);
    return (Frame){event->kind,     format,     event->position,
                   event->relation, event->raw, buffer_slice(context)};
}

static bool read_truncate(Codec *codec, Wire *wire, Event *event)
{
    uint64_t flags = wire_number(wire, 1);
    event->truncate.cascade = flags & 1;
    event->truncate.restart_identity = flags & 2;
    event->truncate.count = wire->rest.length / 4;
    event->truncate.tables = arena_alloc(&codec->arena, event->truncate.count * sizeof(Relation *));
    for (size_t i = 0; i < event->truncate.count; i++) {
        event->truncate.tables[i] =
            relation_set_get(codec->relations, (uint32_t)wire_number(wire, 4));
        if (!event->truncate.tables[i])
            return false;
    }
    return true;
}

bool frame_read_context(Codec *codec, Slice context, Event *event)
{
    Wire wire = {.rest = context};
    bool valid = true;
    event->time = (Timestamp)wire_number(&wire, 8);
    if (event->kind == EVENT_BEGIN || event->kind == EVENT_COMMIT) {
        uint64_t flags = wire_number(&wire, 1);
        event->boundary.has_xid = flags & HAS_XID;
        event->boundary.state = state_of(flags);
        event->boundary.grouping = (Grouping)wire_number(&wire, 1);
        event->boundary.xid = wire_number(&wire, 8);
        event->boundary.commit_lsn = wire_number(&wire, 8);
        valid = event->boundary.grouping <= GROUPING_NET_CHANGE &&
                event->boundary.grouping != GROUPING_LONE;
    } else if (event->kind == EVENT_TRUNCATE) {
        valid = read_truncate(codec, &wire, event);
    } else if (event->kind == EVENT_MESSAGE) {
        event->message.transactional = wire_number(&wire, 1);
        event->message.prefix = wire_counted(&wire);
        event->message.content = wire_counted(&wire);
    } else if (event->kind == EVENT_SCHEMA) {
        valid = read_schema(codec, &wire, event);
    } else if (event->kind == EVENT_GAP) {
        event->gap_from = wire_number(&wire, 8);
    }
    event->text = wire.rest;
    return valid && !wire.overrun && event->kind <= EVENT_CONTROL;
}
