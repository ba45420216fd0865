#include "format/test_decoding/test_decoding.h"

static const struct {
    const char *start;
    MarkerKind kind;
} markers[] = {
    {"PREPARE TRANSACTION ", MARKER_PREPARE},
    {"COMMIT PREPARED ", MARKER_COMMIT},
    {"ROLLBACK PREPARED ", MARKER_ABORT},
    {"opening a streamed block for transaction", MARKER_START},
    {"closing a streamed block for transaction", MARKER_PAUSE},
    {"streaming change for", MARKER_PAUSE},
    {"streaming truncate for", MARKER_PAUSE},
    {"streaming message: ", MARKER_PAUSE},
    {"aborting streamed (sub)transaction", MARKER_ABORT},
    {"committing streamed transaction", MARKER_COMMIT},
    {"preparing streamed transaction", MARKER_PREPARE},
};

/* With its quotes. Those inside it are doubled. */
static Slice take_gid(Slice *rest)
{
    Slice start = *rest;
    if (slice_starts(*rest, "E'"))
        slice_skip(rest, "E");
    while (slice_skip(rest, "'"))
        slice_split(rest, '\'');
    return slice_head(start, start.length - rest->length);
}

static void read_names(Slice rest, Marker *marker)
{
    slice_skip(&rest, " TXN");
    if (!slice_starts(rest, " ("))
        slice_skip(&rest, " ");
    marker->gid = take_gid(&rest);
    slice_skip(&rest, ", txid ");
    uint64_t xid = 0;
    slice_take_number(&rest, &xid);
    marker->xid = marker->subxid = (Xid)xid;
    if (slice_skip(&rest, " (at "))
        timestamp_parse(slice_split(&rest, ')'), ZONE_UTC, &marker->time);
}

Marker test_decoding_read_marker(Slice record)
{
    Marker marker = {0};
    for (size_t i = 0; i < COUNT_OF(markers) && !marker.kind; i++)
        if (slice_skip(&record, markers[i].start))
            marker.kind = markers[i].kind;
    if (marker.kind != MARKER_NONE && marker.kind != MARKER_PAUSE)
        read_names(record, &marker);
    marker.lacks_changes = marker.kind == MARKER_START;
    return marker;
}
