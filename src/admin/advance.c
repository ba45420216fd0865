#include "admin/advance.h"

#include "source/kinds.h"
#include "store/recording.h"
#include "store/store_filter.h"

#include <inttypes.h>
#include <unistd.h>

static bool refuse_two_phase(const StreamInfo *info, Error *error)
{
    error_set(error, ERROR_FAILED,
              "cannot safely advance replication slot \"%s\", because it is a two_phase slot",
              info->name);
    error_detail(error, "The preview cannot show prepared transactions, and the rows of one "
                        "prepared before the target would be lost.");
    error_hint(error, "If pg_prepared_xacts has been empty since before the target, pass --force.");
    return false;
}

bool advance_check(Source *source, bool force, ConsumerState *consumer, Error *error)
{
    const StreamInfo *info = &source->info;
    if (info->no_advance_reason) {
        error_set(error, ERROR_FAILED, "cannot advance this source");
        error_detail(error, "%s", info->no_advance_reason);
        return false;
    }
    replace_string(&consumer->holder, NULL);
    if (!source->ops->locate(source, consumer, error))
        return false;
    if (consumer->holder) {
        error_set(error, ERROR_FAILED,
                  "cannot advance replication slot \"%s\", because it is in use by %s", info->name,
                  consumer->holder);
        error_hint(error, "Stop that consumer first. Looking needs no such step.");
        return false;
    }
    return force || !consumer->two_phase || refuse_two_phase(info, error);
}

/* The viewer's store serves if it has every transaction from the slot's position to the target. */
static bool covers(Stream *viewed, const AdvancePlan *plan, const AdvanceRequest *request)
{
    if (!viewed || plan->consumer.two_phase || plan->source->info.engine != ENGINE_POSTGRES ||
        request->kind != TARGET_POSITION)
        return false;
    Store *store = stream_store(viewed);
    StoreExtent extent = store_extent(store);
    uint64_t first = store_first_after(store, plan->consumer.confirmed);
    Transaction transaction;
    /* After a crash a slot can be back before the point where the viewer started. */
    if (first == extent.first &&
        (extent.first > 0 || plan->consumer.confirmed < stream_start_position(viewed)))
        return false;
    for (uint64_t number = first;
         store_transaction(store, number, &transaction) && transaction.whole; number++) {
        if (transaction_holds(&transaction, EVENT_GAP) || transaction.grouping == GROUPING_SNAPSHOT)
            return false;
        if (transaction.position >= request->value)
            return true;
    }
    return false;
}

static bool start_walk(const SourceOptions *options, const AdvanceRequest *request, Stream *viewed,
                       Filter *filter, Observer *observer, AdvancePlan *plan, Error *error)
{
    if (covers(viewed, plan, request)) {
        plan->first = store_first_after(stream_store(viewed), plan->consumer.confirmed);
        plan->walk = walk_borrow(viewed, plan->first, UINT64_MAX, observer);
        return true;
    }
    Source *source = source_open(options, observer->cancel, error);
    if (!source)
        return false;
    plan->walk = walk_start(source,
                            (StreamOptions){.max_store = request->keeps_changes ? UINT64_MAX : 0,
                                            .index_rows = filter_needs_recall(filter),
                                            .interest.in_prepared = plan->consumer.two_phase,
                                            .interest.in_open = true},
                            observer);
    if (request->keeps_changes)
        plan->walk.kept_bytes = UINT64_MAX;
    return true;
}

static void count_events(AdvancePlan *plan, StoreFilter *store_filter, Position limit)
{
    Walk *walk = &plan->walk;
    Cursor *cursor = walk->cursor;
    while (walk_next_event(walk)) {
        const Event *event = &cursor->event;
        if (event->position > limit) {
            plan->cut = cursor->offset;
            break;
        }
        plan->target = event->position;
        if (event->kind == EVENT_TRUNCATE)
            for (size_t i = 0; i < cursor_event(cursor)->truncate.count; i++)
                tally_add(&plan->tally, EVENT_TRUNCATE, event->truncate.tables[i], 0);
        else
            tally_add(&plan->tally, event->kind, event->relation, 0);
        plan->hidden += store_filter->filter && event_is_row_change(event->kind) &&
                        !store_filter_passes(store_filter, cursor, &walk->transaction);
    }
    plan->may_split |= walk->transaction.grouping == GROUPING_BATCH && limit != UINT64_MAX;
    plan->last = walk->transaction;
    plan->end = walk->next;
}

static bool refuse_position(const AdvancePlan *plan, Position wanted, const Transaction *next,
                            Error *error)
{
    error_set(error, ERROR_FAILED, "position %s is not a transaction boundary",
              advance_label(plan, wanted).text);
    if (next)
        error_detail(error, "The nearest boundaries are %s before it and %s after it.",
                     advance_label(plan, plan->target).text,
                     advance_label(plan, next->position).text);
    else
        error_detail(error, "The nearest boundary is %s, where the last pending transaction ends.",
                     advance_label(plan, plan->target).text);
    if (next && next->commit_lsn == wanted)
        error_hint(error,
                   "That is the commit LSN of transaction %" PRIu64
                   ". To consume that transaction, pass its end LSN: --to %s.",
                   next->xid, advance_label(plan, next->position).text);
    else
        error_hint(error, next ? "Pass one of those, or name a transaction with --through-xid."
                               : "--all goes as far as can be read.");
    return false;
}

