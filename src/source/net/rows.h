/* What many changes did to each row, all told. It is kept on disk. */
#ifndef CDCSCOPE_SOURCE_NET_ROWS_H
#define CDCSCOPE_SOURCE_NET_ROWS_H

#include "base/error.h"
#include "base/wakeup.h"
#include "model/event.h"
#include "model/relation_set.h"

typedef struct NetRows NetRows;

/* Borrows the set that the changes' relations are in. NULL on an error. */
NetRows *net_rows_create(RelationSet *relations, Wakeup *cancel, Error *error);
bool net_rows_take(NetRows *rows, const Event *change, Error *error);
bool net_rows_forget(NetRows *rows, const Relation *table, Error *error);
/* By table and key, once all are taken. The change lasts until the next call. False at the end, and
 * on an error. */
bool net_rows_next(NetRows *rows, Event *change, Error *error);
/* Accepts NULL. */
void net_rows_free(NetRows *rows);

#endif
