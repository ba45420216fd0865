#include "source/watch/page.h"

#include "base/wire.h"

enum {
    FILE_HEADER_BYTES = 100,
    SMALLEST_USABLE = 480,
    LINK_BYTES = 4,
    INDEX_INTERIOR = 2,
    TABLE_INTERIOR = 5,
    INDEX_LEAF = 10,
    TABLE_LEAF = 13
};

static uint32_t number_at(const Buffer *bytes, size_t offset, size_t size)
{
    return (uint32_t)wire_number(&(Wire){.rest = slice_from(buffer_slice(bytes), offset)}, size);
}

static bool read_page(const Edition *edition, uint32_t number, Buffer *bytes, Error *error)
{
    uint32_t size = edition->image->files[edition->age].page_size;
    bytes->length = 0;
    bool read =
        image_read(edition->image, edition->age, number, buffer_reserve(bytes, size), error);
    bytes->length = read ? size : 0;
    return read;
}

bool edition_open(Image *image, Age age, Edition *edition, Error *error)
{
    *edition = (Edition){image, age, .encoding = TEXT_UTF8, .is_empty = !image->page_counts[age]};
    if (edition->is_empty)
        return true;
    Buffer first = {0};
    bool read = read_page(edition, 1, &first, error);
    uint32_t encoding = number_at(&first, 56, 4);
    edition->usable = image->files[age].page_size - number_at(&first, 20, 1);
    edition->cookie = number_at(&first, 40, 4);
    buffer_free(&first);
    if (read && (encoding > TEXT_UTF16_BIG || edition->usable < SMALLEST_USABLE))
        return image_corrupt(1, "has an invalid header", error);
    edition->encoding = encoding ? (TextEncoding)encoding : TEXT_UTF8;
    return read;
}

bool page_load(const Edition *edition, uint32_t number, Page *page, Error *error)
{
    page->number = 0;
    if (!read_page(edition, number, &page->bytes, error))
        return false;
    size_t header = number == 1 ? FILE_HEADER_BYTES : 0;
    uint32_t type = number_at(&page->bytes, header, 1);
    page->is_leaf = type == TABLE_LEAF || type == INDEX_LEAF;
    page->has_rowids = type == TABLE_LEAF || type == TABLE_INTERIOR;
    page->cell_count = number_at(&page->bytes, header + 3, 2);
    page->last_child = page->is_leaf ? 0 : number_at(&page->bytes, header + 8, LINK_BYTES);
    page->pointers = header + (page->is_leaf ? 8 : 12);
    if (!page->is_leaf && type != TABLE_INTERIOR && type != INDEX_INTERIOR)
        return image_corrupt(number, "is no page of a table", error);
    if (page->pointers + 2 * (size_t)page->cell_count > edition->usable)
        return image_corrupt(number, "has too many cells", error);
    page->number = number;
    return true;
}

/* How much of a record stays in its page, as the file format lays down. */
static uint64_t local_length(const Edition *edition, const Page *page, uint64_t length)
{
    uint64_t usable = edition->usable;
    uint64_t most = page->has_rowids ? usable - 35 : (usable - 12) * 64 / 255 - 23;
    uint64_t least = (usable - 12) * 32 / 255 - 23;
    if (length <= most)
        return length;
    uint64_t filling = least + (length - least) % (usable - LINK_BYTES);
    return filling <= most ? filling : least;
}

bool page_cell(const Edition *edition, const Page *page, uint32_t index, PageCell *cell,
               Error *error)
{
    uint32_t offset = number_at(&page->bytes, page->pointers + 2 * (size_t)index, 2);
    Wire wire = {.rest =
                     slice_from(slice_head(buffer_slice(&page->bytes), edition->usable), offset)};
    *cell = (PageCell){.has_row = page->is_leaf || !page->has_rowids};
    if (!page->is_leaf)
        cell->child = (uint32_t)wire_number(&wire, LINK_BYTES);
    uint64_t rowid = 0;
    bool fits = offset >= page->pointers &&
                (!cell->has_row || varint_take(&wire.rest, &cell->length)) &&
                (!page->has_rowids || varint_take(&wire.rest, &rowid));
    cell->rowid = (int64_t)rowid;
    cell->local = wire_bytes(&wire, local_length(edition, page, cell->length));
    if (cell->local.length < cell->length)
        cell->overflow = (uint32_t)wire_number(&wire, LINK_BYTES);
    uint64_t whole_file = (uint64_t)edition->image->page_counts[edition->age] * edition->usable;
    bool is_chained =
        cell->local.length == cell->length ||
        (cell->overflow && cell->overflow <= edition->image->page_counts[edition->age]);
    if (!fits || wire.overrun || cell->length > MIN(whole_file, INT32_MAX) || !is_chained)
        return image_corrupt(page->number, "has a cell that does not fit", error);
    return true;
}

bool cell_record(const Edition *edition, const PageCell *cell, Buffer *buffer, Slice *record,
                 Error *error)
{
    *record = cell->local;
    if (!cell->overflow)
        return true;
    Buffer page = {0};
    buffer_clear(buffer);
    buffer_add_slice(buffer, cell->local);
    bool sound = true;
    for (uint32_t number = cell->overflow; sound && buffer->length < cell->length;
         number = number_at(&page, 0, LINK_BYTES)) {
        sound = read_page(edition, number, &page, error);
        Slice content = slice_from(slice_head(buffer_slice(&page), edition->usable), LINK_BYTES);
        buffer_add_slice(buffer, slice_head(content, cell->length - buffer->length));
    }
    buffer_free(&page);
    *record = buffer_slice(buffer);
    return sound;
}

bool cell_note_overflow(const Edition *edition, const PageCell *cell, Error *error)
{
    Buffer page = {0};
    uint64_t left = cell->length - cell->local.length;
    uint32_t previous = 0;
    bool sound = true;
    for (uint32_t number = cell->overflow; sound && left;
         number = number_at(&page, 0, LINK_BYTES)) {
        sound = read_page(edition, number, &page, error);
        if (sound && previous)
            sound = image_place(edition->image, number, previous, 0, error);
        previous = number;
        left -= MIN(left, edition->usable - LINK_BYTES);
    }
    buffer_free(&page);
    return sound;
}
