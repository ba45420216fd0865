/* A hash map from bytes to pointers. It starts zeroed, and copies its keys. */
#ifndef CDCSCOPE_BASE_MAP_H
#define CDCSCOPE_BASE_MAP_H

#include "base/slice.h"

typedef struct Map {
    struct MapEntry *entries;
    size_t count;
    size_t capacity;
} Map;

void *map_get(const Map *map, Slice key);
void map_put(Map *map, Slice key, void *value);
void map_remove(Map *map, Slice key);
void map_visit(const Map *map, void (*visit)(void *value));
/* Calls `free_value`, unless it is NULL, on each value. */
void map_free(Map *map, void (*free_value)(void *));

#endif
