/* Matches the columns of a pair's two tables, and settles how its rows are told apart and found. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_COLUMNS_H
#define CDCSCOPE_DIAGNOSE_VERIFY_COLUMNS_H

#include "base/arena.h"
#include "diagnose/verify/pair.h"

typedef struct ColumnRules {
    const char *published; /* for publications_parse(); NULL for all */
    bool skips_generated;  /* as PostgreSQL's publications do, whatever they list, before 18 */
    const StringList *ignored;
    bool *was_ignored; /* for each of those; set when a column has that name */
} ColumnRules;

/* Leaves both relations with the columns that are compared. */
void columns_match(Arena *arena, TablePair *pair, const ColumnRules *rules);

#endif
