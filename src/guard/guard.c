/* Follows the stream: reads the catalog when it must, and brings each doubt up in its turn. */
#include "guard/guard_private.h"

#include "format/formats.h"

enum {
    SHORTEST_PAUSE_MS = 50,
    PAUSE_PER_COST = 4, /* so that surveys take a fifth of a server's core at most */
    RETRY_MS = 500
};

static bool pause_until(Guard *guard, int64_t time, Error *error)
{
    Wakeup *cancel = guard->observer->cancel;
    wakeup_wait(cancel, NULL, (int)MAX(time - clock_ms(), 0));
    return !wakeup_is_raised(cancel) || error_cancelled(error);
}

static bool take_survey(Guard *guard, bool *has_changed, Error *error)
{
    Source *source = guard->source;
    char *fingerprint = xstrdup(guard->survey.fingerprint);
    int64_t start = clock_ms();
    bool taken = source->ops->survey(source, &guard->survey, error);
    int64_t cost = clock_ms() - start;
    guard->next_survey = clock_ms() + MAX(cost * PAUSE_PER_COST, (int64_t)SHORTEST_PAUSE_MS);
    if (!slice_equal(slice_of(fingerprint), slice_of(guard->survey.fingerprint))) {
        guard_index_survey(guard);
        guard->has_asked_wal = false;
        *has_changed = true;
    }
    free(fingerprint);
    guard->surveys++;
    guard->is_settled &= !*has_changed;
    return taken;
}

/* A follower waits out a restart or a lock, as its stream does. */
static bool look_again(Guard *guard, Error *error)
{
    for (bool has_changed = false;;) {
        if (pause_until(guard, guard->next_survey, error) &&
            take_survey(guard, &has_changed, error) &&
            (!has_changed || guard_examine_all(guard, error)))
            return true;
        if (error->kind != ERROR_TRANSIENT || !guard->source->options.follow)
            return false;
        error_clear(error);
        guard->next_survey = clock_ms() + RETRY_MS;
    }
}

Guard *guard_create(Source *source, Keeper *keeper, const Filter *filter, Observer *observer,
                    Error *error)
{
    Guard *guard = xcalloc(1, sizeof *guard);
    bool has_oids = wire_format_named(source->info.plugin)->has_oids;
    *guard = (Guard){
        source, keeper, observer, {!has_oids || !keeper->follows_ddl, keeper->follows_ddl, filter}};
    bool has_changed = false;
    if (!take_survey(guard, &has_changed, error)) {
        guard_free(guard);
        return NULL;
    }
    guard->has_oids = has_oids;
    guard->xid = guard->survey.sight.running.first;
    guard->next_survey = 0;
    return guard;
}

void guard_free(Guard *guard)
{
    if (!guard)
        return;
    for (size_t i = 0; i < guard->tables.count; i++) {
        arena_free(&guard->tables.items[i]->arena);
        free(guard->tables.items[i]->doubt.reason);
        free(guard->tables.items[i]);
    }
    free(guard->tables.items);
    free(guard->doubtful.items);
    free(guard->routes.items);
    map_free(&guard->tables_by_oid, NULL);
    map_free(&guard->tables_by_name, NULL);
    map_free(&guard->surveyed_names, NULL);
    arena_free(&guard->route_arena);
    survey_free(&guard->survey);
    wal_evidence_free(&guard->wal);
    error_clear(&guard->wal_error);
    free(guard);
}

const Survey *guard_survey(const Guard *guard)
{
    return &guard->survey;
}

bool guard_is_settled(const Guard *guard)
{
    return guard->is_settled;
}

void guard_set_position(Guard *guard, Position position)
{
    guard->position = position;
}

bool guard_start(Guard *guard, Error *error)
{
    return guard_examine_all(guard, error);
}

