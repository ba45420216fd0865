#include "base/arena.h"

enum {
    BLOCK_SIZE = 32 << 10,
    ALIGNMENT = sizeof(uint64_t)
};

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t size;
    uint64_t memory[];
} ArenaBlock;

void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->blocks || arena->blocks->size - arena->used < size) {
        size_t block_size = MAX(size, arena->block_size ? arena->block_size : BLOCK_SIZE);
        ArenaBlock *block = xrealloc(NULL, sizeof *block + block_size);
        block->next = arena->blocks;
        block->size = block_size;
        arena->blocks = block;
        arena->used = 0;
    }
    char *memory = (char *)arena->blocks->memory + arena->used;
    arena->used += size;
    return memset(memory, 0, size);
}

Slice arena_copy(Arena *arena, Slice slice)
{
    char *copy = arena_alloc(arena, slice.length + 1);
    if (slice.length)
        memcpy(copy, slice.data, slice.length);
    return (Slice){copy, slice.length};
}

Slice arena_unhex(Arena *arena, Slice hex)
{
    char *bytes = arena_alloc(arena, hex.length / 2);
    for (size_t i = 0; i < hex.length / 2; i++)
        bytes[i] = (char)strtoul((char[]){hex.data[2 * i], hex.data[2 * i + 1], '\0'}, NULL, 16);
    return (Slice){bytes, hex.length / 2};
}

void arena_reset(Arena *arena)
{
    while (arena->blocks && (arena->blocks->next || arena->blocks->size > BLOCK_SIZE)) {
        ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->used = 0;
}

void arena_free(Arena *arena)
{
    arena_reset(arena);
    free(arena->blocks);
    *arena = (Arena){0};
}
