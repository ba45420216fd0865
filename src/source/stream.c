#include "source/stream.h"

#include "base/thread.h"
#include "store/assembler.h"

#include <pthread.h>

enum {
    FIRST_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 5000,
    MAX_NOTICES = 100
};

/* At the store's limit the reader asks its owner for room. */
typedef enum Room {
    ROOM_ENOUGH,
    ROOM_WANTED,
    ROOM_REFUSED
} Room;

struct Stream {
    Feed feed;
    Source *source;
    Store *store;
    Assembler *assembler;
    AssemblerOwner owner;
    StreamOptions options;
    Thread *reader;
    Wakeup news;
    Wakeup poke;
    Wakeup retry;
    Wakeup interrupt; /* the reader is to let go of its source: for good, or for a Ctrl-Z */
    atomic_bool is_halted;
    _Atomic Room room;
    StoreExtent announced;
    bool has_pending_news;
    _Atomic uint64_t released;
    _Atomic Position start_position;

    pthread_mutex_t lock;
    StreamStatus status;
    StringList notices;
};

static bool same_text(const char *a, const char *b)
{
    return slice_equal(slice_of(a), slice_of(b));
}

static bool same_status(const SourceStatus *a, const SourceStatus *b)
{
    return a->consumer == b->consumer && a->caught_up == b->caught_up &&
           a->has_confirmed == b->has_confirmed && a->confirmed == b->confirmed &&
           a->read_upto == b->read_upto && a->end == b->end && a->retained == b->retained &&
           a->held == b->held && a->open_version == b->open_version &&
           a->has_prepared == b->has_prepared && same_text(a->activity, b->activity) &&
           same_text(a->warning, b->warning);
}

/* The store is published first, so that a status never speaks of more than can be read. */
static bool announce(Stream *stream, StreamState state, const Error *cause, Error *disk_error)
{
    Error ignored = {0};
    Error *error = disk_error ? disk_error : &ignored;
    bool written = store_publish(stream->store, error) && assembler_flush(stream->assembler, error);
    error_clear(&ignored);
    StoreExtent extent = store_extent(stream->store);
    bool changed = extent.end_offset != stream->announced.end_offset || stream->has_pending_news ||
                   extent.generation != stream->announced.generation;
    stream->announced = extent;
    stream->has_pending_news = false;

    pthread_mutex_lock(&stream->lock);
    uint64_t undecided = assembler_count_undecided(stream->assembler);
    changed |= undecided != stream->status.undecided;
    stream->status.undecided = undecided;
    if (state != stream->status.state || cause ||
        !same_status(&stream->status.source, &stream->source->status)) {
        stream->status.state = state;
        source_status_copy(&stream->status.source, &stream->source->status);
        error_copy(&stream->status.error, cause ? cause : &(Error){0});
        changed = true;
    }
    pthread_mutex_unlock(&stream->lock);
    if (changed)
        wakeup_raise(&stream->news);
    return written;
}

static void feed_put(Sink *sink, const Frame *frame, const Event *event)
{
    Stream *stream = CONTAINER_OF(sink, Stream, feed.sink);
    stream->has_pending_news = stream->options.interest.in_open;
    assembler_put(stream->assembler, frame, event);
}

static void feed_retract(Feed *feed)
{
    assembler_retract(CONTAINER_OF(feed, Stream, feed)->assembler);
}

static bool feed_is_exact(Feed *feed, Xid xid)
{
    return assembler_is_exact(CONTAINER_OF(feed, Stream, feed)->assembler, xid);
}

static void feed_forget(Feed *feed, Xid xid)
{
    pending_forget(stream_pending(CONTAINER_OF(feed, Stream, feed)), xid);
}

static void feed_expect(Feed *feed, SchemaStep step)
{
    store_expect(CONTAINER_OF(feed, Stream, feed)->store, step);
}

static void feed_define(Feed *feed, const Relation *table)
{
    store_define(CONTAINER_OF(feed, Stream, feed)->store, table);
}

static void feed_watches_catalog(Feed *feed, Position from)
{
    store_watch_catalog(CONTAINER_OF(feed, Stream, feed)->store, from);
}

