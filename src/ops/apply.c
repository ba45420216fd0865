#include "ops/apply.h"

#include "ops/advance.h"
#include "ops/replica.h"
#include "store/sieve.h"

enum {
    COMMIT_INTERVAL_MS = 250,
    /* WAL that holds nothing for us is worth a commit once there is this much. */
    IDLE_STEP = 1 << 20
};

typedef struct Apply {
    Observer observer; /* ours, which passes on to the caller's */
    Observer *caller;
    Source *source;
    const ApplyOptions *options;
    Replica *replica;
    ReplicaState state; /* with what is not committed yet */
    bool has_position;
    bool uncommitted;
    int64_t commit_due;
    ApplyOutcome counted;
    ApplyOutcome *outcome;
    Walk walk;
    Sieve sieve;
} Apply;

static Label label_of(const Apply *apply, Position position)
{
    return position_label(apply->source->info.positions, position);
}

static bool can_resume(const Source *source)
{
    return source->info.identity && !source->info.is_archive;
}

static char *describe_source(const Source *source)
{
    const StreamInfo *info = &source->info;
    if (!can_resume(source))
        return xstrdup(info->is_archive ? "a recording or a capture" : "a temporary slot");
    char *names = string_list_join(&info->publications, ", ");
    char *text = xformat("%s%s%s", info->identity, *names ? ", through " : "", names);
    free(names);
    return text;
}

static bool check_origin(const Apply *apply, Error *error)
{
    const ReplicaState *stored = replica_state(apply->replica);
    const char *target = apply->options->target;
    if (strcmp(stored->source, apply->state.source) != 0) {
        error_set(error, ERROR_FAILED, "replica \"%s\" follows another source", target);
        error_detail(error, "It follows %s. This is %s.", stored->source, apply->state.source);
    } else if (!can_resume(apply->source)) {
        error_set(error, ERROR_FAILED, "replica \"%s\" was filled from %s, which cannot be resumed",
                  target, stored->source);
    } else if (strcmp(stored->filter, apply->state.filter) != 0) {
        error_set(error, ERROR_FAILED, "replica \"%s\" was filled with another filter", target);
        error_detail(error, "Its filter is \"%s\".", stored->filter);
    } else if (apply->state.from_snapshot && !stored->from_snapshot) {
        error_set(error, ERROR_FAILED, "replica \"%s\" was started without a snapshot", target);
    } else {
        return true;
    }
    error_hint(error, "Give --target the name of a new file.");
    return false;
}

static bool check_position(const Apply *apply, Error *error)
{
    Source *source = apply->source;
    Position position = apply->state.position;
    Bookmark bookmark = {0};
    if (!source->ops->locate(source, &bookmark, error))
        return false;
    free(bookmark.holder);
    bool ahead = bookmark.confirmed > position;
    if (!ahead && bookmark.end >= position)
        return true;
    error_set(error, ERROR_FAILED,
              ahead ? "the source has moved past replica \"%s\""
                    : "the source has gone back behind replica \"%s\"",
              apply->options->target);
    error_detail(error,
                 ahead ? "The replica is at %s, and the source has been consumed through %s."
                       : "The replica is at %s, and the source ends at %s.",
                 label_of(apply, position).text,
                 label_of(apply, ahead ? bookmark.confirmed : bookmark.end).text);
    error_hint(error, "Start a new replica with --snapshot.");
    return false;
}

static bool resume(Apply *apply, Error *error)
{
    const ReplicaState *stored = replica_state(apply->replica);
    if (!stored->source)
        return true;
    if (!check_origin(apply, error))
        return false;
    apply->has_position = true;
    apply->state.position = stored->position;
    apply->state.from_snapshot = stored->from_snapshot;
    apply->outcome->position = label_of(apply, stored->position);
    return check_position(apply, error);
}

/* Moves the source up to `position`; with 0, only checks that it could be moved. */
static bool consume(Source *source, Position position, Error *error)
{
    Bookmark bookmark = {0};
    bool consumed =
        advance_check(source, source->options.force, &bookmark, error) &&
        (bookmark.confirmed >= position ||
         source->ops->advance(source, &(Move){.from = bookmark.confirmed, .to = position}, error));
    free(bookmark.holder);
    return consumed;
}

static bool commit(Apply *apply, Error *error)
{
    if (!apply->uncommitted)
        return true;
    apply->uncommitted = false;
    if (!replica_commit(apply->replica, &apply->state, error))
        return false;
    *apply->outcome = apply->counted;
    apply->outcome->position = label_of(apply, apply->state.position);
    apply->commit_due = clock_ms() + COMMIT_INTERVAL_MS;
    return !apply->options->consume || consume(apply->source, apply->state.position, error);
}

static void reach(Apply *apply, Position position)
{
    apply->state.position = position;
    apply->has_position = apply->uncommitted = true;
}

/* Call only when every transaction of the walk has been applied. */
static void pass_idle_stretch(Apply *apply, uint64_t least)
{
    const SourceStatus *status = &apply->walk.status.source;
    if (status->caught_up && can_resume(apply->source) &&
        (!apply->has_position ||
         position_distance(apply->state.position, status->read_upto) >= least))
        reach(apply, status->read_upto);
}