/* The rest of the stream has those that commit after the target, or have yet to. */
static bool find_prepared(AdvancePlan *plan, Error *error)
{
    Walk *walk = &plan->walk;
    while (walk_next_transaction(walk)) {
        const Transaction *transaction = &walk->transaction;
        if (transaction->prepared_at && transaction->prepared_at <= plan->target)
            ARRAY_PUSH(plan->prepared, (LostPrepared){transaction->xid, transaction->changes,
                                                      !transaction_is_undecided(transaction)});
    }
    if (walk->error.message)
        error_copy(error, &walk->error);
    return !walk->error.message;
}

static bool find_target(AdvancePlan *plan, const AdvanceRequest *request, StoreFilter *store_filter,
                        Error *error)
{
    Walk *walk = &plan->walk;
    walk->takes_undecided = true;
    while (walk_next_transaction(walk)) {
        const Transaction *transaction = &walk->transaction;
        if (transaction_is_undecided(transaction)) {
            walk->next--;
            break;
        }
        bool overshoots =
            request->kind == TARGET_POSITION && transaction->position > request->value;
        if (overshoots && transaction->grouping != GROUPING_BATCH)
            return refuse_position(plan, request->value, transaction, error);
        count_events(plan, store_filter,
                     request->kind == TARGET_POSITION && transaction->grouping == GROUPING_BATCH &&
                             transaction->position >= request->value
                         ? request->value
                         : UINT64_MAX);
        if (overshoots && plan->target != request->value)
            return FAIL(error, "changelog \"%s\" has no pending row %" PRIu64,
                        plan->source->info.name, request->value);
        if (request->kind == TARGET_POSITION
                ? plan->target == request->value
                : request->kind == TARGET_XID && transaction->has_xid &&
                      transaction->xid == request->value)
            return true;
    }
    if (walk->error.message) {
        error_copy(error, &walk->error);
        return false;
    }
    if (request->kind == TARGET_POSITION)
        return refuse_position(plan, request->value, NULL, error);
    if (request->kind == TARGET_XID) {
        error_set(error, ERROR_FAILED, "transaction %" PRIu64 " is not among the pending ones",
                  request->value);
        error_hint(error, "It may be consumed already, not committed yet, or outside the "
                          "publications read. \"cdcscope dump\" lists what is pending.");
        return false;
    }
    /* WAL that holds nothing for this slot goes too. */
    if (plan->source->info.engine == ENGINE_POSTGRES)
        plan->target = MAX(plan->target, walk->status.source.read_upto);
    return true;
}

bool advance_plan(const SourceOptions *viewed_options, const AdvanceRequest *request,
                  Stream *viewed, Observer *observer, AdvancePlan *plan, Error *error)
{
    SourceOptions options = *viewed_options;
    options.follow = options.snapshot = options.with_consumed = options.resumes = false;
    plan->cut = OFFSET_NONE;
    plan->source = source_open(&options, observer->cancel, error);
    plan->is_forced = request->force;
    if (!plan->source || !advance_check(plan->source, true, &plan->consumer, error))
        return false;
    if (plan->consumer.two_phase && !plan->consumer.shows_prepared && !request->force)
        return refuse_two_phase(&plan->source->info, error);
    if (options.deletes && plan->source->kind->is_server) {
        error_set(error, ERROR_USAGE, "option \"--delete\" applies only to a changelog");
        return false;
    }
    plan->target = plan->consumer.confirmed;
    if (request->kind == TARGET_POSITION && request->value == plan->target)
        return true;
    if (request->kind == TARGET_POSITION && request->value < plan->target) {
        error_set(error, ERROR_FAILED, "position %s has been consumed already",
                  advance_label(plan, request->value).text);
        error_detail(error, "The %s is at %s, and cannot go back.", advance_noun(plan),
                     advance_label(plan, plan->target).text);
        return false;
    }
    Filter *filter = request->filter ? filter_parse(request->filter, NULL, error) : NULL;
    bool found = start_walk(&options, request, viewed, filter, observer, plan, error);
    if (found) {
        StoreFilter store_filter = store_filter_create(plan->walk.cursor->store, filter);
        found = find_target(plan, request, &store_filter, error) &&
                (!plan->consumer.two_phase || find_prepared(plan, error));
        StreamStatus status = {0};
        stream_status(plan->walk.stream, &status);
        open_transactions_copy(&plan->open, &status.source.open);
        plan->may_lack_prepared = plan->consumer.two_phase && !status.source.has_prepared;
        stream_status_clear(&status);
        store_filter_free(&store_filter);
        /* Or our own copy would hold the WAL while the user thinks. */
        if (plan->walk.owns_stream)
            stream_halt(plan->walk.stream);
    }
    filter_free(filter);
    tally_sort(&plan->tally);
    return found;
}

