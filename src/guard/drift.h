/* What DDL has done to a table's rows behind the stream's back. A baseline is the definition under
 * which a copy of the table is known to be right; it holds only the columns that are sent. */
#ifndef CDCSCOPE_GUARD_DRIFT_H
#define CDCSCOPE_GUARD_DRIFT_H

#include "filter/filter.h"
#include "model/definition.h"

/* Why a copy may no longer equal its source. It starts zeroed and owns `reason`. */
typedef struct Doubt {
    char *reason;      /* completes: table "t" ... */
    Xid xid;           /* of the DDL, where the catalog has it */
    Position position; /* where its transaction ends, if the WAL has shown that */
} Doubt;

typedef struct DriftRules {
    bool by_name;         /* rows are matched to tables by name, not by OID */
    bool follows_ddl;     /* the copy can rename, drop and fill columns */
    const Filter *filter; /* may be NULL */
} DriftRules;

/* Keeps the earlier of two doubts. */
void doubt_raise(Doubt *doubt, Xid xid, const char *format, ...) PRINTF_LIKE(3, 4);

/* The results of these three live in `arena`. */
/* The baseline of a copy that is as `now` is. */
NEVER_NULL TableDefinition *drift_adopt(Arena *arena, const TableDefinition *now);
/* What can be proved of the table as it was before the transactions in `window`. `shown` has the
 * columns of that time, or is NULL. */
NEVER_NULL TableDefinition *drift_assume(Arena *arena, const TableDefinition *now,
                                         const Relation *shown, XidRange window,
                                         const DriftRules *rules, Doubt *doubt);
/* A baseline that takes rows of both the old shape and the new. */
NEVER_NULL TableDefinition *drift_merge(Arena *arena, const TableDefinition *baseline,
                                        const TableDefinition *now);

/* All that the catalog settles by itself. `now` is NULL if the stream covers the table no more. */
void drift_compare_table(const TableDefinition *baseline, const TableDefinition *now,
                         const DriftRules *rules, Doubt *doubt);
void drift_compare_columns(const TableDefinition *baseline, const TableDefinition *now,
                           const DriftRules *rules, Doubt *doubt);

/* A new file may be the work of VACUUM FULL, of TRUNCATE or of ALTER TABLE. */
typedef struct StorageDrift {
    bool has_new_file;
    bool was_altered;
    bool may_be_altered;
    bool may_hide_truncate;
    Xid xid;        /* the likeliest to have done it */
    Xid column_xid; /* the oldest that has touched a column of the baseline since; 0 if none has */
} StorageDrift;

StorageDrift drift_compare_storage(const TableDefinition *baseline, const TableDefinition *now);

/* `shown` under the baseline's names and key; a column that the copy lacks is GENERATED_VIRTUAL.
 * NULL, with a doubt, if the table never had this shape as far as the catalog tells. */
Relation *drift_map(Arena *arena, const TableDefinition *baseline, const Relation *shown,
                    bool is_whole, Xid xid, Doubt *doubt);

#endif
