#include "store/matches.h"

#include "store/spool.h"

struct Matches {
    StoreFilter store_filter;
    Cursor *cursor;
    Spool *offsets;
    uint64_t count;
    MatchProgress progress;
    MatchProgress at_boundary; /* to go back to if the open transaction is taken back */
    uint32_t relations_checked;
    bool may_match;
};

Matches *matches_create(Store *store, Filter *filter)
{
    Matches *matches = xcalloc(1, sizeof *matches);
    *matches = (Matches){.store_filter = store_filter_create(store, filter),
                         .cursor = cursor_open(store),
                         .offsets = spool_create(64 << 20),
                         .may_match = !filter_needs_table(filter)};
    return matches;
}

void matches_free(Matches *matches)
{
    if (!matches)
        return;
    filter_free(matches->store_filter.filter);
    store_filter_free(&matches->store_filter);
    cursor_close(matches->cursor);
    spool_free(matches->offsets);
    free(matches);
}

MatchProgress matches_progress(const Matches *matches)
{
    return matches->progress;
}

StoreOffset matches_offset(Matches *matches, uint64_t rank)
{
    StoreOffset offset;
    return rank < matches->count &&
                   spool_read(matches->offsets, rank * sizeof offset, &offset, sizeof offset)
               ? offset
               : OFFSET_NONE;
}

uint64_t matches_rank(Matches *matches, StoreOffset offset)
{
    uint64_t low = 0;
    for (uint64_t high = matches->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (matches_offset(matches, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* With no table that could match, a transaction need not be read. */
static bool can_skip(const Matches *matches, const Transaction *transaction)
{
    return !matches->may_match && transaction->whole &&
           matches->progress.scanned == transaction->first &&
           !transaction_holds(transaction, EVENT_GAP) &&
           !transaction_holds(transaction, EVENT_UNDECODABLE);
}

/* False if it was interrupted, and must be done again. */
static bool judge(Matches *matches, const Transaction *transaction)
{
    Cursor *cursor = matches->cursor;
    MatchProgress *progress = &matches->progress;
    if (can_skip(matches, transaction)) {
        progress->hidden_changes += transaction->changes;
        progress->scanned = transaction->end;
        return true;
    }
    bool is_change = event_is_row_change(cursor->event.kind);
    matches->store_filter.unjudged = progress->unjudged;
    Interruption *interruption = filter_interruption(matches->store_filter.filter);
    interruption->happened = false;
    bool passes = store_filter_passes(&matches->store_filter, cursor, transaction);
    if (interruption->happened)
        return false;
    if (passes) {
        spool_append(matches->offsets, &(Slice){(const char *)&cursor->offset, sizeof(StoreOffset)},
                     1);
        matches->count++;
        progress->shown_changes += is_change;
    } else {
        progress->hidden_changes += is_change;
    }
    progress->unjudged = matches->store_filter.unjudged;
    progress->scanned = cursor->next;
    return true;
}

static void catch_up_with_store(Matches *matches)
{
    if (cursor_sync(matches->cursor)) {
        matches->progress = matches->at_boundary;
        matches->count = matches_rank(matches, matches->progress.scanned);
        spool_truncate(matches->offsets, matches->count * sizeof(StoreOffset));
    }
    matches->progress.scanned =
        MAX(matches->progress.scanned, matches->cursor->extent.start_offset);
    RelationSet *relations = store_relations(matches->cursor->store);
    while (!matches->may_match && matches->relations_checked < relation_set_count(relations))
        matches->may_match =
            filter_admits_relation(matches->store_filter.filter,
                                   relation_set_get(relations, ++matches->relations_checked));

    /* On a full disk the offsets stay in memory, and the stream itself reports the cause. */
    Error ignored = {0};
    spool_flush(matches->offsets, &ignored);
    error_clear(&ignored);
}

bool matches_scan(Matches *matches, int64_t deadline)
{
    catch_up_with_store(matches);
    Cursor *cursor = matches->cursor;
    Transaction transaction = {0};
    for (unsigned steps = 1; cursor_seek(cursor, matches->progress.scanned); steps++) {
        if (cursor->offset >= transaction.end &&
            !cursor_read_transaction(cursor, cursor->transaction, &transaction))
            break;
        /* Its time, and whether it is empty, may only come with its COMMIT. */
        if (!transaction.whole &&
            (transaction.events == 0 ||
             (!transaction.time && filter_needs_time(matches->store_filter.filter))))
            break;
        if (!judge(matches, &transaction))
            return false;
        if (transaction.whole && matches->progress.scanned == transaction.end)
            matches->at_boundary = matches->progress;
        if ((steps % 128 == 0 || cursor->next - cursor->offset > 1 << 16) && clock_ms() >= deadline)
            return false;
    }
    return true;
}
