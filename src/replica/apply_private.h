/* What the files of apply share. */
#ifndef CDCSCOPE_REPLICA_APPLY_PRIVATE_H
#define CDCSCOPE_REPLICA_APPLY_PRIVATE_H

#include "replica/apply.h"
#include "replica/replica_private.h"
#include "store/store_filter.h"

/* A changelog's tables as they were at one position, to compare with the replica's there. */
typedef struct Audit {
    Logging logging;
    int64_t
        checked_version; /* the schema that the replica was last found right under; -1 if none */
    bool is_pending;
    Position position;
    StringList tables;
    bool is_owed; /* a table whose log may mislead has been written since */
    int64_t not_before;
    int64_t next_look;
    int64_t pending_version;
} Audit;

typedef struct Apply {
    Observer observer; /* ours, which passes on to the caller's */
    Observer *caller;
    Source *source;
    const ApplyOptions *options;
    Filter *filter;     /* may be NULL */
    Filter *row_filter; /* the same if it has value terms and chooses rows, not changes */
    Replica *replica;
    ReplicaState state; /* with what is not committed yet */
    bool has_position;
    bool uncommitted;
    bool owes_advance;
    int64_t commit_due;
    ApplyOutcome counted;
    ApplyOutcome *outcome;
    Walk walk;
    StoreFilter store_filter;
    Keeper keeper;
    Guard *guard; /* for a PostgreSQL server */
    Audit audit;  /* for a changelog */
} Apply;

static inline Label apply_label(const Apply *apply, Position position)
{
    return position_label(apply->source->info.positions, position);
}

/* origin.c */
/* The caller frees it. */
NEVER_NULL char *apply_describe_source(const Source *source);
bool apply_can_resume(const Source *source);
/* Takes the replica's position, if it follows this source in this way. */
bool apply_resume(Apply *apply, Error *error);
/* Notes what the next run tells a restored source by. */
bool apply_save_fingerprint(Apply *apply, Error *error);

/* changes.c */
/* A row change or a TRUNCATE. `is_applied` is set unless the replica has no use for it. */
bool apply_change(Apply *apply, const Event *event, bool *is_applied, Error *error);

/* schema_events.c */
bool apply_schema_event(Apply *apply, const Event *event, Error *error);

/* keeper.c. Call these between replica_begin() and replica_end(). */
/* Makes the guard, and tells it what the replica holds. */
bool keeper_start(Apply *apply, Error *error);
bool keeper_save(Apply *apply, const GuardedTable *table, Error *error);
/* Records that every table there is has been seen to. */
bool keeper_mark_checked(Apply *apply, Error *error);

/* resync.c */
typedef bool RowHandler(Apply *apply, const Event *row, Error *error);
/* Reads a snapshot of those tables, and gives the position that it is of. */
bool apply_read_tables(Apply *apply, const StringList *tables, RowHandler *handle,
                       Position *position, Error *error);
bool apply_resync(Apply *apply, Error *error);

/* audit.c. All but the last need the replica to be in a transaction. */
bool audit_start(Apply *apply, Error *error);
/* Begins an audit if one is called for. */
bool audit_consider(Apply *apply, Error *error);
/* Compares, if one is pending and the replica has every change up to `position`. */
bool audit_reach(Apply *apply, Position position, Error *error);
/* Fails if the table's triggers leave changes out. Call it before the table is written. */
bool audit_admit(Apply *apply, const ReplicaTable *table, Error *error);
void audit_free(Audit *audit);

#endif
