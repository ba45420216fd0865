#include "ui/views/stream/outline.h"

enum {
    LARGEST_UNFOLDED = 25
};

Outline outline_create(const Attachment *attachment)
{
    return (Outline){attachment, cursor_open(attachment->store)};
}

static void forget_dropped_folds(Outline *outline)
{
    size_t kept = 0;
    for (size_t i = 0; i < outline->folds.count; i++)
        if (outline->folds.items[i].transaction >= outline->cursor->extent.first)
            outline->folds.items[kept++] = outline->folds.items[i];
    outline->folds.count = kept;
}

bool outline_refresh(Outline *outline, int64_t deadline, StoreOffset *valid_upto)
{
    Cursor *cursor = outline->cursor;
    for (;;) {
        StoreExtent extent = store_extent(cursor->store);
        bool is_filtered = !outline->matches || matches_scan(outline->matches, deadline);
        if (extent.end == extent.first ||
            !store_transaction(cursor->store, extent.end - 1, &outline->tail))
            outline->tail = (Transaction){0};
        StoreOffset whole_end = cursor->extent.whole_end_offset;
        if (cursor_sync(cursor))
            *valid_upto = MIN(*valid_upto, whole_end);
        forget_dropped_folds(outline);
        /* The matches, the tail and the cursor must all be of one generation. */
        if (cursor->extent.generation == extent.generation)
            return is_filtered;
    }
}

void outline_set_filter(Outline *outline, Filter *filter)
{
    matches_free(outline->matches);
    outline->matches = filter ? matches_create(outline->cursor->store, filter) : NULL;
}

static Fold *find_fold(const Outline *outline, uint64_t transaction)
{
    for (size_t i = 0; i < outline->folds.count; i++)
        if (outline->folds.items[i].transaction == transaction)
            return &outline->folds.items[i];
    return NULL;
}

void outline_set_fold(Outline *outline, uint64_t transaction, bool is_folded)
{
    Fold *fold = find_fold(outline, transaction);
    if (fold)
        fold->is_folded = is_folded;
    else
        ARRAY_PUSH(outline->folds, (Fold){transaction, is_folded});
}

static bool shows_folded(const Outline *outline, const Row *row)
{
    if (row->transaction.grouping == GROUPING_LONE)
        return false;
    if (transaction_is_empty(&row->transaction))
        return true;
    const Fold *fold = find_fold(outline, row->transaction.number);
    if (fold)
        return fold->is_folded;
    return outline->folds_all || row->shown > LARGEST_UNFOLDED;
}

void outline_toggle_all(Outline *outline)
{
    outline->folds.count = 0;
    outline->folds_all = !outline->folds_all;
}

void outline_free(Outline *outline)
{
    matches_free(outline->matches);
    free(outline->folds.items);
    cursor_close(outline->cursor);
}

static bool load_transaction(const Outline *outline, uint64_t number, Transaction *transaction)
{
    if (number != outline->tail.number)
        return store_transaction(outline->cursor->store, number, transaction);
    *transaction = outline->tail;
    return true;
}

static bool seek(Outline *outline, StoreOffset offset)
{
    return offset < outline->tail.end && cursor_seek(outline->cursor, offset);
}

/* A run of empty transactions is one row, or two where the consumer stands inside it. */
static bool widen_to_run(const Outline *outline, Row *row)
{
    uint64_t boundary = outline->attachment->first_pending;
    uint64_t run_start = row->transaction.run_start;
    uint64_t first = MAX(run_start, outline->cursor->extent.first);
    uint64_t last = row->transaction.number;
    uint64_t limit = outline->tail.number;
    if (last >= boundary)
        first = MAX(first, boundary);
    else
        limit = MIN(limit, boundary - 1);
    Transaction other;
    for (uint64_t stride = 1; stride;) {
        bool belongs = last + stride <= limit && load_transaction(outline, last + stride, &other) &&
                       transaction_is_empty(&other) && other.run_start == run_start;
        last += belongs ? stride : 0;
        stride = belongs ? 2 * stride : stride / 2;
    }
    if (!load_transaction(outline, first, &other))
        return false;
    row->offset = other.first;
    row->run = last - first + 1;
    return load_transaction(outline, last, &row->transaction);
}

