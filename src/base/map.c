#include "base/map.h"

typedef struct MapEntry {
    char *key;
    size_t key_length;
    void *value;
} MapEntry;

static MapEntry *entry_for(const Map *map, Slice key)
{
    for (size_t i = slice_hash(key, 0);; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || slice_equal((Slice){entry->key, entry->key_length}, key))
            return entry;
    }
}

void *map_get(const Map *map, Slice key)
{
    return map->count ? entry_for(map, key)->value : NULL;
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = MAX(16, old.capacity * 2);
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *entry_for(map, (Slice){old.entries[i].key, old.entries[i].key_length}) =
                old.entries[i];
    free(old.entries);
}

void map_put(Map *map, Slice key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    MapEntry *entry = entry_for(map, key);
    if (!entry->key) {
        entry->key = slice_dup(key);
        entry->key_length = key.length;
        map->count++;
    }
    entry->value = value;
}

void map_remove(Map *map, Slice key)
{
    MapEntry *entry = map->count ? entry_for(map, key) : NULL;
    if (!entry || !entry->key)
        return;
    free(entry->key);
    *entry = (MapEntry){0};
    map->count--;
    /* Those that were put past it must still be found. */
    for (size_t i = (size_t)(entry - map->entries) + 1;; i++) {
        MapEntry *next = &map->entries[i & (map->capacity - 1)];
        MapEntry moved = *next;
        if (!moved.key)
            return;
        *next = (MapEntry){0};
        *entry_for(map, (Slice){moved.key, moved.key_length}) = moved;
    }
}

void map_visit(const Map *map, void (*visit)(void *))
{
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            visit(map->entries[i].value);
}

void map_free(Map *map, void (*free_value)(void *))
{
    if (free_value)
        map_visit(map, free_value);
    for (size_t i = 0; i < map->capacity; i++)
        free(map->entries[i].key);
    free(map->entries);
    *map = (Map){0};
}
