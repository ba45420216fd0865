#include "format/formats.h"

#include "format/images.h"
#include "format/json/changelog.h"
#include "format/json/debezium.h"
#include "format/json/own_json.h"
#include "format/json/wal2json.h"
#include "format/pgoutput/pgoutput.h"
#include "format/test_decoding/test_decoding.h"
#include "format/test_decoding/text_records.h"

/* In the order of their ids. Where several fit a capture, the last is taken. */
static const WireFormat formats[] = {
    {FORMAT_PGOUTPUT, "pgoutput", pgoutput_scan, pgoutput_decode_row, pgoutput_fields,
     .read_marker = pgoutput_read_marker, .framing = FRAMING_MESSAGES, .is_plugin = true,
     .uses_publications = true, .has_oids = true},
    {FORMAT_TEST_DECODING, "test_decoding", test_decoding_scan, test_decoding_decode_row,
     .recognises = text_records_recognise, .read_marker = test_decoding_read_marker,
     .framing = FRAMING_PSQL_LINES, .is_plugin = true, .prepares_unannounced = true},
    {FORMAT_CHANGELOG, "changelog", changelog_scan, changelog_decode_row, changelog_fields,
     .omits_unchanged = true, .has_text_fields = true},
    {FORMAT_DEBEZIUM, "debezium", debezium_scan, debezium_decode_row,
     .recognises = debezium_recognises, .framing = FRAMING_JSON_LINES, .lacks_commits = true},
    {FORMAT_OWN_JSON, "json", own_json_scan, own_json_decode_row, .recognises = own_json_recognises,
     .framing = FRAMING_JSON_LINES, .has_schema_events = true},
    {FORMAT_IMAGES, "images", .decode_row = images_decode_row, .has_schema_events = true},
    {FORMAT_WAL2JSON, "wal2json", wal2json_scan, wal2json_decode_row,
     .recognises = wal2json_recognises, .framing = FRAMING_JSON_LINES, .is_plugin = true,
     .loses_values = true},
};

const WireFormat *wire_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const WireFormat *wire_format_of(Format id)
{
    return wire_format_at((size_t)id - 1);
}

const WireFormat *wire_format_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

static bool decode(Codec *codec, const Frame *frame, Event *event)
{
    if (!event_is_row_change(frame->kind))
        return frame_read_context(codec, frame->context, event);
    const WireFormat *format = wire_format_of(frame->format);
    return format && frame->relation && format->decode_row(codec, frame, event);
}

void frame_decode(Codec *codec, const Frame *frame, Event *event)
{
    *event = (Event){.kind = frame->kind,
                     .position = frame->position,
                     .relation = frame->relation,
                     .raw = frame->raw,
                     .is_from_debezium = frame->format == FORMAT_DEBEZIUM};
    if (decode(codec, frame, event)) {
        event->kind = frame->kind;
        return;
    }
    *event = (Event){.kind = EVENT_UNDECODABLE,
                     .position = frame->position,
                     .raw = frame->raw,
                     .text = slice_of("the stored record is damaged")};
}

RawFields frame_fields(Arena *arena, const Frame *frame)
{
    RawFields fields = {0};
    const WireFormat *format = wire_format_of(frame->format);
    if (format && format->list_fields)
        format->list_fields(arena, frame, &fields);
    return fields;
}
