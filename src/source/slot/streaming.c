/* The replication protocol, spoken as an observer. */
#include "source/slot/slot_private.h"

#include "base/wire.h"

#include <time.h>

enum {
    STATUS_INTERVAL_MS = 1000,
    PROGRESS_INTERVAL_MS = 100,
    BYTES_PER_READ = 256 << 10,
    HUGE_MESSAGE = 8 << 20
};

bool streaming_start(SlotSource *self, Error *error)
{
    self->phase = PHASE_STREAMING;
    self->received = self->source.status.read_upto;
    self->next_status = 0;
    source_set_holding(&self->source, false);
    Blocks *blocks = &self->blocks;
    blocks_retract(self);
    if (!connection_run(self->copy.connection, error, "SET idle_session_timeout = 0") ||
        !blocks_configure(self, error))
        return false;
    /* From before the transactions that were in flight, or the server would spill them and send
     * nothing. */
    Position start = blocks->are_on ? blocks_resume_position(self) : self->source.status.read_upto;
    blocks->repeats_until =
        start < self->source.status.read_upto ? self->source.status.read_upto : 0;
    blocks->resume_from = blocks->are_on ? 0 : blocks->resume_from;
    self->source.status.has_prepared = plugin_can_prepare(self) && !blocks->off_until;
    char *options = plugin_options(self, true);
    bool started =
        connection_run(self->copy.connection, error, "START_REPLICATION SLOT %s LOGICAL %s (%s)",
                       self->copy.name.text, lsn_label(start).text, options);
    free(options);
    return started;
}

/* Any flush position but zero could make us a synchronous standby. A write position that lags would
 * hold up the server's shutdown. */
static bool send_status(PGconn *handle, Position received, bool wants_reply)
{
    Buffer message = {0};
    buffer_add_char(&message, 'r');
    wire_put_number(&message, received, 8);
    wire_put_number(&message, 0, 8);
    wire_put_number(&message, 0, 8);
    wire_put_number(&message, (uint64_t)(timestamp_now() - POSTGRES_EPOCH), 8);
    wire_put_number(&message, wants_reply, 1);
    bool sent =
        PQputCopyData(handle, message.data, (int)message.length) == 1 && PQflush(handle) == 0;
    buffer_free(&message);
    return sent;
}

static bool keep_alive(SlotSource *self, Error *error)
{
    if (clock_ms() < self->next_status)
        return true;
    bool wants_progress = !self->source.status.caught_up;
    self->next_status = clock_ms() + (wants_progress ? PROGRESS_INTERVAL_MS : STATUS_INTERVAL_MS);
    return send_status(self->copy.connection->handle, self->received, wants_progress) ||
           connection_fail(self->copy.connection, NULL, error);
}

/* The next read finds out about a connection that has failed. */
static void beat(void *argument, Wakeup *cancel)
{
    const SlotSource *self = argument;
    while (!wakeup_is_raised(cancel) &&
           send_status(self->copy.connection->handle, self->received, false))
        wakeup_wait(cancel, NULL, STATUS_INTERVAL_MS);
}

void streaming_start_heartbeat(SlotSource *self)
{
    if (self->phase == PHASE_STREAMING && self->copy.connection && !self->heartbeat)
        self->heartbeat = thread_start(beat, self, NULL);
}

void streaming_start_heartbeat_for(SlotSource *self, uint64_t bytes)
{
    if (bytes >= HUGE_MESSAGE)
        streaming_start_heartbeat(self);
}

void streaming_end_heartbeat(SlotSource *self)
{
    thread_finish(self->heartbeat);
    self->heartbeat = NULL;
}

static void take_message(SlotSource *self, Slice message)
{
    Wire wire = {.rest = message};
    uint64_t type = wire_number(&wire, 1);
    Position position = wire_number(&wire, 8);
    self->received = MAX(self->received, position);
    if (type == 'w') {
        wire_bytes(&wire, 16);
        streaming_start_heartbeat_for(self, message.length);
        scanner_feed(self->scanner, position, wire.rest);
        return;
    }
    wire_bytes(&wire, 8);
    if (wire_number(&wire, 1))
        self->next_status = 0;
    if (self->in_transaction || self->blocks.must_restart || self->past_backlog ||
        self->catalog_error.message)
        return;
    slot_reached(self, self->source.options.follow ? position : MIN(position, self->backlog_end));
    /* It had decoded all that is flushed, and this follows all that it sent. */
    self->source.status.caught_up |= self->walsender_waits;
}

static bool stream_ended(Connection *connection, Error *error)
{
    PGresult *result = connection_result(connection, error);
    if (result)
        error_set(error, ERROR_TRANSIENT,
                  "the server ended the stream, as it does when it shuts down");
    PQclear(result);
    return false;
}

/* The walsender sends each row by itself, and waking us for each would double its work. So rows are
 * left to gather, though not for so long that they fill the socket. */
static long nap_after(const SlotSource *self, size_t messages)
{
    enum {
        BUSY_MESSAGES = 8,
        FLOOD_MESSAGES = 64,
        BUSY_NAP_NS = 100000,
        LIVE_NAP_NS = 1000000
    };
    if (self->source.status.caught_up && messages > 0 && messages < FLOOD_MESSAGES)
        return LIVE_NAP_NS;
    return messages >= BUSY_MESSAGES ? BUSY_NAP_NS : 0;
}

static bool wait_for_more(SlotSource *self, Error *error)
{
    Connection *connection = self->copy.connection;
    if (self->nap_ns) {
        nanosleep(&(struct timespec){.tv_nsec = self->nap_ns}, NULL);
        return PQconsumeInput(connection->handle) || connection_fail(connection, NULL, error);
    }
    int64_t due = MIN(self->next_status, self->next_check);
    int64_t left = MIN(due, self->looks.wake_at) - clock_ms();
    return connection_wait(connection, self->source.feed->poke, (int)MAX(left, 0), error);
}

bool streaming_read(SlotSource *self, Error *error)
{
    enum {
        MAX_READ_MS = 5
    };
    Connection *connection = self->copy.connection;
    size_t bytes = 0;
    int64_t deadline = clock_ms() + MAX_READ_MS;
    for (bool first = true;
         first || (self->nap_ns && bytes < BYTES_PER_READ && clock_ms() < deadline);
         first = false) {
        if (!keep_alive(self, error))
            return false;
        size_t messages = 0;
        for (bool waited = false;;) {
            char *message = NULL;
            int length = PQgetCopyData(connection->handle, &message, true);
            if (length < 0)
                return length == -1 ? stream_ended(connection, error)
                                    : connection_fail(connection, NULL, error);
            if (length > 0) {
                take_message(self, (Slice){message, (size_t)length});
                PQfreemem(message);
                bytes += (size_t)length;
                messages++;
                if (self->heartbeat || self->blocks.must_restart ||
                    (!self->in_transaction && renewal_is_ready(self)))
                    return true;
            } else if (messages || waited) {
                break;
            } else if (!(waited = wait_for_more(self, error))) {
                return false;
            }
        }
        self->nap_ns = nap_after(self, messages);
    }
    return true;
}
