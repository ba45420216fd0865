#include "store/store_filter.h"

Sieve sieve_create(Store *store, Filter *filter)
{
    return (Sieve){.filter = filter,
                   .recall = filter_needs_recall(filter) ? recall_create(store) : NULL};
}

bool sieve_passes(Sieve *sieve, Cursor *cursor, const Transaction *transaction)
{
    EventKind kind = cursor->event.kind;
    if (kind == EVENT_COMMIT || (kind == EVENT_BEGIN && !transaction_is_empty(transaction)))
        return false;
    Match match =
        sieve->filter ? filter_prejudge(sieve->filter, transaction, &cursor->event) : MATCH_YES;
    if (match != MATCH_UNKNOWN)
        return match == MATCH_YES;
    if (sieve->recall)
        recall_fill(sieve->recall, cursor);
    match = filter_judge(sieve->filter, transaction, cursor_event(cursor));
    cursor->event.recalled = NULL;
    sieve->unjudged += match == MATCH_UNKNOWN;
    return match == MATCH_YES;
}

void sieve_free(Sieve *sieve)
{
    recall_free(sieve->recall);
}
