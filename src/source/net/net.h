/* A source that gives the net change of another stream, as one group. It is the same however the
 * work was cut into transactions, and whenever the catalog was looked at. */
#ifndef CDCSCOPE_SOURCE_NET_NET_H
#define CDCSCOPE_SOURCE_NET_NET_H

#include "source/walk.h"

/* Borrows the walk, whose stream must come to an end, and halts that. `start` has the catalog from
 * before it, where the source can define that. */
NEVER_NULL Source *net_source_create(Walk *walk, const CatalogEntries *start);

#endif