bool guard_report(Guard *guard, GuardedTable *table, Error *error)
{
    if (table->is_reported)
        return true;
    guard_note_doubt(guard, table);
    table->is_reported = guard->keeper->meet_doubt(guard->keeper, table, error);
    return table->is_reported;
}

bool guard_has_reached(const Guard *guard, const Doubt *doubt)
{
    if (doubt->position)
        return guard->transaction_end >= doubt->position;
    return doubt->xid && !xid_precedes(guard->xid, doubt->xid);
}

static bool report_doubts(Guard *guard, bool all, Error *error)
{
    for (size_t i = 0; i < guard->doubtful.count; i++) {
        GuardedTable *table = guard->doubtful.items[i];
        if ((all || guard_has_reached(guard, &table->doubt)) && !guard_report(guard, table, error))
            return false;
    }
    return true;
}

/* The stream has passed all the DDL that the survey saw, so the old shapes will not come again. */
static bool settle(Guard *guard, Error *error)
{
    if (!report_doubts(guard, true, error))
        return false;
    for (size_t i = 0; !guard->is_settled && i < guard->tables.count; i++) {
        GuardedTable *table = guard->tables.items[i];
        if (table->is_settled || table->is_reported)
            continue;
        Arena arena = {0};
        table->has_columns = true;
        bool installed = guard_install(guard, table, drift_adopt(&arena, table->now), error);
        arena_free(&arena);
        table->is_settled = installed;
        if (!installed)
            return false;
    }
    guard->is_settled = true;
    return true;
}

/* A partition can come and go between two surveys. */
static bool check_partitions(Guard *guard, const Transaction *transaction, RelationSet *relations,
                             Error *error)
{
    for (PartitionUse use; relation_set_take_partition_use(relations, transaction->xid, &use);) {
        const TableDefinition *now = survey_find(&guard->survey, use.ancestor);
        if (!now || !guard_wants(guard, now) || definition_heap(now, use.partition))
            continue;
        guard_doubt_detached(guard, use.partition);
        GuardedTable *table = guard_find_or_add(guard, now);
        if (table->doubt.reason || transaction->position <= table->joins_at)
            continue;
        doubt_raise(&table->doubt, 0, "lost a partition, and no deletes were sent");
        if (!guard_report(guard, table, error))
            return false;
    }
    return true;
}

bool guard_enter(Guard *guard, const Transaction *transaction, RelationSet *relations, Error *error)
{
    const Survey *survey = &guard->survey;
    if (guard->transaction_end)
        guard->position = guard->transaction_end;
    if (transaction->position > survey->horizon && !settle(guard, error))
        return false;
    if (transaction->grouping == GROUPING_SNAPSHOT)
        guard->position = transaction->position;
    guard->transaction_end = transaction->position;
    guard->xid = transaction->has_xid ? (Xid)transaction->xid : guard->xid;
    /* A commit is in the WAL a little before queries see it. */
    while (transaction->position > survey->horizon ||
           (transaction->has_xid && !visibility_sees(&survey->sight, guard->xid)))
        if (!look_again(guard, error))
            return false;
    return report_doubts(guard, false, error) &&
           check_partitions(guard, transaction, relations, error);
}

bool guard_pass(Guard *guard, Position read_upto, Error *error)
{
    const Survey *survey = &guard->survey;
    guard->position = MAX(guard->position, guard->transaction_end);
    if (read_upto >= survey->horizon && !settle(guard, error))
        return false;
    if (read_upto > survey->horizon && !look_again(guard, error))
        return false;
    return read_upto < survey->horizon || settle(guard, error);
}

bool guard_finish(Guard *guard, Position *read_upto, Error *error)
{
    /* A stream ends after all that was committed when it began, which was after the first survey.
     */
    bool has_passed = guard->surveys == 1 || *read_upto >= guard->survey.horizon;
    *read_upto = MIN(*read_upto, guard->survey.horizon);
    return has_passed ? settle(guard, error) : report_doubts(guard, true, error);
}
