/* A table, an enum type or a publication as PostgreSQL's catalog has it, with the transaction
 * that last wrote each row of that. */
#ifndef CDCSCOPE_MODEL_CATALOG_ENTRY_H
#define CDCSCOPE_MODEL_CATALOG_ENTRY_H

#include "model/relation.h"
#include "model/xid.h"

typedef struct Attribute {
    Column column;
    Xid xid;
    bool is_dropped;
    bool is_added; /* by `xid`, which did not merely alter it */
    bool has_fill; /* for the rows that are older than it */
    bool has_grants;
} Attribute;

/* It lives in its own arena. */
typedef struct CatalogEntry {
    Arena arena;
    Relation relation;
    Xid xid;
    Xid created_xid;
    Xid named_xid; /* that gave it another name, schema or owner; 0 if none did */
    Xid schema_xid;
    uint32_t file;
    uint32_t parent; /* of a partition */
    size_t attribute_count;
    Attribute *attributes; /* by attnum */
    Xid *part_xids;        /* beside the relation's parts */
} CatalogEntry;

typedef ARRAY(CatalogEntry *) CatalogEntries;

/* It borrows nothing from `entry`. */
NEVER_NULL CatalogEntry *catalog_entry_copy(const CatalogEntry *entry);
/* Accepts NULL. */
void catalog_entry_free(CatalogEntry *entry);
void entries_free(CatalogEntries *entries);

#endif
