/* How an undo script is spelled for one kind of database. */
#ifndef CDCSCOPE_EXPORT_UNDO_DIALECT_H
#define CDCSCOPE_EXPORT_UNDO_DIALECT_H

#include "export/sql_terms.h"

/* What the script does to a table. */
typedef struct TouchedTable {
    const Relation *relation; /* NULL for nothing */
    bool gains_rows;
    bool loses_rows;
    StringList assigned; /* columns */
} TouchedTable;

typedef struct ScriptFacts {
    const StreamInfo *info;
    ARRAY(TouchedTable) tables; /* by Relation.id */
    uint64_t statements;
} ScriptFacts;

typedef struct UndoDialect {
    void (*begin)(Buffer *out, const ScriptFacts *facts);
    /* Adds a statement so that the script fails, naming the row, unless that touches exactly one.
     * Only SQLite is given a `condition`, without which the statement is not meant to. */
    void (*add_guarded)(Buffer *out, Slice statement, Slice row, const char *condition);
    void (*end)(Buffer *out, const ScriptFacts *facts);
    /* A condition that is an error once something has rolled the transaction back; may be NULL. */
    const char *is_running;
} UndoDialect;

extern const UndoDialect postgres_undo;
extern const UndoDialect sqlite_undo;

#endif
