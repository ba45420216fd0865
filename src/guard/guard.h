/* Keeps a copy of PostgreSQL tables from going wrong unnoticed. DDL changes rows without sending
 * them, so no transaction passes before the catalog has been read as of its commit or later. */
#ifndef CDCSCOPE_GUARD_GUARD_H
#define CDCSCOPE_GUARD_GUARD_H

#include "guard/drift.h"
#include "source/source.h"

typedef struct Guard Guard;

/* The guard owns it. */
typedef struct GuardedTable {
    TableDefinition *baseline;
    bool has_columns;  /* else it is new, and no row has shown which columns it started with */
    bool is_complete;  /* the copy has every row */
    bool lacks_rows;   /* the copy has been seen not to */
    bool is_born;      /* it was created after the copy was begun */
    bool is_assumed;   /* its baseline is inferred, and no row has shown it */
    Position joins_at; /* the copy has its changes up to here already */
    Doubt doubt;
    void *kept; /* for the keeper */

    Arena arena;
    const TableDefinition *now; /* in the guard's survey; NULL if it is not there */
    Position evidence_after;
    bool is_settled;
    bool is_reported;
    bool is_removed;
} GuardedTable;

/* Whoever holds the copy. */
typedef struct Keeper {
    /* Gives the copy the baseline's name and columns. */
    bool (*fit)(struct Keeper *keeper, GuardedTable *table, Error *error);
    /* The stream has reached a doubt. True goes on without guarding that table. */
    bool (*meet_doubt)(struct Keeper *keeper, const GuardedTable *table, Error *error);
    bool follows_ddl;
    bool wants_all; /* the copy is of every table, and not only of those that change */
    bool knows_all; /* and a table that it lacks cannot be an old one */
} Keeper;

/* Borrows all four. `source` is only asked; `filter` may be NULL. Reads the catalog. */
Guard *guard_create(Source *source, Keeper *keeper, const Filter *filter, Observer *observer,
                    Error *error);
void guard_free(Guard *guard);
const Survey *guard_survey(const Guard *guard);
/* Whether the stream has passed all the DDL that is known. */
bool guard_is_settled(const Guard *guard);
/* NULL past the last. */
GuardedTable *guard_table_at(const Guard *guard, size_t index);

/* Ways to say what the copy holds, before guard_start(). */
/* The table as it was stored. NULL if the bytes are damaged. */
GuardedTable *guard_restore(Guard *guard, Slice baseline);
/* The table as it is now, in full. */
GuardedTable *guard_adopt(Guard *guard, const TableDefinition *now, Error *error);
/* The table as it was at the start of the stream, with the columns of `shown`. */
GuardedTable *guard_assume(Guard *guard, const Relation *shown, Error *error);
/* Every table as it was at the start of the stream. */
bool guard_assume_all(Guard *guard, Error *error);
bool guard_adopt_all(Guard *guard, Error *error);
void guard_remove(Guard *guard, GuardedTable *table);
/* The stream goes on after `position`, or from the slot's own where that is 0. */
void guard_set_position(Guard *guard, Position position);
bool guard_start(Guard *guard, Error *error);

/* Before each transaction. `relations` are the stream's. */
bool guard_enter(Guard *guard, const Transaction *transaction, RelationSet *relations,
                 Error *error);

/* Where a change goes. It is valid until the next call. */
typedef struct Route {
    GuardedTable *table;
    const Relation *relation; /* as from drift_map(); NULL if the copy does not need the change */
} Route;

bool guard_route(Guard *guard, const Relation *relation, EventKind kind, Route *route,
                 Error *error);
/* Meets a doubt if a later ALTER TYPE has changed how one of the new values reads. */
bool guard_check_values(Guard *guard, const Route *route, const Event *change, Error *error);
/* For a change whose old row the copy lacks: it may have that row without a new column's value. */
bool guard_check_missing_row(Guard *guard, const Route *route, const Event *change, Error *error);
/* A partition logs its old row under its own identity, and pgoutput pads that with NULLs to fit the
 * ancestor's. Marks what is surely padding as not sent. True if a NULL remains that may be. */
bool guard_strip_padding(const Route *route, const Event *change);
/* Call it before the relations that guard_route() was given are freed. */
void guard_forget_routes(Guard *guard);

/* Between transactions, when all up to `read_upto` have come. */
bool guard_pass(Guard *guard, Position read_upto, Error *error);
/* The same at the stream's end, where no doubt is left waiting. Lowers `read_upto` to what has
 * been checked. */
bool guard_finish(Guard *guard, Position *read_upto, Error *error);

#endif
