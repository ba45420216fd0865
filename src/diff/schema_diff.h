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

    /* Only between two relations that are defined. */
    SCHEMA_ALTER_COLUMN, /* in a way that is not known */
    SCHEMA_SET_DEFAULT,
    SCHEMA_DROP_DEFAULT,
    SCHEMA_SET_NOT_NULL,
    SCHEMA_DROP_NOT_NULL,
    SCHEMA_ADD_PART,
    SCHEMA_DROP_PART,
    SCHEMA_ALTER_PART,
    SCHEMA_RENAME_PART,
} SchemaChangeKind;

typedef struct SchemaChange {
    SchemaChangeKind kind;
    const Column *old_column;
    const Column *new_column;
    char *from; /* NULL where there is none */
    char *to;
    bool inferred;
    const Part *old_part;
    const Part *new_part;
} SchemaChange;

/* One side is NULL for a column that was added or dropped. */
typedef struct ColumnPair {
    const Column *old_column;
    const Column *new_column;
} ColumnPair;

typedef struct PartPair {
    const Part *old_part;
    const Part *new_part;
} PartPair;

typedef struct SchemaDiff {
    const Relation *old_relation;
    const Relation *new_relation;
    ARRAY(ColumnPair) columns;
    ARRAY(PartPair) parts;
    ARRAY(SchemaChange) changes;
} SchemaDiff;

SchemaDiff schema_diff(const Relation *old_relation, const Relation *new_relation);
/* Whether rows of the one version have the columns and types of the other. */
bool schema_diff_keeps_columns(const SchemaDiff *diff);
bool schema_diff_is_inferred(const SchemaDiff *diff);
bool columns_have_same_type(const Column *a, const Column *b);
void schema_diff_free(SchemaDiff *diff);

#endif
