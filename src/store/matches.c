#include "store/matches.h"

#include "store/offset_list.h"

#include <assert.h>

typedef enum ListKind {
    PASSED,
    PASSED_OTHERS, /* those among them that are no row changes */
    UNJUDGED,
    LIST_KINDS
} ListKind;

/* How far the scan has come. */
typedef struct Mark {
    StoreOffset offset;
    uint64_t changes; /* before it, dropped ones too */
} Mark;

struct Matches {
    StoreFilter store_filter;
    Cursor *cursor;
    OffsetList lists[LIST_KINDS];
    Mark scanned;
    Mark boundary; /* to go back to if the open transaction is taken back */
    uint32_t relations_checked;
    bool may_match;
};

static Mark start_of(const Cursor *cursor)
{
    return (Mark){cursor->extent.start_offset, cursor->extent.dropped_changes};
}

Matches *matches_create(Store *store, Filter *filter)
{
    Matches *matches = xcalloc(1, sizeof *matches);
    *matches = (Matches){.store_filter = store_filter_create(store, filter),
                         .cursor = cursor_open(store),
                         .may_match = !filter_needs_table(filter)};
    matches->scanned = matches->boundary = start_of(matches->cursor);
    for (ListKind kind = 0; kind < LIST_KINDS; kind++)
        matches->lists[kind] = offset_list_create(store_segment_size(store));
    return matches;
}

void matches_free(Matches *matches)
{
    if (!matches)
        return;
    filter_free(matches->store_filter.filter);
    store_filter_free(&matches->store_filter);
    cursor_close(matches->cursor);
    for (ListKind kind = 0; kind < LIST_KINDS; kind++)
        offset_list_free(&matches->lists[kind]);
    free(matches);
}

MatchProgress matches_progress(const Matches *matches)
{
    uint64_t judged = matches->scanned.changes - matches->cursor->extent.dropped_changes;
    uint64_t shown = offset_list_count(&matches->lists[PASSED]) -
                     offset_list_count(&matches->lists[PASSED_OTHERS]);
    assert(shown <= judged);
    return (MatchProgress){matches->scanned.offset, shown, judged - shown,
                           offset_list_count(&matches->lists[UNJUDGED])};
}

StoreOffset matches_offset(Matches *matches, uint64_t rank)
{
    return offset_list_at(&matches->lists[PASSED], rank);
}

uint64_t matches_rank(Matches *matches, StoreOffset offset)
{
    return offset_list_rank(&matches->lists[PASSED], offset);
}

/* With no table that could match, a transaction need not be read. */
static bool can_skip(const Matches *matches, const Transaction *transaction)
{
    return !matches->may_match && transaction->whole &&
           matches->scanned.offset == transaction->first &&
           !transaction_holds(transaction, EVENT_GAP) &&
           !transaction_holds(transaction, EVENT_UNDECODABLE);
}

/* False if it was interrupted, and must be done again. */
static bool judge(Matches *matches, const Transaction *transaction)
{
    Cursor *cursor = matches->cursor;
    if (can_skip(matches, transaction)) {
        matches->scanned =
            (Mark){transaction->end, matches->scanned.changes + transaction->changes};
        return true;
    }
    bool is_change = event_is_row_change(cursor->event.kind);
    Interruption *interruption = filter_interruption(matches->store_filter.filter);
    interruption->happened = false;
    matches->store_filter.unjudged = 0;
    bool passes = store_filter_passes(&matches->store_filter, cursor, transaction);
    if (interruption->happened)
        return false;
    if (passes)
        offset_list_add(&matches->lists[PASSED], cursor->offset);
    if (passes && !is_change)
        offset_list_add(&matches->lists[PASSED_OTHERS], cursor->offset);
    if (matches->store_filter.unjudged)
        offset_list_add(&matches->lists[UNJUDGED], cursor->offset);
    matches->scanned = (Mark){cursor->next, matches->scanned.changes + is_change};
    return true;
}

static void catch_up_with_store(Matches *matches)
{
    Cursor *cursor = matches->cursor;
    StoreOffset former_start = cursor->extent.start_offset;
    bool was_retracted = cursor_sync(cursor);
    Mark start = start_of(cursor);
    if (matches->boundary.offset < start.offset)
        matches->boundary = start;
    if (was_retracted || matches->scanned.offset < start.offset)
        matches->scanned = matches->boundary;
    if (was_retracted || start.offset != former_start)
        for (ListKind kind = 0; kind < LIST_KINDS; kind++)
            offset_list_trim(&matches->lists[kind], start.offset, matches->scanned.offset);

    RelationSet *relations = store_relations(cursor->store);
    while (!matches->may_match && matches->relations_checked < relation_set_count(relations)) {
        const Relation *relation = relation_set_get(relations, ++matches->relations_checked);
        matches->may_match = filter_admits_relation(matches->store_filter.filter, relation);
    }
}

/* Its time, and whether it is empty, may only come with its COMMIT. */
static bool must_wait_for_commit(const Matches *matches, const Transaction *transaction)
{
    if (transaction->whole)
        return false;
    bool lacks_time = !transaction->time && filter_needs_time(matches->store_filter.filter);
    return transaction->events == 0 || lacks_time;
}

bool matches_scan(Matches *matches, int64_t deadline)
{
    catch_up_with_store(matches);
    Cursor *cursor = matches->cursor;
    Transaction transaction = {0};
    for (unsigned steps = 1; cursor_seek(cursor, matches->scanned.offset); steps++) {
        bool is_in_next = cursor->offset >= transaction.end;
        if (is_in_next && !cursor_read_transaction(cursor, cursor->transaction, &transaction))
            break;
        if (must_wait_for_commit(matches, &transaction))
            break;
        if (!judge(matches, &transaction))
            return false;
        if (transaction.whole && matches->scanned.offset == transaction.end)
            matches->boundary = matches->scanned;
        bool was_large = cursor->next - cursor->offset > 1 << 16;
        if ((steps % 128 == 0 || was_large) && clock_ms() >= deadline)
            return false;
    }
    return true;
}
