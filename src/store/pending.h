/* The frames of transactions that have not committed yet. They wait on disk, and only one thread
 * uses them. */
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
    Xid subxid;
    bool has_changes;
    bool ends_in_message;
} PendingRun;

/* The area owns it. */
typedef struct PendingTransaction {
    Xid xid;   /* 0 if only the gid is known */
    char *gid; /* NULL until it is prepared */
    TransactionState state;
    bool lacks_changes;
    bool has_undecodable;
    bool has_doubtful_message; /* one that a rolled-back savepoint may have emitted */
    ARRAY(PendingRun) runs;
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

size_t pending_count(const PendingArea *area);
/* These two give NULL if there is none. A transaction goes by its gid only if it has no xid. */
PendingTransaction *pending_oldest(const PendingArea *area);
PendingTransaction *pending_find(const PendingArea *area, Xid xid, Slice gid);
/* An empty one, in place of any other of that name. */
NEVER_NULL PendingTransaction *pending_start(PendingArea *area, Xid xid, Slice gid);
/* Accepts NULL. */
void pending_remove(PendingArea *area, PendingTransaction *transaction);

/* With a `subxid` of 0, the frame shares the fate of the one before it. */
void pending_append(PendingArea *area, PendingTransaction *transaction, Xid subxid,
                    const Frame *frame);
/* Drops what the subtransaction and those inside it wrote. */
void pending_roll_back(PendingArea *area, PendingTransaction *transaction, Xid subxid);
bool pending_has_changes(const PendingTransaction *transaction);
/* False if it was stopped, or the frames could not be read back. */
bool pending_visit(PendingArea *area, const PendingTransaction *transaction, PendingVisitor *visit,
                   void *context);

#endif