static void feed_reach(Feed *feed, Position position, bool has_all)
{
    store_reach(CONTAINER_OF(feed, Stream, feed)->store, position, has_all);
}

static void feed_publish(Feed *feed)
{
    Stream *stream = CONTAINER_OF(feed, Stream, feed);
    bool is_reading =
        stream->status.state == STREAM_CATCHING_UP || stream->status.state == STREAM_LIVE;
    announce(stream, is_reading ? stream->status.state : STREAM_CONNECTING, NULL, NULL);
}

static void feed_notice(Feed *feed, char *text)
{
    Stream *stream = CONTAINER_OF(feed, Stream, feed);
    pthread_mutex_lock(&stream->lock);
    if (stream->notices.count < MAX_NOTICES)
        string_list_add(&stream->notices, text);
    else
        free(text);
    pthread_mutex_unlock(&stream->lock);
    wakeup_raise(&stream->news);
}

static bool pace_assembler(AssemblerOwner *owner)
{
    Stream *stream = CONTAINER_OF(owner, Stream, owner);
    Error ignored = {0};
    store_publish(stream->store, &ignored);
    error_clear(&ignored);
    wakeup_raise(&stream->news);
    return !stream->is_halted;
}

static void pass_on_notice(AssemblerOwner *owner, char *text)
{
    feed_notice(&CONTAINER_OF(owner, Stream, owner)->feed, text);
}

static uint64_t size_of(const StoreExtent *extent)
{
    return extent->end_offset - extent->start_offset +
           (extent->end - extent->first) * sizeof(Transaction);
}

static bool is_full(Stream *stream)
{
    StoreExtent extent = store_extent(stream->store);
    /* A reader that waits for the open transaction can release nothing. */
    bool is_awaited = stream->options.drains && stream->released >= extent.whole_end;
    return size_of(&extent) > stream->options.max_store && !is_awaited;
}

static void wait_for_retry(Stream *stream, Wakeup *cancel, int timeout_ms)
{
    wakeup_wait(cancel, &stream->retry, timeout_ms);
    wakeup_lower(&stream->retry);
}

static void wait_while_room_is(Stream *stream, Room room, Wakeup *cancel)
{
    while (stream->room == room && !wakeup_is_raised(cancel))
        wait_for_retry(stream, cancel, -1);
}

/* The owner answers within a frame, so the source stays attached meanwhile. */
static bool find_room(Stream *stream, Wakeup *cancel, Error *error)
{
    while (is_full(stream) && !wakeup_is_raised(cancel)) {
        if (!stream->options.drains) {
            stream->room = ROOM_WANTED;
            wakeup_raise(&stream->news);
            wait_while_room_is(stream, ROOM_WANTED, cancel);
        }
        if (stream->options.drains || stream->room == ROOM_REFUSED) {
            error_set(error, ERROR_FAILED, "paused, because the store reached its limit of %s",
                      label_size(stream->options.max_store).text);
            error_hint(error, "A larger --max-store holds more.");
            return false;
        }
    }
    return true;
}

/* A server always has some, so they are part of its stream only on request. */
static void settle_undecided(Stream *stream)
{
    const Source *source = stream->source;
    Interest interest = stream->options.interest;
    if (!source->kind->is_server) {
        assembler_report_undecided(stream->assembler);
        assembler_finish(stream->assembler, NULL);
    } else if (stream->options.drains && (interest.in_open || interest.in_prepared)) {
        assembler_finish(stream->assembler, &source->status.open);
    }
}

static StreamState read_on(Stream *stream, Wakeup *cancel, bool *made_progress, Error *error)
{
    Source *source = stream->source;
    for (bool was_broken = !*made_progress; !wakeup_is_raised(cancel);) {
        ReadResult result = source->ops->read(source, error);
        if (result == READ_FAILED)
            return STREAM_FAILED;
        if (source->status.caught_up)
            pending_sweep(stream_pending(stream));
        if (result == READ_END)
            settle_undecided(stream);
        StreamState state = source->status.caught_up ? STREAM_LIVE : STREAM_CATCHING_UP;
        bool is_written = announce(stream, state, NULL, error);
        if (result == READ_END)
            return STREAM_FINISHED;
        if (!is_written)
            return stream->options.drains ? STREAM_FAILED : STREAM_DISK_FULL;
        if (!find_room(stream, cancel, error))
            return STREAM_FULL;
        if (was_broken && source->status.caught_up)
            source_notice(source, "reconnected");
        *made_progress |= source->status.caught_up;
        was_broken = !*made_progress;
    }
    error_cancelled(error);
    return STREAM_FAILED;
}

