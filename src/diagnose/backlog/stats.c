#include "diagnose/backlog/stats.h"

/* Each length is a multiple of the last, so that periods merge exactly. */
static int64_t longer_period(int64_t seconds)
{
    static const int64_t lengths[] = {1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 86400};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (lengths[i] > seconds)
            return lengths[i];
    return seconds * 2;
}

static void add_to_period(Census *census, Period added)
{
    added.start_s -= (added.start_s % census->period_s + census->period_s) % census->period_s;
    for (size_t i = 0; i < census->periods.count; i++)
        if (census->periods.items[i].start_s == added.start_s) {
            census->periods.items[i].changes += added.changes;
            return;
        }
    ARRAY_PUSH(census->periods, added);
}

static int64_t span_of_periods(const Census *census)
{
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (size_t i = 0; i < census->periods.count; i++) {
        low = MIN(low, census->periods.items[i].start_s);
        high = MAX(high, census->periods.items[i].start_s);
    }
    return census->periods.count ? high - low : 0;
}

static void count_at(Census *census, Timestamp time, uint64_t changes)
{
    if (!time || !changes)
        return;
    census->oldest = census->oldest ? MIN(census->oldest, time) : time;
    add_to_period(census, (Period){time / MICROSECONDS, changes});
    while (span_of_periods(census) / census->period_s >= CENSUS_PERIODS) {
        census->period_s = longer_period(census->period_s);
        size_t count = census->periods.count;
        census->periods.count = 0;
        for (size_t i = 0; i < count; i++)
            add_to_period(census, census->periods.items[i]);
    }
}

static void rank(Census *census, const Weighed *weighed)
{
    size_t at = CENSUS_LARGEST;
    for (; at > 0 && census->largest[at - 1].changes < weighed->changes; at--)
        if (at < CENSUS_LARGEST)
            census->largest[at] = census->largest[at - 1];
    if (at < CENSUS_LARGEST)
        census->largest[at] = *weighed;
}

/* A changelog's rows have times of their own, and its consumer can stand inside a batch. */
static void count_transaction(Census *census, Position confirmed)
{
    Walk *walk = &census->walk;
    Cursor *cursor = walk->cursor;
    bool by_row = census->info->engine == ENGINE_SQLITE;
    Weighed weighed = {.transaction = walk->transaction};
    while (walk_next_event(walk)) {
        const Event *event = &cursor->event;
        bool is_change = event_is_row_change(event->kind);
        if (by_row && is_change && confirmed && event->position <= confirmed)
            continue;
        size_t bytes = is_change ? cursor_frame(cursor)->raw.length : 0;
        if (event->kind == EVENT_TRUNCATE)
            for (size_t i = 0; i < cursor_event(cursor)->truncate.count; i++)
                tally_add(&census->tally, EVENT_TRUNCATE, event->truncate.tables[i], 0);
        else
            tally_add(&census->tally, event->kind, event->relation, bytes);
        if (by_row && is_change)
            count_at(census, cursor_event(cursor)->time, 1);
        weighed.changes += is_change;
        weighed.bytes += bytes;
    }
    if (!by_row)
        count_at(census, walk->transaction.time, weighed.changes);
    census->bytes += weighed.bytes;
    rank(census, &weighed);
    if (walk->transaction.events)
        census->last = walk->transaction.position;
    if (!census->has_first && walk->transaction.events) {
        census->has_first = true;
        census->first = walk->transaction;
    }
    if (walk->transaction.has_xid && walk->transaction.xid == census->landmark_xid) {
        census->landmark = walk->transaction.position;
        census->changes_to_landmark = census->tally.changes;
    }
}

SourceOptions options_for_pending(const SourceOptions *options)
{
    SourceOptions pending = *options;
    pending.follow = pending.snapshot = pending.with_consumed = pending.resumes = false;
    return pending;
}

/* Gives the consumer's position, or 0 where everything counts. */
static Position borrow(Stream *viewed, Observer *observer, Census *census)
{
    Store *store = stream_store(viewed);
    StreamStatus status = {0};
    stream_status(viewed, &status);
    StoreExtent extent = store_extent(store);
    Position confirmed =
        status.source.has_confirmed && !store_info(store)->is_archive ? status.source.confirmed : 0;
    uint64_t first = confirmed ? store_first_after(store, confirmed) : extent.first;
    census->partial = (first == extent.first && first > 0) ||
                      (status.state != STREAM_LIVE && status.state != STREAM_FINISHED);
    census->walk = walk_borrow(viewed, first, extent.whole_end, observer);
    source_status_copy(&census->status, &status.source);
    stream_status_clear(&status);
    return confirmed;
}

bool census_take(const SourceOptions *options, Stream *viewed, Observer *observer, Census *census,
                 Error *error)
{
    Walk *walk = &census->walk;
    Position confirmed = 0;
    if (viewed) {
        confirmed = borrow(viewed, observer, census);
    } else {
        SourceOptions pending = options_for_pending(options);
        Source *source = source_open(&pending, observer->cancel, error);
        if (!source)
            return false;
        *walk = walk_start(source, (StreamOptions){0}, observer);
    }
    census->info = store_info(walk->cursor->store);
    census->period_s = 1;
    while (walk_next_transaction(walk))
        if (census->info->is_archive || walk->transaction.grouping != GROUPING_SNAPSHOT)
            count_transaction(census, confirmed);
    tally_sort(&census->tally);
    if (!viewed) {
        source_status_copy(&census->status, &walk->status.source);
        stream_halt(walk->stream);
    }
    census->partial |= census->status.is_partial;
    if (walk->error.message)
        error_copy(error, &walk->error);
    return !walk->error.message;
}

void census_free(Census *census)
{
    Error ignored = {0};
    if (census->walk.stream)
        walk_finish(&census->walk, &ignored);
    error_clear(&ignored);
    source_status_clear(&census->status);
    tally_free(&census->tally);
    free(census->periods.items);
    *census = (Census){0};
}
