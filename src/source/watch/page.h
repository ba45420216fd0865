/* One page of a b-tree, and its cells. Nothing in the bytes is trusted. */
#ifndef CDCSCOPE_SOURCE_WATCH_PAGE_H
#define CDCSCOPE_SOURCE_WATCH_PAGE_H

#include "source/watch/image.h"
#include "sqlite/record.h"

/* One version of the database, as its header describes it. */
typedef struct Edition {
    Image *image;
    Age age;
    uint32_t usable; /* bytes of each page */
    TextEncoding encoding;
    uint32_t cookie; /* changes with the schema, and with VACUUM */
    bool is_empty;
} Edition;

/* It starts zeroed and owns its bytes. */
typedef struct Page {
    Buffer bytes;
    uint32_t number; /* 0 until it is loaded */
    bool is_leaf;
    bool has_rowids;
    uint32_t cell_count;
    uint32_t last_child;
    size_t pointers; /* where those to its cells start */
} Page;

/* It borrows from its page. */
typedef struct PageCell {
    uint32_t child; /* 0 in a leaf */
    bool has_row;
    int64_t rowid;
    uint64_t length; /* of the record */
    Slice local;     /* its start */
    uint32_t overflow;
} PageCell;

bool edition_open(Image *image, Age age, Edition *edition, Error *error);
bool page_load(const Edition *edition, uint32_t number, Page *page, Error *error);
bool page_cell(const Edition *edition, const Page *page, uint32_t index, PageCell *cell,
               Error *error);
/* For an interior page, where most children matter to a commit only by their number. 0 if the cell
 * does not fit. */
static inline uint32_t page_child(const Edition *edition, const Page *page, uint32_t index)
{
    const unsigned char *bytes = (const unsigned char *)page->bytes.data;
    const unsigned char *pointer = bytes + page->pointers + 2 * (size_t)index;
    size_t offset = (size_t)(pointer[0] << 8 | pointer[1]);
    if (offset + 4 > edition->usable)
        return 0;
    const unsigned char *at = bytes + offset;
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

/* The whole record, in the cell's page or in `buffer`. */
bool cell_record(const Edition *edition, const PageCell *cell, Buffer *buffer, Slice *record,
                 Error *error);
/* Notes each overflow page of the cell under the one before it. */
bool cell_note_overflow(const Edition *edition, const PageCell *cell, Error *error);

#endif
