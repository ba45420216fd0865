/* What the files of the guard share. */
#ifndef CDCSCOPE_GUARD_GUARD_PRIVATE_H
#define CDCSCOPE_GUARD_GUARD_PRIVATE_H

#include "guard/guard.h"
#include "guard/wal_evidence.h"

typedef struct KnownRoute {
    Route route;
    bool is_known;
    bool is_whole; /* it was found for a change that has every column */
} KnownRoute;

struct Guard {
    Source *source;
    Keeper *keeper;
    Observer *observer;
    DriftRules rules;
    bool has_oids;     /* the stream names tables by them */
    Position position; /* of the last transaction that has passed */

    Survey survey;
    Map surveyed_names;
    unsigned surveys;
    int64_t next_survey;
    bool is_settled; /* the stream has passed the survey's horizon */

    ARRAY(GuardedTable *) tables;
    Map tables_by_oid;
    Map tables_by_name;
    ARRAY(GuardedTable *) doubtful;

    bool has_asked_wal; /* since the survey */
    WalEvidence wal;
    Error wal_error;
    bool has_window;
    XidRange window; /* the transactions that were pending at the start */

    Xid xid; /* of the transaction that is passing */
    Position transaction_end;
    Arena route_arena;
    ARRAY(KnownRoute) routes; /* by Relation.id */
    bool has_sought_renames;
};

/* guard_tables.c */
GuardedTable *guard_add(Guard *guard, const TableDefinition *baseline);
void guard_set_baseline(Guard *guard, GuardedTable *table, const TableDefinition *baseline);
void guard_index_survey(Guard *guard);
/* By OID or by name, as the rules say. Each gives NULL where there is none. */
GuardedTable *guard_find(Guard *guard, const Relation *relation);
const TableDefinition *guard_find_surveyed(Guard *guard, const Relation *relation);
GuardedTable *guard_find_oid(const Guard *guard, uint32_t oid);
GuardedTable *guard_find_name(const Guard *guard, Slice schema, Slice name);
bool guard_wants(const Guard *guard, const TableDefinition *table);
/* Call it after raising a table's doubt. */
GuardedTable *guard_find_or_add(Guard *guard, const TableDefinition *now);
/* For a partition that the copy has rows of under its root's name, if it is a table now. */
void guard_doubt_detached(Guard *guard, uint32_t partition);
void guard_note_doubt(Guard *guard, GuardedTable *table);

/* guard_examine.c */
/* Has the keeper fit the copy to a baseline, unless it does already. */
bool guard_install(Guard *guard, GuardedTable *table, const TableDefinition *baseline,
                   Error *error);
/* Raises a doubt, or takes the catalog's changes into the baseline and the copy. */
bool guard_examine(Guard *guard, GuardedTable *table, Error *error);
bool guard_examine_all(Guard *guard, Error *error);

/* guard.c */
/* Whether the transaction that is passing comes at or after the DDL, as far as that is placed. */
bool guard_has_reached(const Guard *guard, const Doubt *doubt);
bool guard_report(Guard *guard, GuardedTable *table, Error *error);

#endif
