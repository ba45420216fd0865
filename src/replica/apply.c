/* Takes the stream into the replica, one whole transaction at a time, and commits now and then. */
#include "replica/apply_private.h"

#include "admin/advance.h"
#include "model/change.h"
#include "source/kinds.h"
#include "source/name_check.h"

enum {
    COMMIT_INTERVAL_MS = 250,
    /* WAL that holds nothing for us is worth a commit once there is this much. */
    IDLE_STEP = 1 << 20
};

/* Moves the source up to `position`; with 0, only checks that it could be moved. */
static bool move_source(Apply *apply, Position position, Error *error)
{
    Source *source = apply->source;
    ConsumerState consumer = {0};
    bool moved = advance_check(source, source->options.force, &consumer, error);
    Move move = {.from = consumer.confirmed, .to = position, .observer = apply->caller};
    moved = moved && (move.from >= position || source->ops->advance(source, &move, error));
    free(consumer.holder);
    return moved;
}

/* A follower waits out a restart or a lock, and makes up for the advance later. */
static bool consume(Apply *apply, Error *error)
{
    if (!apply->owes_advance)
        return true;
    const ReplicaState *stored = replica_state(apply->replica);
    apply->owes_advance = !move_source(apply, stored->position, error);
    if (apply->owes_advance && error->kind == ERROR_TRANSIENT && apply->source->options.follow)
        error_clear(error);
    return !error->message;
}

/* What an audit has yet to confirm is not committed. */
static bool commit(Apply *apply, Error *error)
{
    if (apply->uncommitted && !apply->audit.is_pending) {
        apply->uncommitted = false;
        if (!apply_save_fingerprint(apply, error) ||
            !replica_commit(apply->replica, &apply->state, error))
            return false;
        *apply->outcome = apply->counted;
        apply->outcome->position = apply_label(apply, apply->state.position);
        apply->commit_due = clock_ms() + COMMIT_INTERVAL_MS;
        apply->owes_advance = apply->options->consume;
    }
    return consume(apply, error);
}

static void reach(Apply *apply, Position position)
{
    apply->state.position = MAX(apply->state.position, position);
    apply->has_position = apply->uncommitted = true;
}

/* Commits the transactions before the step that failed, if they are still there to commit. */
static void salvage(Apply *apply)
{
    Error later = {0};
    if (replica_end(apply->replica, false, &later))
        commit(apply, &later);
    error_clear(&later);
}

/* Runs a step whose writes are kept only if it succeeds. */
static bool run_step(Apply *apply, bool (*step)(Apply *, Error *), Error *error)
{
    if (!replica_begin(apply->replica, error))
        return false;
    if (step(apply, error))
        return replica_end(apply->replica, true, error);
    salvage(apply);
    return false;
}

/* These two are for when every transaction of the walk has been applied. */
static bool pass_idle_stretch(Apply *apply, Error *error)
{
    Position end = apply->walk.status.source.read_upto;
    int64_t writes = sqlite3_total_changes64(apply->replica->database);
    bool passed = apply->guard
                      ? guard_pass(apply->guard, end, error) && keeper_mark_checked(apply, error)
                      : audit_consider(apply, error) && audit_reach(apply, end, error);
    bool has_written = writes != sqlite3_total_changes64(apply->replica->database);
    if (passed && apply_can_resume(apply->source) &&
        (!apply->has_position || has_written ||
         position_distance(apply->state.position, end) >= IDLE_STEP))
        reach(apply, end);
    apply->uncommitted |= passed && has_written && apply->has_position;
    return passed;
}

static bool pass_end(Apply *apply, Error *error)
{
    Position end = apply->walk.status.source.read_upto;
    bool passed = apply->guard
                      ? guard_finish(apply->guard, &end, error) && keeper_mark_checked(apply, error)
                      : audit_consider(apply, error) && audit_reach(apply, end, error);
    if (passed && apply_can_resume(apply->source))
        reach(apply, end);
    return passed;
}

static void pass_on_notice(Observer *observer, const char *text)
{
    observer_notice(CONTAINER_OF(observer, Apply, observer)->caller, "%s", text);
}