/* The row that holds an offset which the filter shows. */
static bool row_at(Outline *outline, StoreOffset offset, Row *result)
{
    Row row = {.offset = offset, .run = 1};
    if (!seek(outline, offset) ||
        !load_transaction(outline, outline->cursor->transaction, &row.transaction))
        return false;
    const Transaction *transaction = &row.transaction;
    row.kind = outline->cursor->event.kind;
    row.shown = outline->matches ? matches_rank(outline->matches, transaction->end) -
                                       matches_rank(outline->matches, transaction->first)
                                 : transaction->events;
    row.is_folded = shows_folded(outline, &row);
    if (row.is_folded) {
        row.offset = transaction->first;
        row.kind = EVENT_BEGIN;
    }
    if (transaction_is_empty(transaction) && !outline->matches && !widen_to_run(outline, &row))
        return false;
    *result = row;
    return true;
}

static StoreOffset match_from(const Outline *outline, StoreOffset offset)
{
    StoreOffset match = matches_offset(outline->matches, matches_rank(outline->matches, offset));
    return match < outline->tail.end ? match : OFFSET_NONE;
}

static StoreOffset match_before(const Outline *outline, StoreOffset offset)
{
    uint64_t rank = matches_rank(outline->matches, MIN(offset, outline->tail.end));
    StoreOffset match = rank ? matches_offset(outline->matches, rank - 1) : OFFSET_NONE;
    return match >= outline->cursor->extent.start_offset ? match : OFFSET_NONE;
}

/* The first or the last row of the transaction that holds `offset`. */
static bool edge_row(Outline *outline, StoreOffset offset, bool is_last, Row *row)
{
    Row inner;
    if (!row_at(outline, offset, &inner))
        return false;
    if (!is_last)
        return row_at(outline, inner.transaction.first, row);
    return row_at(outline, inner.transaction.whole ? inner.transaction.last : offset, row);
}

bool outline_shows(Outline *outline, StoreOffset offset)
{
    Row row;
    if (!row_at(outline, offset, &row))
        return false;
    if (!outline->matches || match_from(outline, offset) == offset)
        return true;
    bool is_commit = row.transaction.whole && offset == row.transaction.last;
    return row.shown && (offset == row.transaction.first || is_commit);
}

bool outline_row_near(Outline *outline, StoreOffset offset, Row *row)
{
    offset = MAX(offset, outline->cursor->extent.start_offset);
    if (!outline->matches)
        return row_at(outline, MIN(offset, outline->tail.last), row);
    return row_at(outline, outline_shows(outline, offset) ? offset : match_from(outline, offset),
                  row) ||
           edge_row(outline, match_before(outline, offset), true, row);
}

bool outline_next(Outline *outline, Row *row)
{
    const Transaction *transaction = &row->transaction;
    bool leaves = row->is_folded || row->offset == transaction->last;
    if (!outline->matches)
        return leaves ? row_at(outline, transaction->end, row)
                      : seek(outline, row->offset) && row_at(outline, outline->cursor->next, row);
    StoreOffset match = match_from(outline, leaves ? transaction->end : row->offset + 1);
    if (leaves)
        return edge_row(outline, match, false, row);
    return match < transaction->end ? row_at(outline, match, row)
                                    : transaction->whole && row_at(outline, transaction->last, row);
}

bool outline_previous(Outline *outline, Row *row)
{
    StoreOffset before = outline_step(outline, row->offset, true);
    if (!outline->matches)
        return row_at(outline, before, row);
    StoreOffset first = row->transaction.first;
    if (row->offset == first)
        return edge_row(outline, before, true, row);
    return row_at(outline, before != OFFSET_NONE && before > first ? before : first, row);
}

StoreOffset outline_step(Outline *outline, StoreOffset offset, bool backward)
{
    StoreOffset start = outline->cursor->extent.start_offset;
    if (outline->matches)
        return backward ? match_before(outline, offset)
                        : match_from(outline, offset == OFFSET_NONE ? start : offset + 1);
    StoreOffset next = OFFSET_NONE;
    if (offset == OFFSET_NONE)
        next = backward ? outline->tail.last : start;
    else if (seek(outline, offset))
        next = backward ? outline->cursor->previous : outline->cursor->next;
    return next < outline->tail.end ? next : OFFSET_NONE;
}

StoreOffset outline_sole_event(Outline *outline, const Row *row)
{
    const Transaction *transaction = &row->transaction;
    bool has_one = row->is_folded && transaction->events == 1 && transaction->whole &&
                   transaction->state == TRANSACTION_COMMITTED;
    return has_one && seek(outline, transaction->first) ? outline->cursor->next : OFFSET_NONE;
}
