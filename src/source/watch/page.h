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
/* The whole record, in the cell's page or in `buffer`. */
bool cell_record(const Edition *edition, const PageCell *cell, Buffer *buffer, Slice *record,
                 Error *error);
/* Notes each overflow page of the cell under the one before it. */
bool cell_note_overflow(const Edition *edition, const PageCell *cell, Error *error);

#endif
