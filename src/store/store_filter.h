/* A filter applied to stored events, which are decoded and recalled only where it needs that. */
#ifndef CDCSCOPE_STORE_STORE_FILTER_H
#define CDCSCOPE_STORE_STORE_FILTER_H

#include "filter/filter.h"
#include "store/recall.h"

typedef struct StoreFilter {
    Filter *filter; /* borrowed; NULL lets everything through */
    Recall *recall;
    uint64_t unjudged; /* rows left out because a value that the filter needs is not known */
} StoreFilter;

StoreFilter store_filter_create(Store *store, Filter *filter);
/* A BEGIN passes only for an empty transaction, and a COMMIT never. */
bool store_filter_passes(StoreFilter *store_filter, Cursor *cursor, const Transaction *transaction);
void store_filter_free(StoreFilter *store_filter);

#endif