static void wait_until_drained(Stream *stream, Wakeup *cancel)
{
    while (!wakeup_is_raised(cancel) && stream->released < store_extent(stream->store).whole_end)
        wait_for_retry(stream, cancel, FIRST_PAUSE_MS);
}

/* False once the stream has been halted. */
static bool may_go_on(Stream *stream)
{
    suspension_sit_out(stream->source->options.suspension);
    wakeup_lower(&stream->interrupt);
    return !stream->is_halted;
}

static void run_reader(void *argument, Wakeup *unused)
{
    Stream *stream = argument;
    Source *source = stream->source;
    Wakeup *cancel = source->cancel = &stream->interrupt;
    bool ever_attached = false;
    bool healthy = true;
    for (int pause_ms = FIRST_PAUSE_MS; may_go_on(stream);) {
        Error error = {0};
        bool attached = source->ops->attach(source, &error);
        if (!ever_attached)
            stream->start_position = source->status.read_upto;
        StreamState state = attached ? read_on(stream, cancel, &healthy, &error) : STREAM_FAILED;
        source->ops->detach(source);
        suspension_release(source->options.suspension, cancel);
        ever_attached |= attached;
        if (error.kind == ERROR_CANCELLED && !stream->is_halted) {
            error_clear(&error);
            continue;
        }
        if (error.kind == ERROR_CANCELLED) {
            error_clear(&error);
            state = STREAM_FINISHED;
        }
        if (state == STREAM_FAILED && error.kind == ERROR_TRANSIENT && ever_attached &&
            source->options.follow && !stream->feed.is_finishing) {
            state = STREAM_RECONNECTING;
            pause_ms = healthy ? FIRST_PAUSE_MS : MIN(pause_ms * 2, LONGEST_PAUSE_MS);
            if (healthy)
                source_notice(source, "%s; reconnecting", error.message);
            healthy = false;
        }
        wakeup_lower(&stream->retry);
        announce(stream, state, error.message ? &error : NULL, NULL);
        error_clear(&error);
        if (state == STREAM_FINISHED)
            break;
        if (state == STREAM_FULL && stream->options.drains)
            wait_until_drained(stream, cancel);
        else if (state == STREAM_FULL)
            wait_while_room_is(stream, ROOM_REFUSED, cancel);
        else
            wait_for_retry(stream, cancel, state == STREAM_RECONNECTING ? pause_ms : -1);
    }
    source->cancel = NULL;
}

Stream *stream_start(Source *source, StreamOptions options)
{
    enum {
        SMALLEST_SEGMENT = 64 << 10,
        LARGEST_SEGMENT = 64 << 20
    };
    Stream *stream = xcalloc(1, sizeof *stream);
    options.max_store = options.max_store ? options.max_store : DEFAULT_MAX_STORE;
    uint64_t segment_size =
        options.drains ? LARGEST_SEGMENT
                       : MIN(MAX(options.max_store / 16, SMALLEST_SEGMENT), LARGEST_SEGMENT);
    stream->feed =
        (Feed){{feed_put},    feed_retract,      feed_publish,    feed_notice, &stream->poke,
               feed_is_exact, feed_forget,       feed_expect,     feed_define, feed_watches_catalog,
               feed_reach,    options.max_store, options.interest};
    stream->source = source;
    stream->options = options;
    stream->store =
        store_create(&source->info, source->relations,
                     (StoreOptions){segment_size, options.index_rows,
                                    !source->kind->has_schema_events, options.interest.in_schema});
    stream->owner = (AssemblerOwner){pace_assembler, pass_on_notice,
                                     !options.drains && source->kind->is_server};
    stream->assembler = assembler_create(stream->store, &stream->owner);
    source->feed = &stream->feed;
    wakeup_init(&stream->news);
    wakeup_init(&stream->poke);
    wakeup_init(&stream->retry);
    wakeup_init(&stream->interrupt);
    pthread_mutex_init(&stream->lock, NULL);
    stream->reader = thread_start(run_reader, stream, NULL);
    return stream;
}

