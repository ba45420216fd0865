/* A filter applied to stored events, which are decoded and recalled only where it needs that. */
#ifndef CDCSCOPE_STORE_STORE_FILTER_H
#define CDCSCOPE_STORE_STORE_FILTER_H

#include "filter/filter.h"
#include "store/recall.h"

typedef struct Sieve {
    Filter *filter; /* borrowed; NULL lets everything through */
    Recall *recall;
    uint64_t unjudged; /* rows left out because a value that the filter needs is not known */
} Sieve;

Sieve sieve_create(Store *store, Filter *filter);
/* A BEGIN passes only for an empty transaction, and a COMMIT never. */
bool sieve_passes(Sieve *sieve, Cursor *cursor, const Transaction *transaction);
void sieve_free(Sieve *sieve);

#endif
