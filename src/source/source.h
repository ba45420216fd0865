/* Where a stream comes from. One thread at a time uses a source. */
#ifndef CDCSCOPE_SOURCE_SOURCE_H
#define CDCSCOPE_SOURCE_SOURCE_H

#include "base/error.h"
#include "base/wakeup.h"
#include "decode/scanner.h"
#include "model/stream_info.h"
#include "source/options.h"

/* What a source reads into. */
typedef struct Feed {
    Sink sink;
    /* Takes back the transaction that is not whole yet. */
    void (*retract)(struct Feed *feed);
    /* Shows the status now, in the middle of a long call. */
    void (*publish)(struct Feed *feed);
    /* Takes ownership of `text`. */
    void (*notice)(struct Feed *feed, char *text);
    Wakeup *poke; /* raised after an advance */
} Feed;

/* It owns its strings. */
typedef struct SourceStatus {
    bool caught_up;
    bool has_confirmed;
    Position confirmed; /* the real consumer's position */
    Position read_upto; /* nothing that commits before this is still to come */
    Position end;       /* of the log */
    uint64_t retained;  /* WAL that the user's slot holds */
    char *activity;     /* what it is waiting for or working on, or NULL */
    char *warning;
} SourceStatus;

/* Where the consumer stands, for an advance. It owns `holder`. */
typedef struct Bookmark {
    Position confirmed;
    Position end;
    uint64_t retained;
    char *holder; /* NULL unless the slot is in use */
    bool two_phase;
} Bookmark;

typedef struct Move {
    Position from;
    Position to;
    bool counts_rows;
    uint64_t rows; /* that a changelog must have pending between the two */
} Move;

typedef enum ReadResult {
    READ_MORE,
    READ_END,
    READ_FAILED
} ReadResult;

typedef struct Source Source;

/* The last three may be NULL. */
typedef struct SourceOps {
    /* Starts reading, or resumes after the last whole transaction. */
    bool (*attach)(Source *source, Error *error);
    /* Feeds a bounded batch, or waits briefly for one. */
    ReadResult (*read)(Source *source, Error *error);
    /* Lets go of everything held on a server. Follows every attach, also a failed one. */
    void (*detach)(Source *source);
    void (*close)(Source *source);
    bool (*locate)(Source *source, Bookmark *bookmark, Error *error);
    /* Refuses unless the consumer is still at `from`. */
    bool (*advance)(Source *source, const Move *move, Error *error);
    /* The table as the database has it now, in `arena`; NULL if it is gone. */
    bool (*describe)(Source *source, Arena *arena, const Relation *seen, Relation **live,
                     Error *error);
} SourceOps;

struct Source {
    const SourceOps *ops;
    SourceOptions options;
    StreamInfo info;
    RelationSet *relations;
    SourceStatus status;
    bool carries_schema_events;
    bool never_retracts;
    Wakeup *cancel; /* may be NULL */
    Feed *feed;     /* set before attach */
};

/* Checks that the source is there, and holds nothing on it yet. The strings of `options` must
 * outlive the source. */
Source *source_open(const SourceOptions *options, Wakeup *cancel, Error *error);
/* Accepts NULL. */
void source_close(Source *source);

void source_status_copy(SourceStatus *to, const SourceStatus *from);
void source_status_clear(SourceStatus *status);

/* For the implementations, whose struct starts with a Source. */
NEVER_NULL void *source_allocate(size_t size, const SourceOps *ops, const SourceOptions *options,
                                 Wakeup *cancel);
void source_notice(Source *source, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
