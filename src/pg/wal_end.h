/* Where a server's WAL ends. */
#ifndef CDCSCOPE_PG_WAL_END_H
#define CDCSCOPE_PG_WAL_END_H

#include "model/position.h"
#include "pg/connection.h"

enum {
    /* An asynchronous commit reaches the disk within three wal_writer_delays. */
    WAL_FLUSH_WAIT_MS = 700
};

typedef struct WalEnd {
    Position inserted; /* every commit that can be seen ends here or before */
    Position flushed;  /* nothing later can be decoded yet */
    Label system;      /* the cluster's identifier */
} WalEnd;

bool wal_end_fetch(Connection *connection, WalEnd *end, Error *error);
/* Commits an empty transaction, which an idle server needs to flush its WAL soon. */
bool wal_end_request_flush(Connection *connection, Error *error);

#endif
