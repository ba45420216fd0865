/* What a slot's consumer is doing, told from looks at the slot. */
#ifndef CDCSCOPE_SOURCE_SLOT_CONSUMER_H
#define CDCSCOPE_SOURCE_SLOT_CONSUMER_H

#include "pg/slots.h"
#include "source/source.h"

/* It starts zeroed. */
typedef struct ConsumerTrack {
    bool has_looked;
    uint64_t holder_pid;
    uint64_t decoded;
    uint64_t idle_s;
    Position confirmed;
    int64_t arrived_at; /* of the holder; 0 if it was there at the first look, or has confirmed
                           something */
    int64_t failed_at;  /* when one last came and went without confirming anything */
} ConsumerTrack;

ConsumerActivity consumer_track(ConsumerTrack *track, const SlotInfo *slot, int64_t now_ms);

#endif
