/* The rows that the stream shows under its folds and its filter. A row is named by its offset in
 * the store, so that nothing here grows with the stream. An outline owns its parts. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_OUTLINE_H
#define CDCSCOPE_UI_VIEWS_STREAM_OUTLINE_H

#include "store/matches.h"
#include "ui/app/attachment.h"

typedef struct Row {
    StoreOffset offset;
    EventKind kind;
    Transaction transaction; /* of a run of empty ones, the last */
    uint64_t run;            /* how many transactions the row stands for */
    uint64_t shown;          /* events of the transaction that pass the filter */
    bool is_folded;
} Row;

/* What the user chose for one transaction. */
typedef struct Fold {
    uint64_t transaction;
    bool is_folded;
} Fold;

typedef struct Outline {
    const Attachment *attachment; /* borrowed */
    Cursor *cursor;
    Matches *matches; /* NULL without a filter */
    ARRAY(Fold) folds;
    bool folds_all;
    Transaction tail; /* the last transaction as of the refresh; its `end` is 0 if there is none */
} Outline;

Outline outline_create(const Attachment *attachment);
/* Takes in what has arrived, and filters until the deadline. False if there is more to filter.
 * Lowers `valid_upto` if offsets were taken back. */
bool outline_refresh(Outline *outline, int64_t deadline, StoreOffset *valid_upto);
/* Takes ownership of the filter, which may be NULL. */
void outline_set_filter(Outline *outline, Filter *filter);
void outline_set_fold(Outline *outline, uint64_t transaction, bool is_folded);
void outline_toggle_all(Outline *outline);
void outline_free(Outline *outline);

/* The row that holds `offset`, else the next, else the last. These leave `row` alone on failure. */
bool outline_row_near(Outline *outline, StoreOffset offset, Row *row);
bool outline_next(Outline *outline, Row *row);
bool outline_previous(Outline *outline, Row *row);

/* The one event of a folded transaction, which its row then stands for; else OFFSET_NONE. */
StoreOffset outline_sole_event(Outline *outline, const Row *row);
/* Whether the filter lets `offset` be seen. */
bool outline_shows(Outline *outline, StoreOffset offset);
/* The event next to `offset` that passes the filter, whatever is folded; OFFSET_NONE at either end.
 * From OFFSET_NONE it starts at the other end. */
StoreOffset outline_step(Outline *outline, StoreOffset offset, bool backward);

#endif
