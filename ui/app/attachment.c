#include "ui/app/attachment.h"

enum {
    RATE_WINDOW_MS = 1000
};

Attachment *attachment_start(Source *source, uint64_t max_store, Interest interest)
{
    Stream *stream =
        stream_start(source, (StreamOptions){max_store, .index_rows = true, .interest = interest});
    Store *store = stream_store(stream);
    Attachment *attachment = xcalloc(1, sizeof *attachment);
    *attachment = (Attachment){stream,
                               source,
                               store,
                               store_info(store),
                               .keeps_start = true,
                               .boundary = cursor_open(store),
                               .counted_at = clock_ms()};
    return attachment;
}

/* A changelog's consumer can stop inside a batch. Gives the number of events that it has taken. */
static uint64_t find_boundary_in(Attachment *attachment, const Transaction *batch)
{
    Cursor *cursor = attachment->boundary;
    StoreOffset offset = cursor->offset > batch->first && cursor->offset < batch->end
                             ? cursor->offset
                             : batch->first;
    while (cursor_seek(cursor, offset) && offset < batch->last &&
           cursor->event.position <= attachment->status.source.confirmed)
        offset = cursor->next;
    if (cursor->offset != offset || cursor->ordinal <= 1)
        return 0;
    attachment->pending_from = offset;
    return MIN(cursor->ordinal - 1, batch->changes);
}

/* Any that never committed stand at the end. */
static void discount_undecided(Attachment *attachment)
{
    Transaction last;
    for (uint64_t number = attachment->extent.end; number > attachment->first_pending; number--) {
        if (!store_transaction(attachment->store, number - 1, &last) ||
            !transaction_is_undecided(&last))
            return;
        attachment->pending_transactions--;
        attachment->pending_changes -= MIN(last.changes, attachment->pending_changes);
    }
}

static void count_pending(Attachment *attachment)
{
    const StoreExtent *extent = &attachment->extent;
    attachment->has_more_pending |=
        attachment->has_position && attachment->first_pending < extent->first;
    attachment->first_pending =
        attachment->has_position
            ? store_first_after(attachment->store, attachment->status.source.confirmed)
            : extent->first;
    attachment->has_more_pending &= attachment->first_pending == extent->first;
    attachment->pending_from = extent->end_offset;
    attachment->pending_transactions = attachment->pending_changes = 0;
    attachment->pending_since = 0;
    Transaction first;
    if (attachment->first_pending >= extent->end ||
        !store_transaction(attachment->store, attachment->first_pending, &first))
        return;
    attachment->pending_from = first.first;
    attachment->pending_since = first.time;
    attachment->pending_transactions = extent->transactions - first.transactions_before;
    attachment->pending_changes = extent->changes - first.changes_before;
    if (attachment->status.undecided)
        discount_undecided(attachment);
    if (attachment->has_position && attachment->info->positions == POSITION_SEQUENCE)
        attachment->pending_changes -= find_boundary_in(attachment, &first);
}

static void measure_rate(Attachment *attachment)
{
    int64_t elapsed = clock_ms() - attachment->counted_at;
    bool is_live = attachment->status.state == STREAM_LIVE;
    if (elapsed < RATE_WINDOW_MS && is_live)
        return;
    /* After a quiet spell the window starts with the first change. */
    bool was_quiet = elapsed > 2 * (int64_t)RATE_WINDOW_MS;
    uint64_t arrived = position_distance(attachment->counted_changes, attachment->extent.changes);
    attachment->rate =
        is_live && !was_quiet ? (arrived * 1000 + (uint64_t)elapsed / 2) / (uint64_t)elapsed : 0;
    attachment->counted_at = clock_ms();
    if (!was_quiet || !is_live)
        attachment->counted_changes = attachment->extent.changes;
}

void attachment_refresh(Attachment *attachment, StoreOffset keep_from)
{
    bool was_loading = attachment_is_loading(attachment);
    wakeup_lower(stream_news(attachment->stream));
    stream_status(attachment->stream, &attachment->status);
    if (attachment->status.state == STREAM_LIVE)
        attachment->keeps_start = false;
    stream_retain(attachment->stream, attachment->keeps_start ? 0 : keep_from);
    cursor_sync(attachment->boundary);
    attachment->extent = attachment->boundary->extent;
    attachment->has_position =
        attachment->status.source.has_confirmed && !attachment->source->options.snapshot;
    count_pending(attachment);
    if (was_loading)
        attachment->loaded_changes = attachment->counted_changes = attachment->extent.changes;
    measure_rate(attachment);
}

bool attachment_is_loading(const Attachment *attachment)
{
    StreamState state = attachment->status.state;
    return state == STREAM_CONNECTING || state == STREAM_CATCHING_UP;
}

bool attachment_is_full(const Attachment *attachment)
{
    StreamState state = attachment->status.state;
    return state == STREAM_FULL || state == STREAM_DISK_FULL;
}

const char *attachment_consumer(const Attachment *attachment)
{
    return attachment->info->engine == ENGINE_POSTGRES ? "slot" : "consumer";
}

static const char *way_on(const Attachment *attachment)
{
    if (attachment->status.state == STREAM_RECONNECTING)
        return "Trying again; what was read stays.";
    if (!attachment_is_full(attachment))
        return "R tries again, and D asks the doctor.";
    if (attachment->extent.first == attachment->extent.whole_end)
        return "One transaction fills it.";
    return "In the stream, X drops the oldest transactions, and follows the newest.";
}

void attachment_describe_trouble(const Attachment *attachment, Report *report)
{
    if (!attachment->status.error.message)
        return;
    report_add_error(report, &attachment->status.error);
    report_add(report, TONE_NOTE, "%s", way_on(attachment));
}

void attachment_stop(Attachment *attachment)
{
    if (!attachment)
        return;
    cursor_close(attachment->boundary);
    stream_stop(attachment->stream);
    stream_status_clear(&attachment->status);
    free(attachment);
}
