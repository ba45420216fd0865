/* Changes counted by table. A tally starts zeroed; it borrows the relations. */
#ifndef CDCSCOPE_MODEL_TALLY_H
#define CDCSCOPE_MODEL_TALLY_H

#include "model/event.h"

typedef struct TableTally {
    const Relation *relation; /* the latest version counted */
    uint64_t inserts;         /* snapshot rows too */
    uint64_t updates;
    uint64_t deletes;
    uint64_t truncates;
    uint64_t bytes;
} TableTally;

typedef struct Tally {
    uint64_t transactions;
    uint64_t changes;
    uint64_t messages;
    uint64_t undecodable;
    ARRAY(TableTally) tables;
    ARRAY(size_t) entry_of_table; /* by Relation.table; an index into `tables`, plus one */
} Tally;

/* `relation` may be NULL for kinds that have none. */
void tally_add(Tally *tally, EventKind kind, const Relation *relation, size_t bytes);
/* Orders `tables` with the most changes first. Nothing may be added afterwards. */
void tally_sort(Tally *tally);
void tally_free(Tally *tally);

static inline uint64_t table_tally_changes(const TableTally *table)
{
    return table->inserts + table->updates + table->deletes;
}

#endif
