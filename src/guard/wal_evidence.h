/* What the pending WAL shows when it is read again with test_decoding: the transactions that
 * pgoutput leaves out, rewrites by ALTER TABLE, and truncations that no publication sends. */
#ifndef CDCSCOPE_GUARD_WAL_EVIDENCE_H
#define CDCSCOPE_GUARD_WAL_EVIDENCE_H

#include "source/source.h"

typedef enum WalEventKind {
    WAL_REWRITE,
    WAL_UNSENT_TRUNCATE
} WalEventKind;

typedef struct WalEvent {
    WalEventKind kind;
    uint32_t table; /* its OID */
    Xid xid;
    Position position; /* where the transaction ends */
} WalEvent;

/* It starts zeroed, and owns all that it holds. */
typedef struct WalEvidence {
    Xid oldest;             /* of the transactions read; 0 if there were none */
    ARRAY(WalEvent) events; /* in commit order within a kind */
} WalEvidence;

/* Reads the slot from after `from`, or all of it where that is 0. That takes a copy of its own for
 * a while. With a NULL survey it finds only `oldest`. */
bool wal_evidence_gather(const SourceOptions *options, Position from, const Survey *survey,
                         Wakeup *cancel, WalEvidence *evidence, Error *error);
void wal_evidence_free(WalEvidence *evidence);

#endif
