/* The frames of transactions that have not committed yet. They wait on disk, and one thread
 * writes them. Any may list them and read a frame. */
#ifndef CDCSCOPE_STORE_PENDING_H
#define CDCSCOPE_STORE_PENDING_H

#include "base/error.h"
#include "format/frame.h"
#include "format/marker.h"

typedef struct PendingArea PendingArea;

/* Frames that one subtransaction wrote in a row. */
typedef struct PendingRun {
    uint64_t start;
    uint64_t end;
    uint64_t frames_until; /* its own, and those of the runs before it */
    Xid subxid;
    bool has_changes;
    bool ends_in_message;
} PendingRun;

typedef enum PendingFate {
    FATE_UNDECIDED,
    FATE_TAKEN_BACK, /* the source will send it again if it is still to come */
    FATE_COMMITTED,  /* and joining the store */
    FATE_ROLLED_BACK
} PendingFate;

enum {
    PENDING_TABLES = 4
};

/* What another thread sees of one. */
typedef struct PendingSummary {
    Xid xid;
    TransactionState state;
    PendingFate fate;
    uint64_t frames;
    Position start;                         /* of its first change */
    const Relation *tables[PENDING_TABLES]; /* the first that it changed; then NULL */
} PendingSummary;

typedef ARRAY(PendingSummary) PendingSummaries;

/* The area owns it. */
typedef struct PendingTransaction {
    PendingSummary summary; /* its xid is 0 if only the gid is known */
    char *gid;              /* NULL until it is prepared */
    Position prepared_at;
    bool lacks_changes;
    bool has_undecodable;
    bool has_doubtful_message; /* one that a rolled-back savepoint may have emitted */
    ARRAY(PendingRun) runs;
    size_t standing; /* runs. A savepoint took back the rest, which a rollback of the whole shows
                        again. */
    struct PendingTransaction *older;
    struct PendingTransaction *newer;
} PendingTransaction;

/* Gives false to stop. The frame is valid during the call only. */
typedef bool PendingVisitor(void *context, const Frame *frame);

/* The area borrows `relations`. */
PendingArea *pending_create(RelationSet *relations, uint64_t segment_size);
void pending_free(PendingArea *area);
/* Moves the newest frames to disk if there are many. */
bool pending_flush(PendingArea *area, Error *error);

/* These three are of the undecided ones. A transaction goes by its gid only if it has no xid. */
size_t pending_count(const PendingArea *area);
PendingTransaction *pending_oldest(const PendingArea *area);
PendingTransaction *pending_find(const PendingArea *area, Xid xid, Slice gid);
/* An empty one, in place of any other of that name. */
NEVER_NULL PendingTransaction *pending_start(PendingArea *area, Xid xid, Slice gid);
/* Accepts NULL. */
void pending_remove(PendingArea *area, PendingTransaction *transaction);

/* Removes the one of that name, whatever its fate. */
void pending_forget(PendingArea *area, Xid xid);
void pending_prepare(PendingArea *area, PendingTransaction *transaction, Slice gid,
                     Position position);
/* Only the latest few that were rolled back are kept. */
void pending_decide(PendingArea *area, PendingTransaction *transaction, PendingFate fate);
/* Removes those that were taken back, and have not come again. */
void pending_sweep(PendingArea *area);

/* With a `subxid` of 0, the frame shares the fate of the one before it. */
void pending_append(PendingArea *area, PendingTransaction *transaction, Xid subxid,
                    const Frame *frame);
/* Drops what the subtransaction and those inside it wrote. */
void pending_roll_back(PendingArea *area, PendingTransaction *transaction, Xid subxid);
bool pending_has_changes(const PendingTransaction *transaction);
/* False if it was stopped, or the frames could not be read back. */
bool pending_visit(PendingArea *area, const PendingTransaction *transaction, PendingVisitor *visit,
                   void *context);

/* For any thread. */
/* Replaces the list. The oldest comes first. */
void pending_list(PendingArea *area, PendingSummaries *list);
/* The frame lives in `bytes`. False if there is no such frame now. */
bool pending_read(PendingArea *area, Xid xid, uint64_t index, Buffer *bytes, Frame *frame);

#endif
