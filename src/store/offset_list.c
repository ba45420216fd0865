#include "store/offset_list.h"

#include <assert.h>

enum {
    ADDED_BETWEEN_FLUSHES = 4096
};

OffsetList offset_list_create(uint64_t segment_size)
{
    return (OffsetList){spool_create(segment_size)};
}

void offset_list_free(OffsetList *list)
{
    spool_free(list->spool);
}

void offset_list_add(OffsetList *list, StoreOffset offset)
{
    spool_append(list->spool, &(Slice){(const char *)&offset, sizeof offset}, 1);
    if (++list->end % ADDED_BETWEEN_FLUSHES)
        return;
    /* On a full disk the offsets stay in memory, and the stream itself reports the cause. */
    Error ignored = {0};
    spool_flush(list->spool, &ignored);
    error_clear(&ignored);
}

StoreOffset offset_list_at(const OffsetList *list, uint64_t rank)
{
    StoreOffset offset;
    if (rank < list->first || rank >= list->end)
        return OFFSET_NONE;
    bool is_read = spool_read(list->spool, rank * sizeof offset, &offset, sizeof offset);
    return is_read ? offset : OFFSET_NONE;
}

uint64_t offset_list_rank(const OffsetList *list, StoreOffset offset)
{
    uint64_t low = list->first;
    for (uint64_t high = list->end; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (offset_list_at(list, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void offset_list_trim(OffsetList *list, StoreOffset start, StoreOffset end)
{
    assert(start <= end);
    list->end = offset_list_rank(list, end);
    list->first = offset_list_rank(list, start);
    spool_truncate(list->spool, list->end * sizeof(StoreOffset));
    spool_drop_before(list->spool, list->first * sizeof(StoreOffset));
}