static void commit_before_waiting(Observer *observer, const char *activity)
{
    Apply *apply = CONTAINER_OF(observer, Apply, observer);
    Walk *walk = &apply->walk;
    bool is_idle = walk->status.source.caught_up && apply->source->options.follow;
    if ((is_idle && !run_step(apply, pass_idle_stretch, &walk->error)) ||
        !commit(apply, &walk->error))
        wakeup_raise(stream_news(walk->stream));
    else if (is_idle && !apply->audit.is_pending)
        replica_unlock(apply->replica);
    walk->wake_at = apply->audit.is_owed ? apply->audit.not_before : 0;
    if (apply->caller->waiting)
        apply->caller->waiting(apply->caller, activity);
}

static bool refuse_hole(const Event *event, Error *error)
{
    const char *what = "an undecodable record";
    if (event->kind == EVENT_GAP)
        what = "past a gap in the stream";
    else if (event->kind == EVENT_CONTROL)
        what = "a two-phase record";
    error_set(error, ERROR_FAILED, "cannot apply %s: %.*s", what, SLICE_ARGS(event->text));
    error_hint(error, "Start a new replica with --snapshot.");
    return false;
}

static bool apply_events(Apply *apply, uint64_t *changes, Error *error)
{
    Walk *walk = &apply->walk;
    while (walk_next_event(walk)) {
        EventKind kind = walk->cursor->event.kind;
        if (kind == EVENT_GAP || kind == EVENT_UNDECODABLE || kind == EVENT_CONTROL)
            return refuse_hole(cursor_event(walk->cursor), error);
        if (kind == EVENT_SCHEMA && !apply_schema_event(apply, cursor_event(walk->cursor), error))
            return false;
        if (!event_is_row_change(kind) && kind != EVENT_TRUNCATE)
            continue;
        if (kind != EVENT_READ && !audit_reach(apply, walk->cursor->event.position - 1, error))
            return false;
        if (apply->store_filter.filter &&
            !store_filter_passes(&apply->store_filter, walk->cursor, &walk->transaction))
            continue;
        bool is_applied = false;
        const Event *change = cursor_event(walk->cursor);
        if (change->hides_row)
            return FAIL(error, "cannot apply a change whose old values may be Debezium's padding, "
                               "and whose key is unknown");
        if (change_has_encoded_value(change))
            return FAIL(error, "cannot apply a value that is in a binary form of its type's own");
        if (!apply_change(apply, change, &is_applied, error))
            return false;
        *changes += is_applied;
    }
    if (walk->error.message)
        error_copy(error, &walk->error);
    return !walk->error.message;
}

static bool apply_transaction(Apply *apply, Error *error)
{
    const Transaction *transaction = &apply->walk.transaction;
    if (transaction->state != TRANSACTION_COMMITTED)
        return FAIL(error, "cannot apply a transaction whose commit is missing");
    /* A capture reveals these only to its reader. */
    const StreamInfo *read = store_info(apply->walk.cursor->store);
    apply->source->info.engine = read->engine;
    apply->source->info.positions = read->positions;
    RelationSet *relations = store_relations(apply->walk.cursor->store);
    uint64_t changes = 0;
    bool may_pass = apply->guard ? guard_enter(apply->guard, transaction, relations, error)
                                 : audit_consider(apply, error);
    if (!may_pass || !apply_events(apply, &changes, error) ||
        !audit_reach(apply, transaction->position, error)) {
        if (!error->detail)
            error_detail(error, "Nothing of the transaction that ends at %s was applied.",
                         apply_label(apply, transaction->position).text);
        return false;
    }
    apply->counted.transactions += changes > 0;
    apply->counted.changes += changes;
    reach(apply, transaction->position);
    return true;
}

