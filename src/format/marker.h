/* What a record of a streamed or two-phase transaction says about that transaction. */
#ifndef CDCSCOPE_FORMAT_MARKER_H
#define CDCSCOPE_FORMAT_MARKER_H

#include "model/definition.h"
#include "model/event.h"

typedef enum MarkerKind {
    MARKER_NONE,
    MARKER_START, /* of a block, or of a transaction that is being prepared */
    MARKER_PAUSE, /* the end of a block, or a record that tells nothing */
    MARKER_PREPARE,
    MARKER_COMMIT,
    MARKER_ABORT,  /* of the transaction, or of the subtransaction `subxid` */
    MARKER_CHANGE, /* inside a block: one that `subxid` made */
} MarkerKind;

/* It borrows from the record. */
typedef struct Marker {
    MarkerKind kind;
    Xid xid;
    Xid subxid;
    Slice gid;
    bool is_first;      /* nothing of the transaction came before */
    bool lacks_changes; /* the format does not print them */
    Position commit_lsn;
    Position end_lsn;
    Timestamp time;
} Marker;

#endif
