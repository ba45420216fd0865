/* What the files of the slot source share. */
#ifndef CDCSCOPE_SOURCE_SLOT_SLOT_PRIVATE_H
#define CDCSCOPE_SOURCE_SLOT_SLOT_PRIVATE_H

#include "base/thread.h"
#include "pg/catalog.h"
#include "pg/entries.h"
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

typedef struct ConsultedTable {
    uint32_t oid;
    uint64_t facts; /* a hash of what the catalog said */
} ConsultedTable;

/* A transaction of which the server has sent blocks, and no end. */
typedef struct Flight {
    Xid xid;
    Position start; /* of its first change; 0 until then */
    uint64_t bytes;
    ARRAY(ConsultedTable) tables;
} Flight;

typedef struct Blocks {
    ARRAY(Flight) flights;
    Flight *current; /* whose block is arriving */
    uint64_t bytes;
    Position last_change;
    bool are_on;        /* for the present connection */
    Position off_until; /* a transaction that commits before this must be read unstreamed */
    int64_t on_not_before;
    bool must_restart;    /* and all that comes until then is passed over */
    Position resume_from; /* the start of those that were in flight when the last connection went */
    Position repeats_until; /* what commits before this has been read */
    bool is_repeating;
} Blocks;

/* What is known of the catalog, and how much time may go into looking again. */
typedef struct Looks {
    CatalogMoment moment; /* of the last look */
    EntryStamps stamps;
    CatalogEntries entries; /* beside the stamps */
    bool has_baseline;
    bool is_given_up;
    bool has_consumer;
    bool is_owed;        /* a transaction has ended that the last look did not see */
    bool has_passed_any; /* of those, in the stream; if none, DDL is likely */
    unsigned failures;   /* in a row */
    int64_t time;        /* of the last look. These are in microseconds. */
    int64_t cost;        /* of a look that finds nothing */
    int64_t credit;
    Position asked_upto; /* when the server was last asked for commits */
    int64_t asked_at;    /* these three are in milliseconds */
    int64_t interval;
    int64_t wake_at;
} Looks;

