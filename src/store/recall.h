/* Old values that a change leaves out, taken from the row's earlier versions in the store. */
#ifndef CDCSCOPE_STORE_RECALL_H
#define CDCSCOPE_STORE_RECALL_H

#include "store/cursor.h"

typedef struct Recall Recall;

typedef enum RecallOutcome {
    RECALL_NOT_NEEDED,
    RECALL_FOUND,
    RECALL_NO_KEY,
    RECALL_NOT_SEEN,
    RECALL_STALE,    /* a TRUNCATE, a gap or a change of columns lies between */
    RECALL_DISABLED, /* see StreamInfo.no_recall_reason */
} RecallOutcome;

Recall *recall_create(Store *store);
void recall_free(Recall *recall);
/* Decodes the cursor's event and sets its `recalled` image, which lasts until the next call. */
RecallOutcome recall_fill(Recall *recall, Cursor *cursor);

/* Where the row that the cursor is on may last have been seen, or OFFSET_NONE. */
StoreOffset recall_candidate(Cursor *cursor);

#endif
