/* The offsets of the events that pass a filter, found a slice of time at a time and kept on disk.
 */
#ifndef CDCSCOPE_STORE_MATCHES_H
#define CDCSCOPE_STORE_MATCHES_H

#include "store/store_filter.h"

typedef struct Matches Matches;

typedef struct MatchProgress {
    StoreOffset scanned; /* all before it has been judged */
    uint64_t shown_changes;
    uint64_t hidden_changes;
    uint64_t unjudged;
} MatchProgress;

/* Takes ownership of the filter. */
Matches *matches_create(Store *store, Filter *filter);
void matches_free(Matches *matches);
/* Scans until the deadline on clock_ms(). True when all that has arrived is judged. */
bool matches_scan(Matches *matches, int64_t deadline);
MatchProgress matches_progress(const Matches *matches);

/* How many matches lie before `offset`. */
uint64_t matches_rank(Matches *matches, StoreOffset offset);
/* OFFSET_NONE past the last. */
StoreOffset matches_offset(Matches *matches, uint64_t rank);

#endif