bool advance_plan_check(const AdvancePlan *plan, Error *error)
{
    if (plan->is_forced || !(plan->prepared.count || plan->may_lack_prepared))
        return true;
    if (plan->may_lack_prepared)
        return refuse_two_phase(&plan->source->info, error);
    error_set(error, ERROR_FAILED,
              "cannot safely advance replication slot \"%s\" past prepared transaction %" PRIu64,
              plan->source->info.name, plan->prepared.items[0].xid);
    error_detail(error, "It is a two_phase slot, so its consumer would get that transaction's "
                        "commit without its rows.");
    error_hint(error, "Advance through its commit, or stop before it was prepared. --force goes on "
                      "all the same.");
    return false;
}

bool advance_plan_is_empty(const AdvancePlan *plan)
{
    return plan->target == plan->consumer.confirmed;
}

static bool save_transactions(AdvancePlan *plan, Recorder *recorder, Error *error)
{
    Walk walk = walk_borrow(plan->walk.stream, plan->first, plan->end, &(Observer){0});
    bool saved = true;
    while (saved && walk_next_transaction(&walk))
        while (saved && walk.offset < plan->cut && walk_next_event(&walk))
            saved = recorder_put(recorder, cursor_frame(walk.cursor), error);
    if (saved && plan->cut != OFFSET_NONE) {
        Buffer context = {0};
        Frame end = frame_of(&(Event){.kind = EVENT_COMMIT,
                                      .position = plan->target,
                                      .boundary.grouping = GROUPING_BATCH},
                             FORMAT_NONE, &context);
        saved = recorder_put(recorder, &end, error);
        buffer_free(&context);
    }
    return walk_finish(&walk, error) && saved;
}

bool advance_save(AdvancePlan *plan, const char *path, Error *error)
{
    const Source *read = plan->walk.stream ? stream_source(plan->walk.stream) : plan->source;
    Recorder *recorder = recorder_create(path, &read->info, read->relations, error);
    bool saved = recorder && (!plan->walk.stream || save_transactions(plan, recorder, error)) &&
                 recorder_sync(recorder, error);
    if (recorder && !saved)
        unlink(path);
    recorder_close(recorder);
    return saved;
}

/* An advance that fails or is cancelled may have taken place all the same. */
static bool settle_failure(AdvancePlan *plan, const Move *move, Error *error)
{
    Source *source = plan->source;
    Error later = {0};
    replace_string(&plan->consumer.holder, NULL);
    bool located = source->ops->locate(source, &plan->consumer, &later);
    error_clear(&later);
    /* The server is still at work if the slot is in use. */
    plan->may_have_moved = !located || plan->consumer.holder;
    if (plan->consumer.confirmed == plan->target && located && error->kind != ERROR_FAILED) {
        plan->may_have_moved = true;
        error_clear(error);
        return true;
    }
    if (error->kind == ERROR_CANCELLED)
        error_set(error, ERROR_FAILED, "the advance was cancelled");
    else if (error->kind == ERROR_FAILED)
        plan->may_have_moved = false;
    if (move->has_begun && located) {
        plan->may_have_moved = true;
        error_detail(error,
                     "The %s was advanced in part, and is at %s. That may be inside a transaction.",
                     advance_noun(plan), advance_label(plan, plan->consumer.confirmed).text);
        error_hint(error, "Repeat the command to go on.");
    } else if (plan->may_have_moved || move->has_begun) {
        plan->may_have_moved = true;
        error_detail(error, "It is not known whether the %s has moved.", advance_noun(plan));
        error_hint(error, "Look at its position before you repeat the command.");
    } else if (located && !error->detail) {
        error_detail(error, "The %s is %s at %s. Nothing was consumed by this command.",
                     advance_noun(plan), plan->consumer.confirmed == move->from ? "still" : "now",
                     advance_label(plan, plan->consumer.confirmed).text);
    }
    return false;
}

bool advance_execute(AdvancePlan *plan, Observer *observer, Error *error)
{
    Source *source = plan->source;
    Move move = {plan->consumer.confirmed, plan->target, true,
                 plan->tally.changes + plan->tally.undecodable, observer};
    source->cancel = observer->cancel;
    bool allowed =
        advance_plan_check(plan, error) && advance_check(source, true, &plan->consumer, error);
    if (wakeup_is_raised(observer->cancel))
        allowed = FAIL(error, "the advance was cancelled before it began");
    bool moved = allowed && source->ops->advance(source, &move, error);
    source->cancel = NULL;
    if (!moved)
        return allowed && settle_failure(plan, &move, error);
    plan->may_have_moved = true;
    return source->ops->locate(source, &plan->consumer, error);
}

void advance_plan_free(AdvancePlan *plan)
{
    Error ignored = {0};
    if (plan->walk.stream)
        walk_finish(&plan->walk, &ignored);
    error_clear(&ignored);
    source_close(plan->source);
    tally_free(&plan->tally);
    free(plan->prepared.items);
    open_transactions_free(&plan->open);
    free(plan->consumer.holder);
    *plan = (AdvancePlan){0};
}
