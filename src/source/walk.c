#include "source/walk.h"

enum {
    RELEASE_STEP = 1 << 20
};

Walk walk_start(Source *source, StreamOptions options, Observer *observer)
{
    options.drains = true;
    Stream *stream = stream_start(source, options);
    Walk walk = walk_borrow(stream, 0, UINT64_MAX, observer);
    walk.owns_stream = true;
    walk.kept_bytes =
        options.index_rows ? (options.max_store ? options.max_store : DEFAULT_MAX_STORE) / 2 : 0;
    return walk;
}

Walk walk_borrow(Stream *stream, uint64_t first, uint64_t end, Observer *observer)
{
    return (Walk){.stream = stream,
                  .observer = observer,
                  .cursor = cursor_open(stream_store(stream)),
                  .next = first,
                  .end = end};
}

static void pass_on_notices(Walk *walk)
{
    for (char *notice; walk->owns_stream && (notice = stream_take_notice(walk->stream));
         free(notice))
        if (walk->observer->notice)
            walk->observer->notice(walk->observer, notice);
}

static void release(Walk *walk)
{
    Store *store = walk->cursor->store;
    StoreOffset done = walk->transaction.whole ? walk->transaction.end : walk->transaction.first;
    uint64_t read = walk->next - (walk->next && !walk->transaction.whole);
    uint64_t keep_from = 0;
    if (!walk->kept_bytes)
        keep_from = read;
    else if (done > walk->kept_bytes)
        keep_from = store_transaction_at(store, done - walk->kept_bytes);
    stream_release(walk->stream, read, keep_from);
    walk->released_at = done;
}

static bool is_cancelled(Walk *walk)
{
    if (wakeup_is_raised(walk->observer->cancel))
        error_cancelled(&walk->error);
    return walk->error.message;
}

static bool has_transaction(const Walk *walk)
{
    const StoreExtent *extent = &walk->cursor->extent;
    bool enters = walk->enters_open && !extent->may_be_prepared;
    return walk->next < (enters ? extent->end : extent->whole_end);
}

static bool has_event(const Walk *walk)
{
    return walk->offset < walk->cursor->extent.end_offset;
}

static bool wait_for(Walk *walk, bool (*arrived)(const Walk *))
{
    while (!arrived(walk) && walk->owns_stream && walk->end == UINT64_MAX && !is_cancelled(walk)) {
        wakeup_lower(stream_news(walk->stream));
        stream_status(walk->stream, &walk->status);
        cursor_sync(walk->cursor);
        pass_on_notices(walk);
        if (arrived(walk) || walk->status.state == STREAM_FINISHED)
            break;
        if (walk->status.state == STREAM_FAILED) {
            error_copy(&walk->error, &walk->status.error);
            break;
        }
        release(walk);
        if (walk->observer->waiting)
            walk->observer->waiting(walk->observer, walk->status.source.activity);
        int timeout_ms = walk->wake_at ? (int)MAX(walk->wake_at - clock_ms(), 0) : -1;
        wakeup_wait(stream_news(walk->stream), walk->observer->cancel, timeout_ms);
    }
    return arrived(walk);
}

static bool is_live(const Walk *walk)
{
    return walk->status.state == STREAM_LIVE;
}

bool walk_wait_until_live(Walk *walk)
{
    return wait_for(walk, is_live);
}

void walk_end(Walk *walk)
{
    walk->end = walk->next;
    wakeup_raise(stream_news(walk->stream));
}

bool walk_has_more(Walk *walk)
{
    cursor_sync(walk->cursor);
    return has_transaction(walk);
}

static bool load_transaction(Walk *walk, uint64_t number)
{
    return cursor_read_transaction(walk->cursor, number, &walk->transaction) ||
           FAIL(&walk->error, "could not read the stream back from its temporary file");
}

static bool load_next(Walk *walk)
{
    if (walk->owns_stream && walk->transaction.end - walk->released_at > RELEASE_STEP)
        release(walk);
    if (walk->next >= walk->end || is_cancelled(walk) || !wait_for(walk, has_transaction) ||
        !load_transaction(walk, walk->next++))
        return false;
    walk_rewind(walk);
    return true;
}

bool walk_next_transaction(Walk *walk)
{
    while (load_next(walk)) {
        if (walk->takes_undecided || !transaction_is_undecided(&walk->transaction))
            return true;
        walk->left_out++;
    }
    return false;
}

void walk_rewind(Walk *walk)
{
    walk->offset = walk->transaction.first;
}

bool walk_next_event(Walk *walk)
{
    Transaction *transaction = &walk->transaction;
    if (walk->offset >= transaction->end && (transaction->whole || !wait_for(walk, has_event) ||
                                             !load_transaction(walk, transaction->number)))
        return false;
    if (walk->offset >= walk->cursor->extent.end_offset)
        cursor_sync(walk->cursor);
    if (is_cancelled(walk) ||
        !(cursor_seek(walk->cursor, walk->offset) ||
          FAIL(&walk->error, "could not read the stream back from its temporary file")))
        return false;
    walk->offset = walk->cursor->next;
    return true;
}

bool walk_finish(Walk *walk, Error *error)
{
    bool complete = !walk->error.message;
    if (!complete)
        error_copy(error, &walk->error);
    pass_on_notices(walk);
    if (walk->left_out)
        observer_notice(walk->observer, "left out %s",
                        label_plural(walk->left_out, "uncommitted transaction").text);
    cursor_close(walk->cursor);
    if (walk->owns_stream)
        stream_stop(walk->stream);
    stream_status_clear(&walk->status);
    error_clear(&walk->error);
    return complete;
}
