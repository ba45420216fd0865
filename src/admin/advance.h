/* Consuming on purpose: first a plan of exactly what would go, then the move. */
#ifndef CDCSCOPE_ADMIN_ADVANCE_H
#define CDCSCOPE_ADMIN_ADVANCE_H

#include "filter/filter.h"
#include "model/tally.h"
#include "report/report.h"
#include "source/walk.h"

typedef enum TargetKind {
    TARGET_POSITION,
    TARGET_XID,
    TARGET_ALL
} TargetKind;

typedef struct AdvanceRequest {
    TargetKind kind;
    uint64_t value;
    bool force;         /* even a two_phase slot */
    const char *filter; /* the viewer's, to count what it hides; may be NULL */
    bool keeps_changes; /* for advance_save() */
} AdvanceRequest;

/* A two_phase slot's consumer would get its commit, and never its rows. */
typedef struct LostPrepared {
    uint64_t xid;
    uint64_t changes;
    bool has_committed;
} LostPrepared;

/* It starts zeroed, and owns all but a borrowed stream. */
typedef struct AdvancePlan {
    Source *source; /* the one that is moved */
    Walk walk;
    uint64_t first; /* the transactions of the walk that go */
    uint64_t end;
    StoreOffset cut; /* where a batch is split; else OFFSET_NONE */
    ConsumerState consumer;
    Position target;
    Tally tally;
    ARRAY(LostPrepared) prepared;
    OpenTransactions open; /* whose WAL stays */
    uint64_t hidden;
    bool is_forced;
    bool may_lack_prepared;
    bool may_split;
    bool may_have_moved; /* after advance_execute(), also one that failed */
    Transaction last;
} AdvancePlan;

/* Counts from what `viewed` holds where that covers the range, else by reading the source again.
 * `viewed` may be NULL. Call advance_plan_free() whatever the result. */
bool advance_plan(const SourceOptions *options, const AdvanceRequest *request, Stream *viewed,
                  Observer *observer, AdvancePlan *plan, Error *error);
bool advance_plan_is_empty(const AdvancePlan *plan);
void advance_plan_describe(const AdvancePlan *plan, Report *report);
/* Fails if the plan is one that only --force carries out. */
bool advance_plan_check(const AdvancePlan *plan, Error *error);
/* Writes what will go to a new recording, durably. */
bool advance_save(AdvancePlan *plan, const char *path, Error *error);
/* Moves the source, and reads its position back into `plan->bookmark`. Once it has returned,
 * also from being cancelled, the source moves no more unless the error says that it may. */
bool advance_execute(AdvancePlan *plan, Observer *observer, Error *error);
/* "slot "s" is now at 0/1A2B3C8". The caller frees it. */
NEVER_NULL char *advance_describe_outcome(const AdvancePlan *plan);
void advance_plan_free(AdvancePlan *plan);

static inline const char *advance_noun(const AdvancePlan *plan)
{
    return plan->source->info.engine == ENGINE_SQLITE ? "changelog" : "replication slot";
}

static inline Label advance_label(const AdvancePlan *plan, Position position)
{
    return position_label(plan->source->info.positions, position);
}

/* Finds the consumer's position, and fails on what forbids any advance. */
bool advance_check(Source *source, bool force, ConsumerState *consumer, Error *error);

#endif
