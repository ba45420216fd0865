/* Tables as PostgreSQL's catalog has them, with the transaction that last wrote each part. That
 * tells what DDL has done, which no stream does. A definition borrows from an arena. */
#ifndef CDCSCOPE_MODEL_DEFINITION_H
#define CDCSCOPE_MODEL_DEFINITION_H

#include "model/position.h"
#include "model/relation.h"
#include "model/xid.h"

typedef struct ColumnDefinition {
    Column column;       /* its `type` has no modifier */
    Slice declared_type; /* with one */
    uint32_t number;     /* attnum; 0 where it is not known */
    Xid xid;
    bool is_dropped;
    bool is_sent;
    bool is_integer;
    bool has_default;
    bool has_grants;
    bool has_fill;
    Slice fill;       /* what the rows that are older than the column have there */
    Slice type_parts; /* a word for each enum label and composite type that its text depends on */
    Slice labels;     /* of an enum, a line each */
    Xid type_xid;     /* that last changed one of those */

    /* While the stream has yet to pass the DDL. */
    Slice former_name;
    bool is_new;
    bool was_touched_unseen; /* before the first row that the stream shows */
    bool has_new_type_parts; /* which may have been altered again since a row used them */
    bool follows_drop;       /* another column may have had its name before `xid` */
} ColumnDefinition;

/* Where rows are stored: the table itself, or a partition that is published through it. */
typedef struct Heap {
    uint32_t oid;
    Slice schema;
    Slice name;
    uint32_t file;  /* changes with TRUNCATE, VACUUM FULL and a rewrite by ALTER TABLE */
    Xid file_xid;   /* no later transaction changed it */
    uint32_t toast; /* of those three, only ALTER TABLE changes this */
    Xid toast_xid;
    Xid attached_xid;
    bool was_attached_later; /* than it was created, so perhaps with rows */
} Heap;

typedef struct TableDefinition {
    uint32_t oid;
    Slice schema;
    Slice name;
    Slice root_schema; /* of the partitioned table that it is part of, else its own */
    Slice root_name;
    uint32_t owner;
    Xid xid;
    Xid created_xid;
    Xid named_xid; /* that last gave it its name or its owner */
    bool was_renamed;
    bool has_grants;
    Xid schema_xid;
    bool schema_has_grants;
    Identity identity;
    Xid key_xid;
    Slice publishing; /* changes when the way in which it is published does */
    Xid publishing_xid;
    bool is_published_from_birth;
    bool sends_rows; /* of inserts, updates and deletes alike */
    bool sends_truncate;
    uint32_t highest_number; /* of any column */
    size_t column_count;
    ColumnDefinition *columns;
    size_t heap_count;
    Heap *heaps; /* by OID */

    /* While the stream has yet to pass the DDL. */
    bool is_touched;
    bool may_have_new_identity; /* no GRANT, new column or new file explains the touch */
    bool key_has_changed;
} TableDefinition;

/* The tables that a stream covers, at one moment. It starts zeroed and owns all that it holds. */
typedef struct Survey {
    Position horizon; /* whatever it saw committed before this */
    Visibility sight;
    Xid oldest_pending; /* no DDL that the slot still holds is older; 0 without a slot */
    char *fingerprint;  /* the same as long as the catalog is */
    Arena arena;
    ARRAY(TableDefinition) tables; /* by OID */
} Survey;

const TableDefinition *survey_find(const Survey *survey, uint32_t oid);
void survey_free(Survey *survey);

/* These give NULL where there is none. */
const ColumnDefinition *definition_column(const TableDefinition *table, Slice name);
const ColumnDefinition *definition_column_numbered(const TableDefinition *table, uint32_t number);
const Heap *definition_heap(const TableDefinition *table, uint32_t oid);
/* schema.name, for people to read. The caller frees it. */
NEVER_NULL char *definition_name(const TableDefinition *table);

/* These three keep only what a later definition is compared with. Replicas hold the bytes. */
void definition_write(Buffer *out, const TableDefinition *table);
/* The result lives in `arena`, and is NULL if the bytes are damaged. */
TableDefinition *definition_read(Arena *arena, Slice bytes);
NEVER_NULL TableDefinition *definition_copy(Arena *arena, const TableDefinition *table);

#endif