void stream_stop(Stream *stream)
{
    if (!stream)
        return;
    stream_halt(stream);
    assembler_free(stream->assembler);
    store_free(stream->store);
    source_close(stream->source);
    wakeup_destroy(&stream->news);
    wakeup_destroy(&stream->poke);
    wakeup_destroy(&stream->retry);
    wakeup_destroy(&stream->interrupt);
    pthread_mutex_destroy(&stream->lock);
    stream_status_clear(&stream->status);
    string_list_free(&stream->notices);
    free(stream);
}

void stream_finish(Stream *stream)
{
    stream->feed.is_finishing = true;
    wakeup_raise(&stream->poke);
    stream_retry(stream);
}

Source *stream_halt(Stream *stream)
{
    stream->is_halted = true;
    wakeup_raise(&stream->interrupt);
    thread_finish(stream->reader);
    stream->reader = NULL;
    return stream->source;
}

Position stream_start_position(Stream *stream)
{
    return stream->start_position;
}

Store *stream_store(const Stream *stream)
{
    return stream->store;
}

PendingArea *stream_pending(const Stream *stream)
{
    return assembler_pending(stream->assembler);
}

const Source *stream_source(const Stream *stream)
{
    return stream->source;
}

Wakeup *stream_news(Stream *stream)
{
    return &stream->news;
}

void stream_status(Stream *stream, StreamStatus *status)
{
    pthread_mutex_lock(&stream->lock);
    status->state = stream->status.state;
    status->undecided = stream->status.undecided;
    source_status_copy(&status->source, &stream->status.source);
    error_copy(&status->error, &stream->status.error);
    pthread_mutex_unlock(&stream->lock);
}

void stream_status_clear(StreamStatus *status)
{
    source_status_clear(&status->source);
    error_clear(&status->error);
}

char *stream_take_notice(Stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    char *notice = stream->notices.count ? stream->notices.items[0] : NULL;
    if (notice)
        memmove(stream->notices.items, stream->notices.items + 1,
                --stream->notices.count * sizeof notice);
    pthread_mutex_unlock(&stream->lock);
    return notice;
}

void stream_release(Stream *stream, uint64_t number, uint64_t keep_from)
{
    store_drop_before(stream->store, keep_from);
    stream->released = number;
}

/* An eighth of the limit is freed, so that this is needed only now and then. */
static uint64_t first_to_keep(Stream *stream, const StoreExtent *extent)
{
    double size = (double)MAX(size_of(extent), 1);
    double wanted = MIN(size, (double)stream->options.max_store) * 7 / 8;
    double span = (double)(extent->end_offset - extent->start_offset);
    StoreOffset cut = extent->start_offset + (StoreOffset)(span * (1 - wanted / size));
    uint64_t holder = store_transaction_at(stream->store, cut);
    return MIN(MAX(holder, extent->first + 1), extent->whole_end);
}

bool stream_drop_oldest(Stream *stream, StoreOffset keep_from)
{
    StoreExtent extent = store_extent(stream->store);
    uint64_t number = first_to_keep(stream, &extent);
    Transaction last;
    if (number == extent.first || !store_transaction(stream->store, number - 1, &last))
        return false;
    if (last.end > keep_from)
        return false;
    store_drop_before(stream->store, number);
    stream->room = ROOM_ENOUGH;
    stream_retry(stream);
    return true;
}

void stream_retain(Stream *stream, StoreOffset keep_from)
{
    if (stream->room == ROOM_ENOUGH || stream_drop_oldest(stream, keep_from))
        return;
    Room wanted = ROOM_WANTED;
    if (atomic_compare_exchange_strong(&stream->room, &wanted, ROOM_REFUSED))
        stream_retry(stream);
}

void stream_retry(Stream *stream)
{
    wakeup_raise(&stream->retry);
}

void stream_note_advance(Stream *stream, Position confirmed)
{
    pthread_mutex_lock(&stream->lock);
    stream->status.source.confirmed = confirmed;
    pthread_mutex_unlock(&stream->lock);
    wakeup_raise(&stream->poke);
    wakeup_raise(&stream->news);
}
