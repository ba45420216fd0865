/* Pairs old rows with new ones by a hash of their key, in bounded memory. */
#ifndef CDCSCOPE_SOURCE_WATCH_PAIRING_H
#define CDCSCOPE_SOURCE_WATCH_PAIRING_H

#include "source/watch/image.h"

typedef struct Pairing Pairing;

/* Where a row is stored. Page 0 is no row. */
typedef struct RowPlace {
    uint32_t page;
    uint32_t cell;
} RowPlace;

typedef bool PairVisitor(void *argument, const RowPlace rows[AGES], Error *error);

NEVER_NULL Pairing *pairing_create(void);
/* Accepts NULL. */
void pairing_free(Pairing *pairing);
bool pairing_add(Pairing *pairing, Age age, uint64_t hash, RowPlace row, Error *error);
/* Visits the old rows that have no partner, then the pairs, then the new ones without, and empties
 * the pairing. */
bool pairing_finish(Pairing *pairing, PairVisitor *visit, void *argument, Error *error);

#endif
