/* Where each row was last seen, by the hash of its key, in bounded memory. A table in memory covers
 * the newest run of the stream; when it fills, it goes to disk and a new run starts. Only the
 * store's writer changes the index. An offset found here is a candidate, to be checked. */
#ifndef CDCSCOPE_STORE_ROW_INDEX_H
#define CDCSCOPE_STORE_ROW_INDEX_H

#include "base/error.h"
#include "model/transaction.h"

typedef struct RowIndex RowIndex;

RowIndex *row_index_create(uint64_t segment_size);
void row_index_free(RowIndex *index);

/* Notes the row at `offset`, and gives its previous offset in this run or OFFSET_NONE. */
StoreOffset row_index_put(RowIndex *index, uint64_t hash, StoreOffset offset);
/* Starts a new run at `next` if the table is full, or nearly so `between_transactions`. */
void row_index_rotate(RowIndex *index, StoreOffset next, bool between_transactions);
bool row_index_flush(RowIndex *index, Error *error);
/* Forgets offsets from `cut` on, stepping each back with `earlier`. False: an older run was hit,
 * and may now lack a row's latest version. */
bool row_index_retract(RowIndex *index, StoreOffset cut,
                       StoreOffset (*earlier)(void *, StoreOffset), void *context);
void row_index_drop_before(RowIndex *index, StoreOffset start);

/* The row's last offset in the runs before the one that holds `offset`. For any thread. */
StoreOffset row_index_find_older(RowIndex *index, uint64_t hash, StoreOffset offset);

#endif
