#include "diagnose/verify/lag.h"

#include "base/thread.h"
#include "diagnose/verify/postgres/postgres.h"
#include "pg/wal_end.h"
#include "source/kinds.h"
#include "source/walk.h"

enum {
    POLL_MS = 100,
    /* For a stream that is trying to reconnect. */
    PATIENCE_MS = 30000
};

struct Lag {
    LagSetup setup;
    Source *changelog;   /* a second one, to ask where it ends; NULL for a slot */
    Position skips_upto; /* the target had these before we began */
    Stream *stream;
    Thread *thread;
    Wakeup news;

    /* The thread's. */
    Walk walk;
    Observer observer;
    Error error;

    _Atomic Position recorded; /* every change through here can be asked about */
    _Atomic uint64_t transactions;
};

static void pass_on_notice(Observer *observer, const char *text)
{
    observer_notice(CONTAINER_OF(observer, Lag, observer)->setup.observer, "%s", text);
}

static bool publish(Lag *lag, Position position)
{
    if (!changes_flush(lag->setup.changes, &lag->error))
        return false;
    lag->recorded = MAX(lag->recorded, position);
    wakeup_raise(&lag->news);
    return true;
}

/* The walk has had every transaction that the status knows of. */
static void before_waiting(Observer *observer, const char *activity)
{
    Lag *lag = CONTAINER_OF(observer, Lag, observer);
    if (!publish(lag, lag->walk.status.source.read_upto))
        walk_end(&lag->walk);
}

static bool record_event(Lag *lag)
{
    const Transaction *transaction = &lag->walk.transaction;
    const Event *event = cursor_event(lag->walk.cursor);
    /* A changelog's consumer may stop inside a batch. */
    Position position = lag->changelog ? event->position : transaction->position;
    if (position <= lag->skips_upto)
        return true;
    if (event->kind != EVENT_GAP && event->kind != EVENT_UNDECODABLE)
        return changes_add(lag->setup.changes, event, position, &lag->error);
    error_set(&lag->error, ERROR_FAILED,
              "cannot tell lag from damage, because a part of the stream could not be read");
    error_detail(&lag->error, "The cause: %.*s.", SLICE_ARGS(event->text));
    return false;
}

static void record(void *argument, Wakeup *cancel)
{
    enum {
        PUBLISH_EVERY = 1000
    };
    Lag *lag = argument;
    lag->observer.cancel = cancel;
    bool sound = true;
    while (sound && walk_next_transaction(&lag->walk)) {
        while (sound && walk_next_event(&lag->walk))
            sound = record_event(lag);
        if (sound && ++lag->transactions % PUBLISH_EVERY == 0 && !wakeup_is_raised(cancel))
            sound = publish(lag, lag->walk.transaction.position);
    }
    if (lag->walk.error.message)
        error_copy(&lag->error, &lag->walk.error);
}

/* Waits a moment. Fails once the stream has ended, or has been out of reach for long. */
static bool await_news(Lag *lag, int64_t since, StreamStatus *status, Error *error)
{
    Observer *observer = lag->setup.observer;
    wakeup_wait(&lag->news, observer->cancel, POLL_MS);
    wakeup_lower(&lag->news);
    if (wakeup_is_raised(observer->cancel))
        return error_cancelled(error);
    if (thread_is_done(lag->thread)) {
        error_copy(error, &lag->error);
        return error->message ? false : FAIL(error, "the stream ended");
    }
    stream_status(lag->stream, status);
    if (status->state == STREAM_RECONNECTING && clock_ms() - since > PATIENCE_MS) {
        error_copy(error, &status->error);
        return false;
    }
    char *activity = xformat("reading what is on its way: %s so far",
                             label_plural(lag->transactions, "transaction").text);
    if (observer->waiting)
        observer->waiting(observer, activity);
    free(activity);
    return true;
}

/* A slot's copy is taken in the background, and a changelog is first looked at there. */
static bool await_start(Lag *lag, Error *error)
{
    StreamStatus status = {0};
    bool sound = true;
    for (int64_t since = clock_ms();
         sound && status.state != STREAM_CATCHING_UP && status.state != STREAM_LIVE;)
        sound = await_news(lag, since, &status, error);
    stream_status_clear(&status);
    return sound;
}

Lag *lag_start(const LagSetup *setup, Error *error)
{
    Source *source = setup->source;
    Lag *lag = xcalloc(1, sizeof *lag);
    lag->setup = *setup;
    lag->observer = (Observer){pass_on_notice, before_waiting};
    wakeup_init(&lag->news);
    bool is_ready = consumer_position(setup->consumer, 0, &lag->skips_upto, error);
    if (is_ready && !source->kind->is_server) {
        lag->changelog = source_open(&source->options, setup->observer->cancel, error);
        is_ready = lag->changelog != NULL;
    }
    if (is_ready) {
        lag->walk = walk_start(source, setup->stream, &lag->observer);
        lag->stream = lag->walk.stream;
        lag->thread = thread_start(record, lag, &lag->news);
    } else {
        source_close(source);
    }
    if (is_ready && await_start(lag, error))
        return lag;
    lag_stop(lag);
    return NULL;
}

void lag_stop(Lag *lag)
{
    if (!lag)
        return;
    thread_finish(lag->thread);
    lag->observer.cancel = NULL;
    if (lag->stream)
        walk_finish(&lag->walk, &lag->error);
    source_close(lag->changelog);
    error_clear(&lag->error);
    wakeup_destroy(&lag->news);
    free(lag);
}

static bool find_end(Lag *lag, WalEnd *end, Error *error)
{
    if (!lag->changelog) {
        Connection *connection = postgres_connection(lag->setup.endpoint, error);
        return connection && wal_end_fetch(connection, end, error);
    }
    ConsumerState state = {0};
    bool located = lag->changelog->ops->locate(lag->changelog, &state, error);
    *end = (WalEnd){state.end, state.end};
    return located;
}

bool lag_mark(Lag *lag, Marks *marks, Error *error)
{
    StreamStatus status = {0};
    stream_status(lag->stream, &status);
    Position confirmed = status.source.has_confirmed ? status.source.confirmed : 0;
    stream_status_clear(&status);
    WalEnd end;
    *marks = (Marks){.is_exact = lag->setup.consumer->is_exact};
    if (!consumer_position(lag->setup.consumer, confirmed, &marks->applied, error) ||
        !find_end(lag, &end, error))
        return false;
    marks->source = end.inserted;
    marks->reached = consumer_reach(lag->setup.consumer, confirmed);
    return true;
}

/* WAL that is not flushed in time holds no commit, and the stream may never get past it. */
bool lag_catch_up(Lag *lag, Error *error)
{
    WalEnd end;
    if (!find_end(lag, &end, error))
        return false;
    Position goal = end.inserted;
    int64_t since = clock_ms();
    StreamStatus status = {0};
    bool sound = true;
    for (bool is_flushed = end.flushed >= goal; sound && lag->recorded < goal;) {
        sound = await_news(lag, since, &status, error);
        if (!sound || is_flushed || clock_ms() - since < WAL_FLUSH_WAIT_MS)
            continue;
        sound = find_end(lag, &end, error);
        goal = MIN(goal, end.flushed);
        is_flushed = true;
    }
    stream_status_clear(&status);
    return sound;
}

bool lag_consumer_is_connected(Lag *lag)
{
    StreamStatus status = {0};
    stream_status(lag->stream, &status);
    bool is_connected = status.source.consumer == CONSUMER_CONNECTED;
    stream_status_clear(&status);
    return is_connected;
}
