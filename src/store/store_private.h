/* What the files of the store share. */
#ifndef CDCSCOPE_STORE_STORE_PRIVATE_H
#define CDCSCOPE_STORE_STORE_PRIVATE_H

#include "store/row_index.h"
#include "store/spool.h"
#include "store/store.h"

#include <pthread.h>
#include <stdatomic.h>

/* Stands before each frame's context and raw bytes. */
typedef struct FrameHeader {
    Position position;
    uint32_t raw_length;
    uint32_t context_length;
    uint32_t back; /* the size of the frame before */
    uint32_t relation;
    uint32_t transaction; /* the low half of its number */
    uint32_t ordinal;     /* among the events of its transaction, from 1 */
    uint32_t row_tag;     /* from the hash of the row's key before the change; 0 if it has none */
    uint32_t row_back; /* how far back the row was last seen; 0 if not in this run of the index */
    uint32_t epoch;    /* of its table: recall does not reach into another */
    uint8_t kind;
    uint8_t format;
} FrameHeader;

enum {
    HEADER_SIZE = offsetof(FrameHeader, format) + 1
};

#define ROW_TOO_FAR_BACK UINT32_MAX

typedef struct TableTrack {
    const Relation *seen;      /* at its latest change */
    const Relation *proven;    /* the latest whose columns the stream showed */
    const Relation *announced; /* by the source, ahead of any row */
    const Relation *defined;   /* by the latest step or statement, unless a row has overruled it */
    bool is_ahead_of_steps;    /* a row has shown a change since the latest step */
    bool is_watched;           /* the catalog has told of its changes as they came */
    StoreOffset last_change;
    uint32_t epoch;
    uint64_t saved_in; /* the `serial` under which it went into `undo` */
} TableTrack;

typedef struct TrackUndo {
    uint32_t table;
    TableTrack track;
} TrackUndo;

typedef struct Statement {
    StoreOffset offset;
    Xid xid;
    char *text;
    uint64_t query; /* a hash of the query that it was part of, */
    size_t ordinal; /* and its place among the DDL in that */
} Statement;

typedef struct WaitingStep {
    SchemaStep step;
    bool is_placed;  /* in the open transaction */
    bool is_awaited; /* a captured statement has left its change to it */
} WaitingStep;

/* What only the writer touches. */
typedef struct StoreWriter {
    StoreExtent extent;
    Transaction open;
    bool is_open;
    uint64_t run_start;
    uint32_t last_size;
    uint32_t last_whole_size;
    uint64_t whole_version_end;
    uint64_t serial; /* counts every transaction that was opened */
    uint32_t epoch;  /* is added to each table's own */
    uint32_t whole_epoch;
    ARRAY(TableTrack) tables;
    ARRAY(TrackUndo) undo;
    ARRAY(Statement) statements; /* the latest DDL that capture-ddl's trigger sent */
    ARRAY(WaitingStep) steps;
    Xid lowest_step; /* none is due before this transaction; 0 if none waits for one */
    bool has_placed_steps;
    bool is_placing;
    bool has_seen_xid;
    Position reached;
    Position watched_from; /* 0 if the catalog is not watched */
    Buffer context;
} StoreWriter;

struct Store {
    const StreamInfo *info;
    RelationSet *relations;
    StoreOptions options;
    Spool *frames;
    Spool *transactions;
    Spool *versions;
    RowIndex *rows;
    StoreWriter writer;

    pthread_mutex_t lock;
    StoreExtent published;
    Transaction published_open;
    ARRAY(const Relation *) dropped_versions; /* by Relation.table */
    _Atomic uint64_t generation;
};

static inline uint32_t row_tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 32);
}

/* writer.c */
/* Appends an event of our own making to the open transaction, or else alone. */
void writer_put_schema_event(Store *store, const Event *event);
/* Appends one frame to the open transaction. */
void writer_append(Store *store, const Frame *frame, const Event *event);

/* table_track.c */
TableTrack *writer_track(StoreWriter *writer, uint32_t table);
/* The latest that is known of the table; NULL if nothing is. */
const Relation *track_latest(const TableTrack *track);
/* Notes a schema event that is about to be appended. */
void writer_track_schema_event(Store *store, const Event *event);
/* Watches the tables in an event that is about to be appended, and adds any schema event first. */
void writer_track_tables(Store *store, const Frame *frame, const Event *event);
void writer_undo_tracking(Store *store, StoreOffset cut);
/* What is remembered of the table's rows is stale from here on. */
void writer_forget_rows(StoreWriter *writer, uint32_t table);
uint32_t writer_epoch_of(StoreWriter *writer, uint32_t table);

/* steps.c */
/* Before the transaction is opened. */
void steps_place_before(Store *store, const Event *begin);
/* Those that a row shows to have happened. */
void steps_place_for_row(Store *store, const Relation *shape, Position position);
void steps_place_at_commit(Store *store);
/* When the open transaction ends, or is taken back. */
void steps_settle(StoreWriter *writer, bool is_kept);
/* Whether a step will show what the statement did. If not, the statement stands for its step. */
bool steps_cover_statement(Store *store, Relation *before, Relation *after);

/* statements.c */
/* For a message that holds DDL, once it has been appended. */
void statements_take(Store *store, const Event *message, bool makes_events);
/* Those that name the table, from the offset on or else in the range. The caller frees them. */
NEVER_NULL char *statements_about(const StoreWriter *writer, const Event *event, StoreOffset from);

#endif
