/* The rows of sqlite_schema in one version of the database. A list starts zeroed and owns its
 * parts. */
#ifndef CDCSCOPE_SOURCE_WATCH_OBJECTS_H
#define CDCSCOPE_SOURCE_WATCH_OBJECTS_H

#include "base/map.h"
#include "source/watch/page.h"
#include "sqlite/stored_table.h"

typedef struct SchemaObject {
    Slice type; /* table, index, view or trigger */
    Slice name;
    Slice table_name;
    Slice sql;
    uint32_t root;      /* 0 for a view, a trigger or a virtual table */
    StoredTable *table; /* for an ordinary table that is shown; else NULL */
    bool is_hidden;

    /* Set by whoever compares two versions. */
    uint32_t id; /* of a table, through renames and rebuilds */
    const Relation *relation;
    bool is_reported;
    struct SchemaObject *counterpart; /* in the other version */
} SchemaObject;

typedef struct SchemaObjects {
    Arena arena;
    ARRAY(SchemaObject) list;
    Map by_name; /* type and name */
} SchemaObjects;

/* Unless `shows_all`, the tables that SQLite, its extensions and cdcscope keep for themselves are
 * hidden. */
bool schema_objects_read(const Edition *edition, const SchemaObjects *earlier, bool shows_all,
                         SchemaObjects *objects, Error *error);
/* NULL if there is none. */
SchemaObject *schema_objects_find(const SchemaObjects *objects, Slice type, Slice name);
void schema_objects_free(SchemaObjects *objects);

#endif
