/* Every version of one row in the store, across changes of its key. */
#ifndef CDCSCOPE_STORE_HISTORY_H
#define CDCSCOPE_STORE_HISTORY_H

#include "store/cursor.h"

typedef struct History {
    ARRAY(StoreOffset) versions; /* oldest first, once `reached_start` */
    bool reached_start;
    size_t dropped; /* from the front, as the store has */
    Cursor *latest;
    Cursor *scan;
    StoreOffset scan_offset;
} History;

/* `offset` is of a row change that has a key. */
History history_start(Store *store, StoreOffset offset);
/* Looks further until the deadline on clock_ms(). True when all that has arrived is covered. */
bool history_extend(History *history, int64_t deadline);
void history_free(History *history);

#endif
