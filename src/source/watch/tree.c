#include "source/watch/tree.h"

typedef struct Mapping {
    const Edition *edition;
    uint32_t owner;
    bool may_share;
    Error *error;
} Mapping;

/* `is_known`: it was the table's before, and nothing at it or below has changed. */
static bool claim(const Mapping *mapping, uint32_t number, uint32_t parent, bool *is_known)
{
    Image *image = mapping->edition->image;
    if (!number || number > image->page_counts[AGE_NEW] || number >= image->notes.count)
        return image_corrupt(parent, "points to a page that does not exist", mapping->error);
    *is_known =
        image_note(image, number)->owner == mapping->owner && !image_is_dirty(image, number);
    if (!image_place(image, number, parent, mapping->owner, mapping->error))
        return false;
    image_note(image, number)->is_shared = *is_known && mapping->may_share;
    return true;
}

static bool map_overflow(const Mapping *mapping, const PageCell *cell, uint32_t parent)
{
    bool is_known = false;
    return claim(mapping, cell->overflow, parent, &is_known) &&
           (is_known || cell_note_overflow(mapping->edition, cell, mapping->error));
}

/* What claim() does for most children of an interior page, and no more. */
static inline bool share(const Mapping *mapping, uint32_t number, uint32_t parent)
{
    Image *image = mapping->edition->image;
    if (!mapping->may_share || number >= image->notes.count || number > image->page_counts[AGE_NEW])
        return false;
    PageNote *note = &image->notes.items[number];
    if (note->owner != mapping->owner || note->dirty_in == image->round ||
        note->seen_in == image->round)
        return false;
    note->parent = parent;
    note->seen_in = image->round;
    note->is_shared = true;
    return true;
}

static bool map_page(const Mapping *mapping, uint32_t number, uint32_t parent, int depth)
{
    bool is_known = false;
    if (!claim(mapping, number, parent, &is_known))
        return false;
    if (is_known && mapping->may_share)
        return true;
    if (depth == TREE_DEPTH)
        return image_corrupt(number, "lies too deep", mapping->error);
    Page page = {0};
    bool sound = page_load(mapping->edition, number, &page, mapping->error);
    for (uint32_t i = 0; sound && i < page.cell_count; i++) {
        if (!page.is_leaf && page.has_rowids &&
            share(mapping, page_child(mapping->edition, &page, i), number))
            continue;
        PageCell cell;
        sound = page_cell(mapping->edition, &page, i, &cell, mapping->error) &&
                (page.is_leaf || map_page(mapping, cell.child, number, depth + 1)) &&
                (!cell.overflow || map_overflow(mapping, &cell, number));
    }
    buffer_free(&page.bytes);
    return sound && (page.is_leaf || map_page(mapping, page.last_child, number, depth + 1));
}

bool tree_map(const Edition *edition, uint32_t root, uint32_t owner, bool may_share, Error *error)
{
    return map_page(&(Mapping){edition, owner, may_share, error}, root, 0, 0);
}

/* A page that has left the table may come back with the same bytes, and is then new to it. */
static void disown(const TreeCursor *cursor, uint32_t number)
{
    Image *image = cursor->edition->image;
    if (cursor->edition->age == AGE_OLD && number < image->notes.count &&
        image->notes.items[number].seen_in != image->round)
        image->notes.items[number].owner = image->notes.items[number].parent = 0;
}

static inline bool is_shared(const Image *image, uint32_t number)
{
    const PageNote *note = number < image->notes.count ? &image->notes.items[number] : NULL;
    return note && note->seen_in == image->round && note->is_shared;
}

/* The interior cells of a table with rowids hold no rows. */
static void pass_shared(const Edition *edition, TreeLevel *level)
{
    const Page *page = &level->page;
    if (page->is_leaf || !page->has_rowids || level->has_descended)
        return;
    while (level->next < page->cell_count &&
           is_shared(edition->image, page_child(edition, page, level->next)))
        level->next++;
}

static bool descend(TreeCursor *cursor, uint32_t number, Error *error)
{
    Image *image = cursor->edition->image;
    if (is_shared(image, number))
        return true;
    if (cursor->depth == TREE_DEPTH ||
        ++cursor->pages_read > image->page_counts[cursor->edition->age])
        return image_corrupt(number, "is part of a circle", error);
    TreeLevel *level = &cursor->levels[cursor->depth++];
    level->next = 0;
    level->has_descended = false;
    disown(cursor, number);
    return page_load(cursor->edition, number, &level->page, error);
}

bool tree_cursor_next(TreeCursor *cursor, Error *error)
{
    cursor->has_row = false;
    while (cursor->depth && !cursor->has_row) {
        TreeLevel *level = &cursor->levels[cursor->depth - 1];
        const Page *page = &level->page;
        pass_shared(cursor->edition, level);
        bool is_past_cells = level->next == page->cell_count;
        if (!is_past_cells && !page_cell(cursor->edition, page, level->next, &cursor->cell, error))
            return false;
        if (!page->is_leaf && !level->has_descended) {
            level->has_descended = true;
            if (!descend(cursor, is_past_cells ? page->last_child : cursor->cell.child, error))
                return false;
        } else if (is_past_cells) {
            cursor->depth--;
        } else {
            cursor->has_row = cursor->cell.has_row;
            cursor->page = page->number;
            cursor->index = level->next++;
            level->has_descended = false;
            disown(cursor, cursor->cell.overflow);
        }
    }
    return true;
}

bool tree_cursor_start(TreeCursor *cursor, const Edition *edition, uint32_t root, Error *error)
{
    cursor->edition = edition;
    cursor->depth = cursor->pages_read = 0;
    return (!root || descend(cursor, root, error)) && tree_cursor_next(cursor, error);
}

void tree_cursor_free(TreeCursor *cursor)
{
    for (size_t i = 0; i < COUNT_OF(cursor->levels); i++)
        buffer_free(&cursor->levels[i].page.bytes);
}
