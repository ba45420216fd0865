/* Store offsets in rising order, kept on disk. Each keeps its rank when earlier ones are dropped.
 */
#ifndef CDCSCOPE_STORE_OFFSET_LIST_H
#define CDCSCOPE_STORE_OFFSET_LIST_H

#include "model/transaction.h"
#include "store/spool.h"

typedef struct OffsetList {
    Spool *spool;
    uint64_t first; /* the ranks that it holds */
    uint64_t end;
} OffsetList;

OffsetList offset_list_create(uint64_t segment_size);
void offset_list_free(OffsetList *list);
void offset_list_add(OffsetList *list, StoreOffset offset);
/* OFFSET_NONE for a rank that it does not hold. */
StoreOffset offset_list_at(const OffsetList *list, uint64_t rank);
/* Of the first that is not before `offset`. */
uint64_t offset_list_rank(const OffsetList *list, StoreOffset offset);
/* Keeps only those from `start` to before `end`. */
void offset_list_trim(OffsetList *list, StoreOffset start, StoreOffset end);

static inline uint64_t offset_list_count(const OffsetList *list)
{
    return list->end - list->first;
}

#endif