static bool apply_stream(Apply *apply, Error *error)
{
    SourceOptions options = apply->source->options;
    options.resumes = apply->has_position;
    options.resume_after = apply->state.position;
    options.notes_partitions = options.reads_consumed = true;
    options.with_rewrites = !apply->source->kind->is_server;
    Source *reader = source_open(&options, apply->observer.cancel, error);
    if (!reader)
        return false;
    StreamOptions stream = apply->options->stream;
    stream.index_rows = filter_needs_recall(apply->filter);
    apply->walk = walk_start(reader, stream, &apply->observer);
    apply->store_filter = store_filter_create(
        apply->walk.cursor->store, filter_picks_events(apply->filter) ? apply->filter : NULL);
    bool applied = true;
    while (applied && walk_next_transaction(&apply->walk))
        applied = run_step(apply, apply_transaction, error) &&
                  (clock_ms() < apply->commit_due || commit(apply, error));
    if (applied && !apply->walk.error.message)
        applied = run_step(apply, pass_end, error);
    applied = applied && commit(apply, error);
    if (applied && apply->options->typed_filter && !apply->source->ops->list_tables)
        name_check_after_walk(apply->options->typed_filter, &apply->walk);
    store_filter_free(&apply->store_filter);
    replica_forget_relations(apply->replica);
    return walk_finish(&apply->walk, error) && applied;
}

static bool prepare(Apply *apply, Error *error)
{
    Source *source = apply->source;
    bool prepared = source->ops->survey ? keeper_start(apply, error) : audit_start(apply, error);
    bool takes_snapshot = source->options.snapshot && !apply->has_position;
    if (prepared && apply->options->resync && !takes_snapshot)
        prepared = apply_resync(apply, error);
    return prepared;
}

static bool start_checking(Apply *apply, Error *error)
{
    return apply->guard ? guard_start(apply->guard, error) : audit_consider(apply, error);
}

/* A schema that changes at the very end begins an audit that this stream cannot reach. */
static bool apply_streams(Apply *apply, Error *error)
{
    bool applied = apply_stream(apply, error);
    while (applied && apply->audit.is_pending)
        applied = apply_stream(apply, error);
    return applied;
}

static bool check_options(const Source *source, const ApplyOptions *options, Error *error)
{
    if (options->consume && options->filter) {
        error_set(error, ERROR_USAGE, "cannot use --consume together with a filter");
        error_detail(error, "What the filter leaves out would be consumed and never applied.");
    } else if (options->resync && !apply_can_resume(source)) {
        error_set(error, ERROR_USAGE, "--resync needs a replication slot or a changelog");
    } else if (source->options.direct) {
        error_set(error, ERROR_USAGE, "option \"--direct\" does not apply to apply");
    }
    return !error->message;
}

bool apply_run(Source *source, const ApplyOptions *options, Observer *observer,
               ApplyOutcome *outcome, Error *error)
{
    if (!check_options(source, options, error))
        return false;
    Filter *filter = options->filter ? filter_parse(options->filter, NULL, error) : NULL;
    bool chooses_rows = filter_count_value_terms(filter) && !filter_picks_events(filter);
    Apply apply = {.observer = {pass_on_notice, commit_before_waiting, observer->cancel},
                   .caller = observer,
                   .source = source,
                   .options = options,
                   .filter = filter,
                   .row_filter = chooses_rows ? filter : NULL,
                   .outcome = outcome,
                   .state = {.source = apply_describe_source(source),
                             .filter = xstrdup(options->filter ? options->filter : ""),
                             .from_snapshot = source->options.snapshot}};
    if (!error->message && (!options->consume || move_source(&apply, 0, error)))
        apply.replica = replica_open(options->target, source, observer, error);
    bool applied = apply.replica && apply_resume(&apply, error);
    if (applied && options->typed_filter && source->ops->list_tables)
        name_check_report(options->typed_filter, NULL, source, observer);
    /* An earlier run may have ended between its commit and its advance. */
    apply.owes_advance = options->consume && apply.has_position;
    applied = applied && run_step(&apply, prepare, error) && commit(&apply, error) &&
              run_step(&apply, start_checking, error) && apply_streams(&apply, error);
    guard_free(apply.guard);
    audit_free(&apply.audit);
    replica_close(apply.replica);
    filter_free(filter);
    free(apply.state.source);
    free(apply.state.filter);
    return applied;
}
