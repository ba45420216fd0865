/* One thread's way of reading the store. A cursor sees the store as of its last sync, and owns the
 * frame and the event that it is on until it moves. */
#ifndef CDCSCOPE_STORE_CURSOR_H
#define CDCSCOPE_STORE_CURSOR_H

#include "store/store.h"

typedef struct Cursor {
    Store *store;
    StoreExtent extent;
    bool reads_final_only; /* its owner enters no transaction that could be taken back */

    /* Of the frame that it is on. */
    StoreOffset offset;
    StoreOffset next;
    StoreOffset previous; /* OFFSET_NONE at the start */
    uint64_t transaction;
    uint32_t ordinal;
    uint32_t row_tag;
    uint32_t row_back;
    uint32_t epoch;
    Event event; /* only its kind, position and relation until cursor_event() */

    Frame frame;
    bool decoded;
    Codec codec;
    Buffer window;
    StoreOffset window_start;
    ARRAY(const Relation *) relations; /* by id: those met so far, which then need no lock */
    Transaction ahead[32];             /* whole ones, numbered in a row */
    size_t ahead_count;
} Cursor;

Cursor *cursor_open(Store *store);
void cursor_close(Cursor *cursor);
/* Takes in what was published since. True: the transaction that was arriving was taken back, and
 * offsets from the former `whole_end_offset` on mean nothing now. */
bool cursor_sync(Cursor *cursor);
/* Fails outside the extent. */
bool cursor_seek(Cursor *cursor, StoreOffset offset);
/* As store_transaction(), but quicker for one number after another. */
bool cursor_read_transaction(Cursor *cursor, uint64_t number, Transaction *transaction);
const Frame *cursor_frame(Cursor *cursor);
Event *cursor_event(Cursor *cursor);

#endif
