/* Memory that is freed all at once. An arena starts zeroed and owns all that it hands out. */
#ifndef CDCSCOPE_BASE_ARENA_H
#define CDCSCOPE_BASE_ARENA_H

#include "base/slice.h"

typedef struct Arena {
    struct ArenaBlock *blocks;
    size_t used;
    size_t block_size; /* 0 for the usual one */
} Arena;

/* Zeroed memory. */
NEVER_NULL void *arena_alloc(Arena *arena, size_t size);
/* A copy that is followed by a NUL. */
Slice arena_copy(Arena *arena, Slice slice);
/* The bytes that pairs of hex digits stand for. */
Slice arena_unhex(Arena *arena, Slice hex);
/* Ends the life of everything handed out, and keeps one block for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#endif
