#include "diagnose/backlog/stats.h"

#include "source/kinds.h"

/* Each length is a multiple of the last, so that periods merge exactly. */
static int64_t longer_period(int64_t seconds)
{
    static const int64_t lengths[] = {1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 86400};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (lengths[i] > seconds)
            return lengths[i];
    return seconds * 2;
}

static void add_to_period(BacklogStats *stats, Period added)
{
    added.start_s -= (added.start_s % stats->period_s + stats->period_s) % stats->period_s;
    for (size_t i = 0; i < stats->periods.count; i++)
        if (stats->periods.items[i].start_s == added.start_s) {
            stats->periods.items[i].changes += added.changes;
            return;
        }
    ARRAY_PUSH(stats->periods, added);
}

static int64_t span_of_periods(const BacklogStats *stats)
{
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (size_t i = 0; i < stats->periods.count; i++) {
        low = MIN(low, stats->periods.items[i].start_s);
        high = MAX(high, stats->periods.items[i].start_s);
    }
    return stats->periods.count ? high - low : 0;
}

static void count_at(BacklogStats *stats, Timestamp time, uint64_t changes)
{
    if (!time || !changes)
        return;
    stats->oldest = stats->oldest ? MIN(stats->oldest, time) : time;
    add_to_period(stats, (Period){time / MICROSECONDS, changes});
    while (span_of_periods(stats) / stats->period_s >= STATS_PERIODS) {
        stats->period_s = longer_period(stats->period_s);
        size_t count = stats->periods.count;
        stats->periods.count = 0;
        for (size_t i = 0; i < count; i++)
            add_to_period(stats, stats->periods.items[i]);
    }
}

static void rank(BacklogStats *stats, const TransactionSize *size)
{
    size_t at = STATS_LARGEST;
    for (; at > 0 && stats->largest[at - 1].changes < size->changes; at--)
        if (at < STATS_LARGEST)
            stats->largest[at] = stats->largest[at - 1];
    if (at < STATS_LARGEST)
        stats->largest[at] = *size;
}

/* A changelog's rows have times of their own, and its consumer can stand inside a batch. */
static void count_transaction(BacklogStats *stats, Position confirmed)
{
    Walk *walk = &stats->walk;
    Cursor *cursor = walk->cursor;
    bool by_row = stats->info->engine == ENGINE_SQLITE;
    TransactionSize size = {.transaction = walk->transaction};
    while (walk_next_event(walk)) {
        const Event *event = &cursor->event;
        bool is_change = event_is_row_change(event->kind);
        if (by_row && is_change && confirmed && event->position <= confirmed)
            continue;
        size_t bytes = is_change ? cursor_frame(cursor)->raw.length : 0;
        if (event->kind == EVENT_TRUNCATE)
            for (size_t i = 0; i < cursor_event(cursor)->truncate.count; i++)
                tally_add(&stats->tally, EVENT_TRUNCATE, event->truncate.tables[i], 0);
        else
            tally_add(&stats->tally, event->kind, event->relation, bytes);
        if (by_row && is_change)
            count_at(stats, cursor_event(cursor)->time, 1);
        size.changes += is_change;
        size.bytes += bytes;
    }
    if (!by_row)
        count_at(stats, walk->transaction.time, size.changes);
    stats->bytes += size.bytes;
    rank(stats, &size);
    if (walk->transaction.events)
        stats->last = walk->transaction.position;
    if (stats->has_first && !stats->second_time && walk->transaction.events)
        stats->second_time = walk->transaction.time;
    if (!stats->has_first && walk->transaction.events) {
        stats->has_first = true;
        stats->first = walk->transaction;
    }
    if (walk->transaction.has_xid && walk->transaction.xid == stats->landmark_xid) {
        stats->landmark = walk->transaction.position;
        stats->changes_to_landmark = stats->tally.changes;
    }
}

SourceOptions options_for_pending(const SourceOptions *options)
{
    SourceOptions pending = *options;
    pending.follow = pending.snapshot = pending.with_consumed = pending.resumes = false;
    return pending;
}

/* Gives the consumer's position, or 0 where everything counts. */
static Position borrow(Stream *viewed, Observer *observer, BacklogStats *stats)
{
    Store *store = stream_store(viewed);
    StreamStatus status = {0};
    stream_status(viewed, &status);
    StoreExtent extent = store_extent(store);
    Position confirmed =
        status.source.has_confirmed && !store_info(store)->is_archive ? status.source.confirmed : 0;
    uint64_t first = confirmed ? store_first_after(store, confirmed) : extent.first;
    stats->partial = (first == extent.first && first > 0) ||
                     (status.state != STREAM_LIVE && status.state != STREAM_FINISHED);
    stats->walk = walk_borrow(viewed, first, extent.whole_end, observer);
    source_status_copy(&stats->status, &status.source);
    stream_status_clear(&status);
    return confirmed;
}

bool backlog_stats_gather(const SourceOptions *options, Stream *viewed, Observer *observer,
                          BacklogStats *stats, Error *error)
{
    Walk *walk = &stats->walk;
    Position confirmed = 0;
    if (viewed) {
        confirmed = borrow(viewed, observer, stats);
    } else {
        SourceOptions pending = options_for_pending(options);
        Source *source = source_open(&pending, observer->cancel, error);
        if (!source)
            return false;
        *walk = walk_start(source, (StreamOptions){0}, observer);
    }
    stats->info = store_info(walk->cursor->store);
    stats->period_s = 1;
    int64_t deadline = clock_ms() + stats->time_limit_ms;
    while (walk_next_transaction(walk)) {
        if (stats->info->is_archive || walk->transaction.grouping != GROUPING_SNAPSHOT)
            count_transaction(stats, confirmed);
        if (stats->time_limit_ms && stats->has_first && clock_ms() > deadline) {
            stats->partial = true;
            break;
        }
    }
    tally_sort(&stats->tally);
    if (!viewed) {
        source_status_copy(&stats->status, &walk->status.source);
        stream_halt(walk->stream);
    }
    stats->partial |= stats->status.is_partial;
    if (walk->error.message)
        error_copy(error, &walk->error);
    return !walk->error.message;
}

void backlog_stats_free(BacklogStats *stats)
{
    Error ignored = {0};
    if (stats->walk.stream)
        walk_finish(&stats->walk, &ignored);
    error_clear(&ignored);
    source_status_clear(&stats->status);
    tally_free(&stats->tally);
    free(stats->periods.items);
    *stats = (BacklogStats){0};
}
