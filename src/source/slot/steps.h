/* Turns what the catalog says into schema steps, in the order of their transactions. */
#ifndef CDCSCOPE_SOURCE_SLOT_STEPS_H
#define CDCSCOPE_SOURCE_SLOT_STEPS_H

#include "model/relation_set.h"
#include "model/schema_step.h"
#include "pg/entries.h"

/* It starts with the first two set. Its owner takes the steps, and frees the items. */
typedef struct StepList {
    RelationSet *relations;
    SchemaStep model; /* what all have in common */
    ARRAY(SchemaStep) steps;
} StepList;

/* By OID. NULL if there is none. */
const CatalogEntry *entries_find(const CatalogEntries *entries, uint32_t oid);
/* Between two looks, in which the `ended` transactions ended. The entries are by OID, and those
 * that a list lacks did not exist. */
void steps_between(StepList *list, const CatalogEntries *before, const CatalogEntries *after,
                   XidRange ended);
/* Those of the `pending` transactions that have left a trace. */
void steps_of_backlog(StepList *list, const CatalogEntries *today, XidRange pending);
/* For each table whose last column was added before those, that step. */
void steps_before_backlog(StepList *list, const CatalogEntries *today, XidRange pending);

#endif
