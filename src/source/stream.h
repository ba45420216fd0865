/* A source being read into a store by a thread of its own, through lost connections and up to a
 * size. Any thread may ask how it is going. */
#ifndef CDCSCOPE_SOURCE_STREAM_H
#define CDCSCOPE_SOURCE_STREAM_H

#include "source/source.h"
#include "store/pending.h"
#include "store/store.h"

#define DEFAULT_MAX_STORE (UINT64_C(2) << 30)

typedef struct Stream Stream;

typedef struct StreamOptions {
    uint64_t max_store;
    bool index_rows;
    /* Its one reader releases what it has read, so being full is only a pause. Otherwise its
     * owner calls stream_retain() at each news. */
    bool drains;
    Interest interest;
} StreamOptions;

typedef enum StreamState {
    STREAM_CONNECTING,
    STREAM_CATCHING_UP,
    STREAM_LIVE,
    STREAM_RECONNECTING,
    STREAM_FULL,
    STREAM_DISK_FULL,
    STREAM_FINISHED,
    STREAM_FAILED,
} StreamState;

/* It starts zeroed and owns its strings. */
typedef struct StreamStatus {
    StreamState state;
    SourceStatus source;
    uint64_t undecided; /* transactions that have neither committed nor rolled back */
    Error error;        /* why it is reconnecting, full or failed */
} StreamStatus;

/* Takes ownership of the source. */
Stream *stream_start(Source *source, StreamOptions options);
/* Accepts NULL. */
void stream_stop(Stream *stream);

/* For one that follows a slot or a watched database: it ends after all that has committed by now.
 */
void stream_finish(Stream *stream);
/* Stops reading for good, and lets go of the source's server. The store stays, and so does the
 * source, which the caller may now ask. */
Source *stream_halt(Stream *stream);

/* The consumer's position when reading began. */
Position stream_start_position(Stream *stream);
Store *stream_store(const Stream *stream);
/* Only for listing and reading. */
PendingArea *stream_pending(const Stream *stream);
const Source *stream_source(const Stream *stream); /* for what was settled when it opened */
/* Raised when the store or the status has changed. Its reader lowers it. */
Wakeup *stream_news(Stream *stream);
void stream_status(Stream *stream, StreamStatus *status);
void stream_status_clear(StreamStatus *status);
/* The oldest notice not yet taken, to be freed; NULL if there is none. */
char *stream_take_notice(Stream *stream);

/* Says that the transactions before `number` have been read, and drops those before `keep_from`. */
void stream_release(Stream *stream, uint64_t number, uint64_t keep_from);
/* Drops the oldest transactions and reads on. False, with nothing dropped, if there are none or
 * they reach past `keep_from`. */
bool stream_drop_oldest(Stream *stream, StoreOffset keep_from);
/* Does that if the store is at its limit. Where it cannot, reading pauses until a later call can.
 */
void stream_retain(Stream *stream, StoreOffset keep_from);
/* Tries again now if it is full, failed or waiting to reconnect. */
void stream_retry(Stream *stream);
void stream_note_advance(Stream *stream, Position confirmed);

#endif
