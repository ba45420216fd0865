/* Asks a server which transactions are open. One in any database counts: a slot keeps all WAL since
 * the start of each. */
#ifndef CDCSCOPE_PG_OPEN_TRANSACTIONS_H
#define CDCSCOPE_PG_OPEN_TRANSACTIONS_H

#include "model/open_transaction.h"
#include "pg/connection.h"

/* Replaces the list, and gives the oldest first. One has lasted if it is prepared, or was open a
 * while before. A standby cannot list its primary's, so it is asked about `seen_xids`, which has
 * commas between them. */
bool open_transactions_fetch(Connection *connection, const char *seen_xids, OpenTransactions *list,
                             Error *error);
/* It reads pg_locks, which costs a busy server more. */
bool open_transactions_add_tables(Connection *connection, OpenTransactions *list, Error *error);
/* It still is for a moment after its commit can be decoded. */
bool transaction_is_listed(Connection *connection, Xid xid, bool *is_listed, Error *error);
bool transaction_was_rolled_back(Connection *connection, uint64_t xid, bool *was_rolled_back,
                                 Error *error);
/* SQL that rolls it back, and no other. The caller frees it. */
NEVER_NULL char *open_transaction_undo_statement(const OpenTransaction *open);

#endif
