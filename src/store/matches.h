/* The offsets of the events that pass a filter, found a slice of time at a time and kept on disk.
 */
#ifndef CDCSCOPE_STORE_MATCHES_H
#define CDCSCOPE_STORE_MATCHES_H

#include "store/store_filter.h"

typedef struct Matches Matches;

/* The counts leave out what the store has dropped. */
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

/* Of the first match that is not before `offset`. Matches are ranked in a row. */
uint64_t matches_rank(Matches *matches, StoreOffset offset);
/* OFFSET_NONE outside the store. */
StoreOffset matches_offset(Matches *matches, uint64_t rank);

#endif
