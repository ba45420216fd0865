/* Where a stream comes from. One thread at a time uses a source. */
#ifndef CDCSCOPE_SOURCE_SOURCE_H
#define CDCSCOPE_SOURCE_SOURCE_H

#include "base/error.h"
#include "base/observer.h"
#include "base/wakeup.h"
#include "format/scanner.h"
#include "model/definition.h"
#include "model/open_transaction.h"
#include "model/schema_step.h"
#include "model/stream_info.h"
#include "source/options.h"

/* What a reader wants to see besides committed rows. */
typedef struct Interest {
    bool in_prepared;
    bool in_open;           /* which ones there are, and the rows of large ones */
    bool in_every_row;      /* at a cost to the server */
    bool may_commit;        /* an empty transaction, which gets their rows flushed */
    bool in_schema;         /* as the catalog and captured statements tell of it */
    bool in_schema_history; /* also steps that the slot may be past */
} Interest;

/* What a source reads into. */
typedef struct Feed {
    Sink sink;
    /* Takes back the transaction that is not whole yet. */
    void (*retract)(struct Feed *feed);
    /* Shows the status now, in the middle of a long call. */
    void (*publish)(struct Feed *feed);
    /* Takes ownership of `text`. */
    void (*notice)(struct Feed *feed, char *text);
    Wakeup *poke; /* raised after an advance, and for finishing */
    /* Whether a streamed transaction would come out exactly as it does unstreamed. */
    bool (*is_exact)(struct Feed *feed, Xid xid);
    /* Drops what has come of one, which was read before. */
    void (*forget)(struct Feed *feed, Xid xid);
    /* These four are store_expect(), store_define(), store_watch_catalog() and store_reach(). */
    void (*expect)(struct Feed *feed, SchemaStep step);
    void (*define)(struct Feed *feed, const Relation *table);
    void (*watches_catalog)(struct Feed *feed, Position from);
    void (*reach)(struct Feed *feed, Position position, bool has_all);
    uint64_t most_pending; /* bytes */
    Interest interest;
    atomic_bool is_finishing; /* see stream_finish() */
} Feed;

typedef enum ConsumerActivity {
    CONSUMER_UNKNOWN,
    CONSUMER_ABSENT,
    CONSUMER_FAILING,
    CONSUMER_CONNECTED
} ConsumerActivity;

/* It owns its strings. */
typedef struct SourceStatus {
    ConsumerActivity consumer;
    bool caught_up;
    bool has_confirmed;
    Position confirmed; /* the real consumer's position */
    Position read_upto; /* nothing that commits before this is still to come */
    Position end;       /* of the log */
    uint64_t retained;  /* WAL that the user's slot holds */
    uint64_t held;      /* WAL that our own slot holds */
    bool has_prepared;  /* every prepared transaction so far has been sent as such */
    bool is_partial;    /* a bounded peek ended before the backlog did */
    char *activity;     /* what it is waiting for or working on, or NULL */
    char *warning;
    OpenTransactions open;   /* given an interest; also the latest that were rolled back */
    uint64_t open_version;   /* raised when that list changes */
    const char *why_no_rows; /* a constant: why one of those may show none */
} SourceStatus;

/* Where the consumer stands, for an advance. It owns `holder`. */
typedef struct ConsumerState {
    Position confirmed;
    Position end;
    uint64_t retained;
    char *holder; /* NULL unless the slot is in use */
    bool two_phase;
    bool shows_prepared; /* to a reader with an interest */
} ConsumerState;

typedef struct Move {
    Position from;
    Position to;
    bool counts_rows;
    uint64_t rows;      /* that a changelog must have pending between the two */
    Observer *observer; /* is told what the move waits for; may be NULL */
    bool has_begun;     /* set by a source that moves in steps, once it has made one */
} Move;

/* A table whose triggers write to a changelog. */
typedef struct LoggedTable {
    Slice name;
    Slice missing_operations; /* as in "UPDATE or DELETE" */
    Slice fault;              /* what is surely wrong with its log; completes: table "t" ... */
    bool may_mislead; /* a write can change what its triggers do not log, or log it out of order */
} LoggedTable;

