/* Works out what a table was at an earlier transaction, from its entry in today's catalog and
 * from what the stream has shown of it. What neither proves is marked as unknown. */
#ifndef CDCSCOPE_DIFF_PAST_VERSION_H
#define CDCSCOPE_DIFF_PAST_VERSION_H

#include "model/catalog_entry.h"

typedef struct PastVersions {
    Relation before;
    Relation after;
    bool fills_rows;
} PastVersions;

/* Around the first of the `pending` transactions. `known` is the table's latest shape or
 * definition before that, or NULL. The result borrows from the arguments. */
PastVersions past_versions(Arena *arena, const CatalogEntry *today, XidRange pending,
                           const Relation *known);

#endif
