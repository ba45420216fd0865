/* How one version of a table differs from another. A diff owns its text and borrows the columns. */
#ifndef CDCSCOPE_DIFF_SCHEMA_DIFF_H
#define CDCSCOPE_DIFF_SCHEMA_DIFF_H

#include "model/event.h"

typedef enum SchemaChangeKind {
    SCHEMA_ADD_COLUMN,
    SCHEMA_DROP_COLUMN,
    SCHEMA_RENAME_COLUMN,
    SCHEMA_ALTER_TYPE,
    SCHEMA_REPLICA_IDENTITY, /* the key too */
    SCHEMA_RENAME_TABLE,
    SCHEMA_CREATE_TABLE, /* these two come alone */
    SCHEMA_DROP_TABLE,
} SchemaChangeKind;

typedef struct SchemaChange {
    SchemaChangeKind kind;
    const Column *old_column;
    const Column *new_column;
    char *from; /* NULL where there is none */
    char *to;
    bool inferred;
} SchemaChange;

/* One side is NULL for a column that was added or dropped. */
typedef struct ColumnPair {
    const Column *old_column;
    const Column *new_column;
} ColumnPair;

typedef struct SchemaDiff {
    const Relation *old_relation;
    const Relation *new_relation;
    ARRAY(ColumnPair) columns;
    ARRAY(SchemaChange) changes;
} SchemaDiff;

SchemaDiff schema_diff(const Relation *old_relation, const Relation *new_relation);
/* Whether rows of the one version have the columns and types of the other. */
bool schema_diff_keeps_columns(const SchemaDiff *diff);
void schema_diff_free(SchemaDiff *diff);

/* add_column, ... */
const char *schema_change_name(SchemaChangeKind kind);
/* "add column note text, rename column a to b (inferred)" */
void schema_diff_add_summary(Buffer *out, const SchemaDiff *diff);
/* The same for an EVENT_SCHEMA, or its statement if that changes no column. */
void schema_event_add_summary(Buffer *out, const Event *event);

#endif