/* It starts zeroed, and logging_free() frees it. */
typedef struct Logging {
    int64_t schema_version;
    bool is_own; /* cdcscope wrote the triggers, so they log each value exactly */
    Arena arena;
    ARRAY(LoggedTable) tables; /* listed only if the version is not the one that it had */
} Logging;

typedef enum ReadResult {
    READ_MORE,
    READ_END,
    READ_FAILED
} ReadResult;

typedef struct Source Source;

/* Those after `close` may be NULL. */
typedef struct SourceOps {
    /* Starts reading, or resumes after the last whole transaction. */
    bool (*attach)(Source *source, Error *error);
    /* Feeds a bounded batch, or waits briefly for one. */
    ReadResult (*read)(Source *source, Error *error);
    /* Lets go of everything held on a server. Follows every attach, also a failed one. */
    void (*detach)(Source *source);
    void (*close)(Source *source);
    bool (*locate)(Source *source, ConsumerState *consumer, Error *error);
    /* Gives a text by which the history up to `position` is known again, for the caller to free.
     * Sets `differs` if `earlier`, which may be NULL, shows that the source was restored since. */
    bool (*fingerprint)(Source *source, Position position, const char *earlier, char **text,
                        bool *differs, Error *error);
    /* Refuses unless the consumer is still at `from`. */
    bool (*advance)(Source *source, Move *move, Error *error);
    /* The table as the database has it now, in `arena`; NULL if it is gone. */
    bool (*describe)(Source *source, Arena *arena, const Relation *seen, Relation **live,
                     Error *error);
    /* Adds every table that the database has now to `relations`, with its column names. */
    bool (*list_tables)(Source *source, RelationSet *relations, Error *error);
    /* Brings `survey` up to date. Its tables stay where they are while its fingerprint does. */
    bool (*survey)(Source *source, Survey *survey, Error *error);
    /* Whether the column has a value in a row that was written before `xid`. */
    bool (*has_older_values)(Source *source, const TableDefinition *table, Slice column, Xid xid,
                             bool *has_any, Error *error);
    /* Adds every table, enum type and publication as the catalog has it now. */
    bool (*define_all)(Source *source, CatalogEntries *entries, Error *error);
    /* Adds the tables that can change without the stream showing all of it. */
    bool (*list_blind_tables)(Source *source, RelationSet *relations, Error *error);
    /* What decides whether a changelog is complete. The caller frees `logging`. */
    bool (*check_logging)(Source *source, Logging *logging, Error *error);
} SourceOps;

/* One kind of source, and what it can do. */
typedef struct SourceKind {
    const char *usage; /* these two are for --help */
    const char *summary;
    const char *noun;
    Source *(*open)(const SourceOptions *options, Wakeup *cancel, Error *error);
    bool is_server;
    bool has_tables; /* there is a database behind it, and not only changes */
    bool starts_now; /* it has no backlog */
    bool can_reread;
    bool has_schema_events;
    const char *no_advance_reason; /* set where nothing can be consumed */
} SourceKind;

struct Source {
    const SourceOps *ops;
    const SourceKind *kind;
    SourceOptions options;
    StreamInfo info;
    RelationSet *relations;
    SourceStatus status;
    bool never_retracts;
    Wakeup *cancel; /* may be NULL */
    Feed *feed;     /* set before attach */
};

/* Accepts NULL. */
void source_close(Source *source);

void logging_free(Logging *logging);
void source_status_copy(SourceStatus *to, const SourceStatus *from);
void source_status_clear(SourceStatus *status);

/* For the implementations, whose struct starts with a Source. */
NEVER_NULL void *source_allocate(size_t size, const SourceOps *ops, const SourceOptions *options,
                                 Wakeup *cancel);
/* Whether a Ctrl-Z must wait until the source has been detached. For the reader's thread. */
void source_set_holding(Source *source, bool is_holding);
void source_notice(Source *source, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
