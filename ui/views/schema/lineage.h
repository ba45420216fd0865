/* Each table's versions in the order that the stream showed them, and what the catalog has now.
 * A lineage starts zeroed, borrows the stream's relations and owns the rest. */
#ifndef CDCSCOPE_UI_VIEWS_SCHEMA_LINEAGE_H
#define CDCSCOPE_UI_VIEWS_SCHEMA_LINEAGE_H

#include "diagnose/subscriber/subscriber_schema.h"
#include "store/cursor.h"
#include "ui/app/task.h"

typedef struct Version {
    const Relation *relation;
    StoreOffset event;        /* the schema event that announced it, or OFFSET_NONE */
    StoreOffset first_change; /* OFFSET_NONE if no row has shown it */
    uint64_t transaction;
    XidRange xids;
} Version;

typedef struct TableLineage {
    ARRAY(Version) versions;
} TableLineage;

/* A table, and the index of one of its versions. */
typedef struct Entry {
    size_t table;
    size_t version;
} Entry;

typedef struct Lineage {
    ARRAY(Entry) steps;         /* the versions that an event announced, in the stream's order */
    ARRAY(TableLineage) tables; /* by Relation.table */
    uint64_t first; /* the numbers of the store's relation versions that it has taken in */
    uint64_t next;
    uint64_t generation;
} Lineage;

/* Takes in new relation versions until the deadline, after which it sets `has_more`. True if a
 * version came or went. */
bool lineage_extend(Lineage *lineage, Cursor *cursor, int64_t deadline, bool *has_more);
void lineage_free(Lineage *lineage);

typedef struct LiveTable {
    const Relation *seen;
    Relation *live; /* NULL if it is gone */
} LiveTable;

/* It starts zeroed, and belongs to its task while that runs. */
typedef struct LiveCatalog {
    ViewTask task;
    SourceOptions source;
    Arena arena;
    LiveTable *tables; /* by Relation.table */
    size_t count;
    SubscriberSchema *subscriber; /* NULL without a subscription */
} LiveCatalog;

void live_catalog_ask(LiveCatalog *catalog, const SourceOptions *source, const Lineage *lineage,
                      Wakeup *done);
void live_catalog_free(LiveCatalog *catalog);

#endif