typedef struct SlotSource {
    Source source;
    ResolvedTarget target;
    Connection *catalog_connection;
    const WireFormat *format;
    char *server_id;
    int server_version;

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
    Blocks blocks;
    Looks looks;
    OpenTransactions listed; /* by the server, at the last look */
    Position listed_at;
    Xid latest_commits[1024];
    uint64_t commit_count;
    Xid committing; /* whose DDL the catalog may not show yet */
    Xid arriving;   /* of the latest BEGIN */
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

/* slot.c */
/* Connects if need be. */
Connection *slot_source_catalog(SlotSource *self, Error *error);
bool slot_source_fetch_slots(SlotSource *self, bool with_holders, SlotList *list, Error *error);

/* survey.c */
bool slot_survey(Source *source, Survey *survey, Error *error);
bool slot_has_older_values(Source *source, const TableDefinition *table, Slice column, Xid xid,
                           bool *has_any, Error *error);

/* advance.c */
bool slot_advance(Source *source, Move *move, Error *error);

/* copy.c. These may run on any thread. */
/* Fails if `taking` more walsenders would leave none for a consumer that is not connected. */
bool slot_spare_walsender(const SlotList *list, uint64_t taking, Error *error);
/* Lowers temp_file_limit, if it is higher and the role may. */
/* Call it before the connection decodes anything. */
bool slot_copy_configure(const SlotSource *self, SlotCopy *copy, Error *error);
bool slot_copy_connect(const SlotSource *self, Wakeup *cancel, SlotCopy *copy, Error *error);
bool slot_copy_from(const SlotSource *self, SlotCopy *copy, const char *original, Error *error);
void slot_copy_close(SlotCopy *copy);
/* Makes a new temporary slot, telling the user whom it waits for. For the reader's thread. */
PGresult *slot_create(SlotSource *self, Connection *connection, const char *name,
                      bool export_snapshot, Error *error);

/* reader.c */
bool slot_attach(Source *source, Error *error);
ReadResult slot_read(Source *source, Error *error);
void slot_detach(Source *source);
/* Makes a new copy and marks what the real consumer took meanwhile. */
bool slot_take_copy(SlotSource *self, Error *error);
/* Gives the copy up for a new one, where there is no room for both. */
bool slot_replace_copy(SlotSource *self, Error *error);
bool slot_read_wal_end(SlotSource *self, Position *inserted, Position *flushed, Error *error);
/* For a transaction or a lone event that ends there. */
void slot_pass(SlotSource *self, Position position, bool is_empty);
void slot_reached(SlotSource *self, Position position);

/* plugin.c */
bool plugin_choose(SlotSource *self, const SlotInfo *slot, Error *error);
/* For START_REPLICATION, or else for the SQL functions. The caller frees them. */
NEVER_NULL char *plugin_options(const SlotSource *self, bool for_walsender);
/* Whether it would send prepared transactions if it were asked to. */
bool plugin_can_prepare(const SlotSource *self);

/* blocks.c */
/* Decides whether the copy's connection streams transactions in blocks, and sets it up. */
bool blocks_configure(SlotSource *self, Error *error);
/* True if it has dealt with the event, which is then no part of an ordinary transaction. */
bool blocks_take(SlotSource *self, const Frame *frame, const Event *event);
bool blocks_has_rows(const Blocks *blocks, Xid xid);
void blocks_note_facts(SlotSource *self, uint32_t oid, const Relation *facts);
/* Where the oldest transaction in flight began, or else where reading stands. */
Position blocks_resume_position(const SlotSource *self);
/* Takes back all that is not whole, before the server starts to decode anew. */
void blocks_retract(SlotSource *self);
/* Starts again on a new connection if blocks must go off, or may come on. */
bool blocks_restart_if_due(SlotSource *self, Error *error);
/* After a failure. False, with the error kept, if doing without blocks cannot help. */
bool blocks_recover(SlotSource *self, Error *error);
void blocks_free(Blocks *blocks);

/* looks.c */
/* Before reading starts. `slot` is the user's, and may be NULL. */
bool looks_start(SlotSource *self, const SlotInfo *slot, Error *error);
/* Before a part of a committed transaction is passed on. A failure goes to `catalog_error`. */
void looks_cover(SlotSource *self, Xid xid, bool is_likely_ddl);
/* Before a table's first row, so that the row can be held against its definition. */
void looks_introduce(SlotSource *self, uint32_t oid);
/* Whether a commit record is as long as DDL makes it. */
bool looks_suspect_commit(Position start, Position end);
/* After each read. */
bool looks_keep_up(SlotSource *self, bool is_finished, Error *error);
/* The last look, whatever it costs. */
bool looks_conclude(SlotSource *self, Error *error);
void looks_free(Looks *looks);

/* open.c */
/* Brings `status.open` up to date, if the reader has an interest. */
bool open_look(SlotSource *self, Error *error);
void open_note_commit(SlotSource *self, Xid xid);
/* A commit can be decoded a moment before other sessions see what it did. */
bool open_await_commit(SlotSource *self, Error *error);
/* At the end of a command's stream. */
void open_explain_missing_rows(SlotSource *self);

/* streaming.c */
bool streaming_start(SlotSource *self, Error *error);
bool streaming_read(SlotSource *self, Error *error);
/* For work on a message that may take longer than the server waits to hear from us. */
void streaming_start_heartbeat(SlotSource *self);
/* The same if the work is on that many bytes, and they are many. */
void streaming_start_heartbeat_for(SlotSource *self, uint64_t bytes);
void streaming_end_heartbeat(SlotSource *self);

/* catch_up.c */
bool catch_up_pays(const SlotSource *self, const SlotInfo *slot);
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
/* Goes on from the same place on a new connection, at once. */
bool renewal_force(SlotSource *self, Error *error);
bool renewal_is_ready(const SlotSource *self);
bool renewal_complete(SlotSource *self, Error *error);
void renewal_cancel(SlotSource *self);

/* snapshot.c */
bool snapshot_start(SlotSource *self, Error *error);
bool snapshot_read(SlotSource *self, Error *error);
void snapshot_close(SlotSource *self);

#endif
