/* Goes through a stream's transactions in order, waiting for each: how commands read. */
#ifndef CDCSCOPE_SOURCE_WALK_H
#define CDCSCOPE_SOURCE_WALK_H

#include "source/stream.h"
#include "store/cursor.h"

typedef struct Walk {
    Stream *stream;
    bool owns_stream;
    Observer *observer;
    Cursor *cursor;
    Transaction transaction;
    StoreOffset offset; /* of the next event */
    StoreOffset released_at;
    uint64_t next;
    uint64_t end;         /* for a borrowed stream */
    uint64_t kept_bytes;  /* of what has been read, for recall */
    bool enters_open;     /* a transaction before it is whole */
    bool takes_undecided; /* transactions that may yet be rolled back */
    uint64_t left_out;
    int64_t wake_at; /* on clock_ms(), when to call `waiting` again; 0 for never */
    StreamStatus status;
    Error error; /* set if the walk ended early */
} Walk;

/* Reads a source that it takes ownership of. `observer` is borrowed. */
Walk walk_start(Source *source, StreamOptions options, Observer *observer);
/* Goes over the transactions from `first` to before `end` that another's stream holds already. */
Walk walk_borrow(Stream *stream, uint64_t first, uint64_t end, Observer *observer);
/* False at the end of the stream, or on an error. */
bool walk_next_transaction(Walk *walk);
/* Waits until the source has caught up. False on an error. */
bool walk_wait_until_live(Walk *walk);
/* For an observer: makes the wait that it was called from end the walk, with no error. */
void walk_end(Walk *walk);
/* Whether the next call would return without waiting. */
bool walk_has_more(Walk *walk);
/* Puts the cursor on each event of the transaction in turn, BEGIN and COMMIT included. */
bool walk_next_event(Walk *walk);
/* Goes back to before the first event of the transaction. */
void walk_rewind(Walk *walk);
/* Frees the walk. Fails with the error that ended it early, if one did. */
bool walk_finish(Walk *walk, Error *error);

#endif
