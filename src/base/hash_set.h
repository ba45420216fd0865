/* A set of hashes other than 0. It starts zeroed, and its owner frees the slots. */
#ifndef CDCSCOPE_BASE_HASH_SET_H
#define CDCSCOPE_BASE_HASH_SET_H

#include "base/alloc.h"

typedef struct HashSet {
    uint64_t *slots;
    size_t count;
    size_t capacity;
} HashSet;

void hash_set_add(HashSet *set, uint64_t hash);
bool hash_set_has(const HashSet *set, uint64_t hash);

#endif
