#include "format/pgoutput/pgoutput.h"

#include "base/wire.h"

enum {
    FLAGS_SIZE = 1,
    LSN_SIZE = 8,
    TIME_SIZE = 8
};

static Xid read_xid(Wire *wire)
{
    return (Xid)wire_number(wire, sizeof(Xid));
}

static void read_commit(Wire *wire, Marker *marker)
{
    wire_bytes(wire, FLAGS_SIZE);
    marker->commit_lsn = wire_number(wire, LSN_SIZE);
    marker->end_lsn = wire_number(wire, LSN_SIZE);
    marker->time = (Timestamp)(wire_number(wire, TIME_SIZE) + POSTGRES_EPOCH);
}

static void read_names(Wire *wire, Marker *marker)
{
    marker->xid = read_xid(wire);
    marker->gid = wire_string(wire);
}

Marker pgoutput_read_marker(Slice message)
{
    Wire wire = {.rest = message};
    Marker marker = {0};
    switch (wire_number(&wire, 1)) {
    case 'S':
        marker.kind = MARKER_START;
        marker.xid = read_xid(&wire);
        marker.is_first = wire_number(&wire, 1);
        break;
    case 'b':
        marker.kind = MARKER_START;
        marker.is_first = true;
        wire_bytes(&wire, LSN_SIZE + LSN_SIZE + TIME_SIZE);
        read_names(&wire, &marker);
        break;
    case 'E':
        marker.kind = MARKER_PAUSE;
        break;
    case 'P':
    case 'p':
        marker.kind = MARKER_PREPARE;
        wire_bytes(&wire, FLAGS_SIZE + LSN_SIZE + LSN_SIZE + TIME_SIZE);
        read_names(&wire, &marker);
        break;
    case 'c':
        marker.kind = MARKER_COMMIT;
        marker.xid = read_xid(&wire);
        read_commit(&wire, &marker);
        break;
    case 'K':
        marker.kind = MARKER_COMMIT;
        read_commit(&wire, &marker);
        read_names(&wire, &marker);
        break;
    case 'A':
        marker.kind = MARKER_ABORT;
        marker.xid = read_xid(&wire);
        marker.subxid = read_xid(&wire);
        break;
    case 'r':
        marker.kind = MARKER_ABORT;
        wire_bytes(&wire, FLAGS_SIZE + LSN_SIZE + LSN_SIZE + TIME_SIZE + TIME_SIZE);
        read_names(&wire, &marker);
        marker.subxid = marker.xid;
        break;
    /* A logical message has the top transaction's xid, wherever it was emitted. */
    case 'I':
    case 'U':
    case 'D':
    case 'T':
        marker.kind = MARKER_CHANGE;
        marker.subxid = read_xid(&wire);
        break;
    default:
        break;
    }
    return wire.overrun ? (Marker){0} : marker;
}