static void pass_on_notice(Observer *observer, const char *text)
{
    Observer *caller = CONTAINER_OF(observer, Apply, observer)->caller;
    if (caller->notice)
        caller->notice(caller, text);
}

static void commit_before_waiting(Observer *observer, const char *activity)
{
    Apply *apply = CONTAINER_OF(observer, Apply, observer);
    pass_idle_stretch(apply, IDLE_STEP);
    if (!commit(apply, &apply->walk.error))
        wakeup_raise(stream_news(apply->walk.stream));
    if (apply->caller->waiting)
        apply->caller->waiting(apply->caller, activity);
}

static bool refuse_hole(const Event *event, Error *error)
{
    error_set(error, ERROR_FAILED, "cannot apply %s: %.*s",
              event->kind == EVENT_GAP       ? "past a gap in the stream"
              : event->kind == EVENT_CONTROL ? "a two-phase record"
                                             : "an undecodable record",
              SLICE_ARGS(event->text));
    error_hint(error, "Start a new replica with --snapshot.");
    return false;
}

static bool apply_events(Apply *apply, uint64_t *changes, Error *error)
{
    Walk *walk = &apply->walk;
    if (walk->transaction.unfinished)
        return FAIL(error, "cannot apply a transaction whose commit is missing");
    while (walk_next_event(walk)) {
        EventKind kind = walk->cursor->event.kind;
        if (kind == EVENT_GAP || kind == EVENT_UNDECODABLE || kind == EVENT_CONTROL)
            return refuse_hole(cursor_event(walk->cursor), error);
        if ((!event_is_row_change(kind) && kind != EVENT_TRUNCATE) ||
            (apply->sieve.filter && !sieve_passes(&apply->sieve, walk->cursor, &walk->transaction)))
            continue;
        if (!replica_apply(apply->replica, cursor_event(walk->cursor), error))
            return false;
        ++*changes;
    }
    if (walk->error.message)
        error_copy(error, &walk->error);
    return !walk->error.message;
}

/* Commits the transactions before the one that failed, if they are still there to commit. */
static void salvage(Apply *apply, Error *error)
{
    Error later = {0};
    if (replica_end(apply->replica, false, &later))
        commit(apply, &later);
    error_clear(&later);
    if (!error->detail)
        error_detail(error, "Nothing of the transaction that ends at %s was applied.",
                     label_of(apply, apply->walk.transaction.position).text);
}

static bool apply_transaction(Apply *apply, Error *error)
{
    uint64_t changes = 0;
    if (!replica_begin(apply->replica, error))
        return false;
    if (!apply_events(apply, &changes, error)) {
        salvage(apply, error);
        return false;
    }
    apply->counted.transactions += changes > 0;
    apply->counted.changes += changes;
    reach(apply, MAX(apply->state.position, apply->walk.transaction.position));
    return replica_end(apply->replica, true, error) &&
           (clock_ms() < apply->commit_due || commit(apply, error));
}

static bool apply_stream(Apply *apply, Filter *filter, Error *error)
{
    SourceOptions options = apply->source->options;
    options.resumes = apply->has_position;
    options.resume_after = apply->state.position;
    Source *reader = source_open(&options, apply->observer.cancel, error);
    if (!reader)
        return false;
    StreamOptions stream = apply->options->stream;
    stream.index_rows = filter_needs_recall(filter);
    apply->walk = walk_start(reader, stream, &apply->observer);
    apply->sieve = sieve_create(apply->walk.cursor->store, filter);
    bool applied = true;
    while (applied && walk_next_transaction(&apply->walk))
        applied = apply_transaction(apply, error);
    if (applied && !apply->walk.error.message)
        pass_idle_stretch(apply, 1);
    applied = applied && commit(apply, error);
    sieve_free(&apply->sieve);
    /* The replica's tables borrow the reader's relations, but are not looked at again. */
    return walk_finish(&apply->walk, error) && applied;
}

bool apply_run(Source *source, const ApplyOptions *options, Observer *observer,
               ApplyOutcome *outcome, Error *error)
{
    if (options->consume && options->filter) {
        error_set(error, ERROR_USAGE, "cannot use --consume together with a filter");
        error_detail(error, "What the filter leaves out would be consumed and never applied.");
        return false;
    }
    Filter *filter = options->filter ? filter_parse(options->filter, NULL, error) : NULL;
    Apply apply = {.observer = {pass_on_notice, commit_before_waiting, observer->cancel},
                   .caller = observer,
                   .source = source,
                   .options = options,
                   .outcome = outcome,
                   .state = {.source = describe_source(source),
                             .filter = xstrdup(options->filter ? options->filter : ""),
                             .from_snapshot = source->options.snapshot}};
    if ((filter || !options->filter) && (!options->consume || consume(source, 0, error)))
        apply.replica = replica_open(options->target, source, observer, error);
    /* An earlier run may have ended between its commit and its advance. */
    bool applied = apply.replica && resume(&apply, error) &&
                   (!options->consume || consume(source, apply.state.position, error)) &&
                   apply_stream(&apply, filter, error);
    replica_close(apply.replica);
    filter_free(filter);
    free(apply.state.source);
    free(apply.state.filter);
    return applied;
}
