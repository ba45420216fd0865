#include "model/catalog_entry.h"

enum {
    SMALL_BLOCK = 1024
};

CatalogEntry *catalog_entry_copy(const CatalogEntry *entry)
{
    Arena arena = {.block_size = SMALL_BLOCK};
    CatalogEntry *copy = arena_alloc(&arena, sizeof *copy);
    *copy = *entry;
    copy->relation = *relation_copy(&arena, &entry->relation);
    copy->attributes = arena_alloc(&arena, entry->attribute_count * sizeof *copy->attributes);
    for (size_t i = 0, kept = 0; i < entry->attribute_count; i++) {
        Attribute *attribute = &copy->attributes[i];
        *attribute = entry->attributes[i];
        if (attribute->is_dropped)
            attribute->column = (Column){.id = attribute->column.id};
        else
            attribute->column = copy->relation.columns[kept++];
    }
    copy->part_xids = arena_alloc(&arena, entry->relation.part_count * sizeof(Xid));
    for (size_t i = 0; i < entry->relation.part_count; i++)
        copy->part_xids[i] = entry->part_xids[i];
    copy->arena = arena;
    return copy;
}

void catalog_entry_free(CatalogEntry *entry)
{
    Arena arena = entry ? entry->arena : (Arena){0};
    arena_free(&arena);
}

void entries_free(CatalogEntries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        catalog_entry_free(entries->items[i]);
    free(entries->items);
    *entries = (CatalogEntries){0};
}
