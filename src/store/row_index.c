#include "store/row_index.h"

#include "store/spool.h"

#include <pthread.h>

enum {
#ifdef FUZZING
    SLOTS = 16, /* so that short inputs fill several runs */
#else
    SLOTS = 1 << 19,
#endif
    NEARLY_FULL = SLOTS / 2,
    FULL = SLOTS / 4 * 3,
    SLOTS_PER_READ = 16
};

typedef struct Slot {
    uint64_t hash; /* 0 where unused */
    StoreOffset offset;
} Slot;

struct RowIndex {
    Slot *slots;
    size_t used;
    Spool *sealed;
    pthread_mutex_t lock;
    ARRAY(StoreOffset) run_ends;
    size_t first_run;
};

RowIndex *row_index_create(uint64_t segment_size)
{
    RowIndex *index = xcalloc(1, sizeof *index);
    index->slots = xcalloc(SLOTS, sizeof *index->slots);
    index->sealed = spool_create(MAX(segment_size, SLOTS * sizeof(Slot)));
    pthread_mutex_init(&index->lock, NULL);
    return index;
}

void row_index_free(RowIndex *index)
{
    if (!index)
        return;
    free(index->slots);
    spool_free(index->sealed);
    pthread_mutex_destroy(&index->lock);
    free(index->run_ends.items);
    free(index);
}

StoreOffset row_index_put(RowIndex *index, uint64_t hash, StoreOffset offset)
{
    size_t at = hash % SLOTS;
    while (index->slots[at].hash && index->slots[at].hash != hash)
        at = (at + 1) % SLOTS;
    StoreOffset previous = index->slots[at].hash ? index->slots[at].offset : OFFSET_NONE;
    index->used += !index->slots[at].hash;
    index->slots[at] = (Slot){hash, offset};
    return previous;
}

void row_index_rotate(RowIndex *index, StoreOffset next, bool between_transactions)
{
    enum {
        SLOTS_PER_WRITE = SLOTS / 16
    };
    if (index->used < (between_transactions ? NEARLY_FULL : FULL))
        return;
    Error reported_later = {0};
    for (size_t at = 0; at < SLOTS; at += SLOTS_PER_WRITE) {
        spool_append(index->sealed,
                     &(Slice){(const char *)&index->slots[at], SLOTS_PER_WRITE * sizeof(Slot)}, 1);
        spool_flush(index->sealed, &reported_later);
    }
    error_clear(&reported_later);
    memset(index->slots, 0, SLOTS * sizeof(Slot));
    index->used = 0;
    pthread_mutex_lock(&index->lock);
    ARRAY_PUSH(index->run_ends, next);
    pthread_mutex_unlock(&index->lock);
}

bool row_index_flush(RowIndex *index, Error *error)
{
    return spool_flush(index->sealed, error);
}

bool row_index_retract(RowIndex *index, StoreOffset cut,
                       StoreOffset (*earlier)(void *, StoreOffset), void *context)
{
    for (Slot *slot = index->slots; slot < index->slots + SLOTS; slot++)
        while (slot->hash && slot->offset != OFFSET_NONE && slot->offset >= cut)
            slot->offset = earlier(context, slot->offset);
    bool intact = true;
    pthread_mutex_lock(&index->lock);
    for (size_t run = index->run_ends.count; run-- > 0 && index->run_ends.items[run] > cut;) {
        index->run_ends.items[run] = cut;
        intact = false;
    }
    pthread_mutex_unlock(&index->lock);
    return intact;
}

void row_index_drop_before(RowIndex *index, StoreOffset start)
{
    pthread_mutex_lock(&index->lock);
    while (index->first_run < index->run_ends.count &&
           index->run_ends.items[index->first_run] <= start)
        index->first_run++;
    spool_drop_before(index->sealed, index->first_run * SLOTS * sizeof(Slot));
    pthread_mutex_unlock(&index->lock);
}

static StoreOffset find_in_run(RowIndex *index, size_t run, uint64_t hash)
{
    Slot slots[SLOTS_PER_READ];
    for (size_t at = hash % SLOTS;;) {
        size_t count = MIN((size_t)SLOTS_PER_READ, SLOTS - at);
        if (!spool_read(index->sealed, (run * SLOTS + at) * sizeof(Slot), slots,
                        count * sizeof(Slot)))
            return OFFSET_NONE;
        for (size_t i = 0; i < count; i++)
            if (slots[i].hash == hash || !slots[i].hash)
                return slots[i].hash ? slots[i].offset : OFFSET_NONE;
        at = (at + count) % SLOTS;
    }
}

StoreOffset row_index_find_older(RowIndex *index, uint64_t hash, StoreOffset offset)
{
    StoreOffset found = OFFSET_NONE;
    pthread_mutex_lock(&index->lock);
    for (size_t run = index->run_ends.count; run-- > index->first_run && found == OFFSET_NONE;) {
        StoreOffset end = index->run_ends.items[run];
        StoreOffset candidate = end <= offset ? find_in_run(index, run, hash) : OFFSET_NONE;
        found = candidate < end ? candidate : OFFSET_NONE;
    }
    pthread_mutex_unlock(&index->lock);
    return found;
}
