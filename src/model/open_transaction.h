/* Transactions that have written and have not ended, as the server lists them. A list starts zeroed
 * and owns its strings. */
#ifndef CDCSCOPE_MODEL_OPEN_TRANSACTION_H
#define CDCSCOPE_MODEL_OPEN_TRANSACTION_H

#include "base/timestamp.h"
#include "model/definition.h"
#include "model/position.h"

typedef struct OpenTransaction {
    uint64_t xid; /* with its epoch */
    uint64_t xid_age;
    uint64_t pid; /* 0 once it is prepared, and on a standby */
    char *gid;    /* NULL until then */
    char *database;
    char *application; /* these three may be NULL */
    char *user;
    char *activity;
    char *tables;      /* of our database that it has locked for writing, if they were asked for */
    Timestamp since;   /* when it began or was prepared; 0 where the role may not see that */
    bool is_elsewhere; /* in another database */
    bool is_idle;      /* or the role may not see whether it is */

    /* For whoever follows it. */
    Timestamp first_seen;
    Position began_after;
    bool has_lasted;
    bool is_rolled_back;
} OpenTransaction;

typedef ARRAY(OpenTransaction) OpenTransactions;

OpenTransaction open_transaction_copy(const OpenTransaction *open);
void open_transaction_free(OpenTransaction *open);
/* 0 where it is not known. */
int64_t open_transaction_age_s(const OpenTransaction *open);
/* "PID 12 (psql, user app, idle in transaction)" or "prepared as 'gid' (user app)". The caller
 * frees it. */
NEVER_NULL char *open_transaction_describe_owner(const OpenTransaction *open);

/* NULL if there is none. */
OpenTransaction *open_transactions_find(const OpenTransactions *list, Xid xid);
void open_transactions_remove(OpenTransactions *list, OpenTransaction *open);
/* Replaces `to`. */
void open_transactions_copy(OpenTransactions *to, const OpenTransactions *from);
void open_transactions_free(OpenTransactions *list);

#endif
