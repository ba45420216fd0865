/* What is known of a transaction, a batch or a lone event without reading its changes. */
#ifndef CDCSCOPE_MODEL_TRANSACTION_H
#define CDCSCOPE_MODEL_TRANSACTION_H

#include "base/units.h"
#include "model/event.h"

enum {
    SUMMARY_TABLES = 3
};

typedef struct TableSummary {
    uint32_t relation; /* 0 where the entry is unused */
    uint32_t table;
    uint32_t inserts;
    uint32_t updates;
    uint32_t deletes;
} TableSummary;

/* Where an event lies in the store. Later events have higher offsets. */
typedef uint64_t StoreOffset;

#define OFFSET_NONE UINT64_MAX

typedef struct Transaction {
    uint64_t number;   /* its rank in the stream, from 0 */
    StoreOffset first; /* the BEGIN */
    StoreOffset last;  /* the COMMIT, or the last event so far */
    StoreOffset end;
    Position position;    /* the end LSN or last sequence number: where an advance goes */
    Position commit_lsn;  /* 0 where the source does not reveal it */
    Position prepared_at; /* 0 unless that was seen */
    Timestamp time;
    uint64_t xid;
    uint64_t changes_before;      /* row changes in all earlier transactions */
    uint64_t transactions_before; /* not counting lone events */
    uint64_t run_start;           /* the first of a run of empty transactions, else `number` */
    uint32_t changes;             /* row changes */
    uint32_t events;              /* everything between BEGIN and COMMIT */
    uint32_t kinds;               /* a bit for each EventKind in it */
    Grouping grouping;
    TransactionState state;
    TableSummary tables[SUMMARY_TABLES];
    bool more_tables;
    bool has_xid;
    bool whole; /* false while it is still arriving */
} Transaction;

static inline bool transaction_holds(const Transaction *transaction, EventKind kind)
{
    return transaction->kinds >> kind & 1;
}

static inline bool transaction_is_undecided(const Transaction *transaction)
{
    return transaction->state == TRANSACTION_OPEN || transaction->state == TRANSACTION_PREPARED;
}

/* It may be several transactions, or part of one. */
static inline bool transaction_is_inexact(const Transaction *transaction)
{
    return transaction->grouping == GROUPING_BATCH || transaction->grouping == GROUPING_NET_CHANGE;
}

/* "3 commits, net change" */
static inline Label net_change_label(const Transaction *transaction)
{
    return transaction->xid
               ? label_format("%s, net change", label_plural(transaction->xid, "commit").text)
               : (Label){"net change"};
}

static inline bool transaction_is_empty(const Transaction *transaction)
{
    return transaction->whole && transaction->events == 0;
}

#endif
