/* Input: frames as a damaged recording could hold them. Each is a byte for its kind, its format and
 * its relation, then its context and its raw bytes, each behind a one-byte length. */
#include "base/wire.h"
#include "format/formats.h"
#include "tests/support/properties.h"

/* Two versions of a table, for the frames to refer to. */
static const char tables[] =
    "BEGIN 1\n"
    "table public.orders: INSERT: id[integer]:1 status[text]:'new' amount[numeric]:5\n"
    "table public.orders: INSERT: id[integer]:2 note[json]:'{}'\n"
    "COMMIT 1\n";

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Rig *rig = rig_create(FORMAT_NONE);
    REQUIRE(rig_read_capture(rig, slice_of(tables), sizeof tables));
    Codec codec = codec_open(rig->relations, NULL);
    Buffer context = {0};
    for (Wire wire = {.rest = {data, size}}; wire.rest.length;) {
        Frame frame = {.position = size - wire.rest.length};
        frame.kind = (EventKind)wire_number(&wire, 1);
        frame.format = (Format)wire_number(&wire, 1);
        frame.relation = relation_set_get(rig->relations, (uint32_t)wire_number(&wire, 1));
        frame.context = wire_bytes(&wire, wire_number(&wire, 1));
        frame.raw = wire_bytes(&wire, wire_number(&wire, 1));

        Event event;
        codec_reset(&codec);
        frame_decode(&codec, &frame, &event);
        REQUIRE(event.kind == frame.kind || event.kind == EVENT_UNDECODABLE);
        if (event.kind == EVENT_UNDECODABLE)
            frame = frame_of(&event, FORMAT_NONE, &context);
        store_put(rig->store, &frame, &event);
    }
    require_sound_stream(rig);
    buffer_free(&context);
    codec_close(&codec);
    rig_free(rig);
    return 0;
}
