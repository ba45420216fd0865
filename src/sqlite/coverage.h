/* Which tables' triggers write to a changelog, and what they leave out. */
#ifndef CDCSCOPE_SQLITE_COVERAGE_H
#define CDCSCOPE_SQLITE_COVERAGE_H

#include "model/relation.h"
#include "sqlite/database.h"

/* Those with a trigger that writes to the changelog, and those that track is meant to cover. */
bool tables_feeding(sqlite3 *database, const char *changelog, StringList *names, Error *error);

enum {
    TRIGGER_OPERATIONS = 3
};

/* What the triggers that write a table's changes to the changelog leave out. It starts zeroed. */
typedef struct Coverage {
    StringList operations;
    StringList columns;
    bool has_no_triggers;
    bool has_former_name;    /* our own log the table or a column under one */
    bool has_other_triggers; /* whose writes may be logged before the one that fired them */
    bool is_out_of_order;    /* one of those fires first, and writes to the table or can cancel the
                                rest */
} Coverage;

bool table_find_uncovered(sqlite3 *database, const char *changelog, const Relation *table,
                          Coverage *missing, Error *error);

void coverage_free(Coverage *coverage);

#endif
