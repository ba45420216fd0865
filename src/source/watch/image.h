/* A private copy of a database's pages, as of the last commit that was shown and as of the next. It
 * lies in files that have no name. One thread uses it. */
#ifndef CDCSCOPE_SOURCE_WATCH_IMAGE_H
#define CDCSCOPE_SOURCE_WATCH_IMAGE_H

#include "base/buffer.h"
#include "base/error.h"

typedef enum Age {
    AGE_OLD,
    AGE_NEW,
    AGES
} Age;

/* What the walks of the trees keep for a page. The rounds are those of `Image.round`. */
typedef struct PageNote {
    uint32_t parent;   /* the page that points to it */
    uint32_t owner;    /* the table that it is part of; 0 for none */
    uint32_t dirty_in; /* it, or a page below it, is changed */
    uint32_t seen_in;  /* in a new tree */
    bool is_shared;    /* seen, and the same with all below it as in the old tree */
    bool is_staged;
    uint8_t slot; /* the file that has its old contents; the new go to the other */
} PageNote;

typedef struct PageFiles {
    int descriptors[2];
    uint32_t page_size; /* 0 before the first page */
} PageFiles;

enum {
    CACHED_PAGES = 61
};

/* A commit reads each page on its way several times. */
typedef struct CachedPage {
    uint32_t number; /* 0 for none */
    int descriptor;
    Buffer bytes;
} CachedPage;

/* It starts as image_start() gives it, and owns its parts. */
typedef struct Image {
    PageFiles files[AGES]; /* the same unless the page size is changing */
    uint32_t page_counts[AGES];
    ARRAY(PageNote) notes; /* by page number */
    ARRAY(uint32_t) staged;
    uint32_t round;
    CachedPage cache[CACHED_PAGES];
} Image;

Image image_start(void);
void image_free(Image *image);

/* These three build the new version. Another size makes it start empty. */
bool image_set_page_size(Image *image, uint32_t size, Error *error);
bool image_stage(Image *image, uint32_t number, const char *page, Error *error);
/* Stages those of several pages in a row that differ. */
bool image_stage_changed(Image *image, uint32_t first, Slice pages, Error *error);
/* Marks the staged pages and all above them as dirty. */
void image_finish_staging(Image *image);
/* The new version becomes the old one. */
void image_commit(Image *image);

bool image_read(Image *image, Age age, uint32_t number, char *page, Error *error);
/* For a page that has been read or staged. It is valid until another is. */
PageNote *image_note(Image *image, uint32_t number);
/* Notes where the page is in a new tree. Fails if it has a place there already. */
bool image_place(Image *image, uint32_t number, uint32_t parent, uint32_t owner, Error *error);
bool image_is_dirty(Image *image, uint32_t number);
/* Always false. */
bool image_corrupt(uint32_t number, const char *problem, Error *error);

#endif
