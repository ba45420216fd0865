#include "base/hash_set.h"

enum {
    FIRST_CAPACITY = 256
};

static uint64_t *slot_for(const HashSet *set, uint64_t hash)
{
    size_t at = (size_t)((hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (set->capacity - 1);
    while (set->slots[at] && set->slots[at] != hash)
        at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static void grow(HashSet *set)
{
    HashSet old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = xcalloc(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_for(set, old.slots[i]) = old.slots[i];
    free(old.slots);
}

void hash_set_add(HashSet *set, uint64_t hash)
{
    if (4 * set->count >= 3 * set->capacity)
        grow(set);
    uint64_t *slot = slot_for(set, hash);
    set->count += hash && !*slot;
    *slot = hash;
}

bool hash_set_has(const HashSet *set, uint64_t hash)
{
    return set->count && *slot_for(set, hash);
}
