/* Goes through a stream's transactions in order, waiting for each: how commands read. */
#ifndef CDCSCOPE_STREAM_WALK_H
#define CDCSCOPE_STREAM_WALK_H

#include "store/cursor.h"
#include "stream/stream.h"

/* What the owner of a walk is told on the way. Either function may be NULL. */
typedef struct Observer {
    void (*notice)(struct Observer *observer, const char *text);
    /* Before each wait. `activity` may be NULL. */
    void (*waiting)(struct Observer *observer, const char *activity);
    Wakeup *cancel;
    int64_t last_shown; /* for `waiting` to pace itself by */
} Observer;

typedef struct Walk {
    Stream *stream;
    bool owns_stream;
    Observer *observer;
    Cursor *cursor;
    Transaction transaction;
    Place place; /* of the next event */
    Place released_at;
    uint64_t next;
    uint64_t end;        /* for a borrowed stream */
    uint64_t kept_bytes; /* of what has been read, for recall */
    bool enters_open;    /* a transaction before it is whole */
    StreamStatus status;
    Error error; /* set if the walk ended early */
} Walk;

/* Reads a source that it takes ownership of. `observer` is borrowed. */
Walk walk_start(Source *source, StreamOptions options, Observer *observer);
/* Goes over the transactions from `first` to before `end` that another's stream holds already. */
Walk walk_borrow(Stream *stream, uint64_t first, uint64_t end, Observer *observer);
/* False at the end of the stream, or on an error. */
bool walk_next_transaction(Walk *walk);
/* Whether the next call would return without waiting. */
bool walk_has_more(Walk *walk);
/* Puts the cursor on each event of the transaction in turn, BEGIN and COMMIT included. */
bool walk_next_event(Walk *walk);
/* Goes back to before the first event of the transaction. */
void walk_rewind(Walk *walk);
/* Frees the walk. Fails with the error that ended it early, if one did. */
bool walk_finish(Walk *walk, Error *error);

#endif
