/* What the catalog says that DDL did to one table, on its way to a place in the stream. */
#ifndef CDCSCOPE_MODEL_SCHEMA_STEP_H
#define CDCSCOPE_MODEL_SCHEMA_STEP_H

#include "model/catalog_entry.h"
#include "model/event.h"

typedef struct SchemaStep {
    Provenance provenance;
    Position not_before;    /* it committed after this, */
    Position horizon;       /* and before this */
    bool is_sent;           /* the stream will have its transaction, even if that has no rows */
    bool is_silent;         /* its parent's event speaks for it */
    const Relation *before; /* both are in the stream's relation set */
    const Relation *after;

    /* In a backlog there is no `before`, and `after` is the table of today. */
    CatalogEntry *today; /* owned */
    XidRange pending;    /* from this step's transaction to the latest */
    bool waits_for_row;  /* it is left out unless one of its table comes */
} SchemaStep;

static inline Xid schema_step_xid(const SchemaStep *step)
{
    return step->provenance.xids.end - 1;
}

#endif
