/* What the files of the slot source share. */
#ifndef CDCSCOPE_SOURCE_SLOT_SLOT_PRIVATE_H
#define CDCSCOPE_SOURCE_SLOT_SLOT_PRIVATE_H

#include "base/thread.h"
#include "pg/catalog.h"
#include "source/slot/consumer.h"
#include "source/slot/slot.h"

/* A temporary slot and the walsender connection that it lives and dies with. */
typedef struct SlotCopy {
    Connection *connection;
    Label name;
    Position start;
    bool limits_temp_files;
} SlotCopy;

typedef enum Phase {
    PHASE_SNAPSHOT,
    PHASE_CATCH_UP,
    PHASE_PEEK, /* at the slot itself */
    PHASE_STREAMING
} Phase;

typedef struct CatchUp {
    bool in_call;
    bool header_seen;
    Position upto;
    uint64_t limit; /* rows asked for */
    uint64_t rows;
    uint64_t bytes;
    Position call_start;
} CatchUp;

typedef struct Renewal {
    Thread *thread;
    SlotCopy fresh;
    Label old_name;
    Position target;
    Position restart; /* the old copy's, then the fresh one's */
    bool helps;
    bool trailed; /* the user's slot was further on when the last attempt began */
    Error error;
    bool wanted;     /* after an advance */
    bool lacks_room; /* the last attempt failed, as it does with no spare slot or walsender */
    bool must_replace;
    int64_t not_before;
    uint64_t open_xid;     /* the oldest open transaction, which no slot can restart after */
    Position open_seen_at; /* it began before this */
    bool tried_behind_open;
    int64_t pause_ms;
} Renewal;

typedef struct SlotSource {
    Source source;
    ResolvedTarget target;
    Connection *catalog_connection;
    const WireFormat *format;
    char *server_id;
    char *plugin_options[2]; /* for START_REPLICATION, and for the SQL functions */

    Sink sink;
    Catalog catalog;
    Scanner *scanner;
    Error catalog_error;
    Position catalog_position; /* the end of WAL when the catalog was last distrusted */
    int64_t catalog_time;
    bool transaction_is_empty;

    SlotCopy copy;
    Phase phase;
    CatchUp catch_up;
    Renewal renewal;
    ConsumerTrack consumer;
    struct Snapshot *snapshot;
    bool has_position; /* status.read_upto is where to resume */
    bool in_transaction;
    bool past_backlog;
    long nap_ns;
    Position backlog_end;
    int64_t backlog_deadline;
    bool walsender_waits;
    size_t copy_missing; /* checks in a row that did not find it */
    size_t warnings_shown;
    Position received;
    int64_t next_status;
    Thread *heartbeat; /* until the next read, it alone uses the copy's connection */
    int64_t next_check;
} SlotSource;

/* How long the server waits for us when we hold something outside a stream. */
#define ABSENCE_TIMEOUT "'10s'"

/* slot_source.c */
/* Connects if need be. */
Connection *slot_source_catalog(SlotSource *self, Error *error);
bool slot_source_fetch_slots(SlotSource *self, bool with_holders, SlotList *list, Error *error);

/* survey.c */
bool slot_survey(Source *source, Survey *survey, Error *error);
bool slot_has_older_values(Source *source, const TableDefinition *table, Slice column, Xid xid,
                           bool *has_any, Error *error);

/* slot_advance.c */
bool slot_advance(Source *source, Move *move, Error *error);

/* slot_copy.c. These may run on any thread. */
/* Fails if `taking` more walsenders would leave none for a consumer that is not connected. */
bool slot_spare_walsender(const SlotList *list, uint64_t taking, Error *error);
/* Lowers temp_file_limit, if it is higher and the role may. */
bool slot_copy_limit_temp_files(SlotCopy *copy, Error *error);
bool slot_copy_connect(const SlotSource *self, Wakeup *cancel, SlotCopy *copy, Error *error);
bool slot_copy_from(const SlotSource *self, SlotCopy *copy, const char *original, Error *error);
void slot_copy_close(SlotCopy *copy);
/* Makes a new temporary slot, telling the user whom it waits for. For the reader's thread. */
PGresult *slot_create(SlotSource *self, Connection *connection, const char *name,
                      bool export_snapshot, Error *error);

/* slot_reader.c */
bool slot_attach(Source *source, Error *error);
ReadResult slot_read(Source *source, Error *error);
void slot_detach(Source *source);
/* Makes a new copy and marks what the real consumer took meanwhile. */
bool slot_take_copy(SlotSource *self, Error *error);
/* Gives the copy up for a new one, where there is no room for both. */
bool slot_replace_copy(SlotSource *self, Error *error);
bool slot_read_wal_end(SlotSource *self, Position *inserted, Position *flushed, Error *error);
void slot_reached(SlotSource *self, Position position);

/* streaming.c */
bool streaming_start(SlotSource *self, Error *error);
bool streaming_read(SlotSource *self, Error *error);
/* For work on a message that may take longer than the server waits to hear from us. */
void streaming_start_heartbeat(SlotSource *self);
void streaming_end_heartbeat(SlotSource *self);

/* catch_up.c */
bool catch_up_pays(const SlotCopy *copy, const SlotInfo *slot);
bool catch_up_start(SlotSource *self, Position flushed, Error *error);
bool catch_up_read(SlotSource *self, Error *error);
/* Reads the rows of a call that was sent. `is_over` tells that its result has come, good or bad. */
bool catch_up_take_rows(SlotSource *self, bool *is_over, Error *error);

/* peek.c */
bool peek_check(const SourceOptions *options, Error *error);
bool peek_start(SlotSource *self, const SlotInfo *slot, Error *error);
bool peek_read(SlotSource *self, Error *error);

/* renewal.c. `slot` is the user's, and may be NULL. */
void renewal_consider(SlotSource *self, const SlotList *list, const SlotInfo *copy,
                      const SlotInfo *slot);
bool renewal_is_ready(const SlotSource *self);
bool renewal_complete(SlotSource *self, Error *error);
void renewal_cancel(SlotSource *self);

/* snapshot.c */
bool snapshot_start(SlotSource *self, Error *error);
bool snapshot_read(SlotSource *self, Error *error);
void snapshot_close(SlotSource *self);

#endif
