#include "store/store_filter.h"

StoreFilter store_filter_create(Store *store, Filter *filter)
{
    return (StoreFilter){.filter = filter,
                         .recall = filter_needs_recall(filter) ? recall_create(store) : NULL};
}

bool store_filter_passes(StoreFilter *store_filter, Cursor *cursor, const Transaction *transaction)
{
    EventKind kind = cursor->event.kind;
    if (kind == EVENT_COMMIT || (kind == EVENT_BEGIN && !transaction_is_empty(transaction)))
        return false;
    Match match = store_filter->filter
                      ? filter_prejudge(store_filter->filter, transaction, &cursor->event)
                      : MATCH_YES;
    if (match != MATCH_UNKNOWN)
        return match == MATCH_YES;
    if (store_filter->recall)
        recall_fill(store_filter->recall, cursor);
    match = filter_judge(store_filter->filter, transaction, cursor_event(cursor));
    cursor->event.recalled = NULL;
    store_filter->unjudged += match == MATCH_UNKNOWN;
    return match == MATCH_YES;
}

void store_filter_free(StoreFilter *store_filter)
{
    recall_free(store_filter->recall);
}
