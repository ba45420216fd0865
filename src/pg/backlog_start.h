/* Which transactions a slot's backlog starts with. Its catalog_xmin can be far older, since a new
 * slot takes that over from the others, and pgoutput does not send those that only ran DDL. */
#ifndef CDCSCOPE_PG_BACKLOG_START_H
#define CDCSCOPE_PG_BACKLOG_START_H

#include "model/xid.h"
#include "pg/connection.h"

typedef struct BacklogStart {
    Xid oldest;       /* among the first few; 0 if nothing is pending */
    bool is_complete; /* those were all */
} BacklogStart;

/* Peeks at a copy of its own, for a fraction of a second at most. Outside any transaction. */
bool backlog_start_find(Connection *connection, const char *slot, BacklogStart *start,
                        Error *error);

#endif
