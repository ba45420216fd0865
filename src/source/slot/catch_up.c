/* Reads a large backlog with the SQL functions, which are much faster than streaming narrow rows.
 * The server builds each call's result whole in a temporary file, and decodes again from the copy's
 * restart position, so calls are bounded and streaming takes over as soon as they stop paying. */
#include "source/slot/slot_private.h"

#include "base/wire.h"

#define HELD_AGAIN "16MB"

enum {
    MOST_HELD_AGAIN = 5 << 20, /* of WAL, which fits in that */
    MIN_BACKLOG = 4 << 20,
    /* A call ends with the transaction in which it reaches its limit. The first fetches a single
     * transaction, for the screen; the second a sample, to learn how wide the rows are. */
    FIRST_ROWS = 1,
    SAMPLE_ROWS = 4000,
    SAMPLE_BYTES = 1 << 20,
    CHEAP_TO_DECODE_AGAIN = 4 << 20,
    /* What streaming adds to the cost of a stretch of WAL, over what decoding it again costs. */
    STREAMING_VS_SKIPPING = 8,
    WIDE_ROW = 500,
    ENOUGH_TO_JUDGE_WIDTH = 64 << 10,
    ROW_OVERHEAD = 40,
    TEMP_FILE_GOAL = 216 << 20,
    /* Narrow rows take about as much room in the file as they do in the WAL. */
    LIKELY_TO_FIT = 256 << 20,
    SHORT_CALL_MS = 250,
    /* A call that times out has worked in vain, and the limit on its file bounds it anyway. */
    LONG_CALL_MS = 30000,
    /* The flush position can lie inside a record, and a call would wait for the rest. */
    END_MARGIN = 1 << 20,
    BYTES_PER_READ = 256 << 10,
    COPY_HEADER_SIZE = 19,
};

/* Nothing else bounds the file: the server writes a large value whole before it notices a timeout.
 */
bool catch_up_pays(const SlotSource *self, const SlotInfo *slot)
{
    Interest interest = self->source.feed->interest;
    bool has_prepared = slot->two_phase;
    for (size_t i = 0; i < self->listed.count; i++)
        has_prepared |= self->listed.items[i].gid && !self->listed.items[i].is_elsewhere;
    if (self->format->uses_publications &&
        (interest.in_every_row || (interest.in_prepared && has_prepared)))
        return false;
    return self->copy.limits_temp_files && !slot->holder_pid && slot_lag(slot) >= MIN_BACKLOG;
}

static bool start_call(SlotSource *self, Error *error)
{
    CatchUp *state = &self->catch_up;
    /* A short call that is slow has met a huge transaction, which is worth the wait if it fits. */
    bool may_take_long =
        state->limit > SAMPLE_ROWS ||
        position_distance(self->source.status.read_upto, state->upto) < LIKELY_TO_FIT;
    /* The server decodes what was in flight again, and must hold it until it has passed our
     * position. */
    bool must_hold = self->blocks.flights.count;
    blocks_retract(self);
    self->blocks.resume_from = 0;
    if (!blocks_configure(self, error) ||
        (must_hold && !connection_run(self->copy.connection, error,
                                      "SET logical_decoding_work_mem = '" HELD_AGAIN "'")))
        return false;
    state->in_call = state->header_seen = false;
    state->rows = state->bytes = 0;
    state->call_start = self->source.status.read_upto;
    if (!connection_run(self->copy.connection, error,
                        "SET idle_session_timeout = " ABSENCE_TIMEOUT
                        "; SET statement_timeout = %d",
                        may_take_long ? LONG_CALL_MS : SHORT_CALL_MS))
        return false;
    char *options = plugin_options(self, false);
    char *sql =
        xformat("COPY (SELECT lsn, data FROM pg_logical_slot_get_binary_changes('%s', "
                "'%s', %d, %s)) TO STDOUT (FORMAT binary)",
                self->copy.name.text, lsn_label(state->upto).text, (int)state->limit, options);
    bool sent = connection_send(self->copy.connection, sql, error);
    free(options);
    free(sql);
    return sent;
}

bool catch_up_start(SlotSource *self, Position flushed, Error *error)
{
    self->phase = PHASE_CATCH_UP;
    self->catch_up =
        (CatchUp){.limit = FIRST_ROWS,
                  .upto = flushed >= self->backlog_end ? self->backlog_end : flushed - END_MARGIN};
    return start_call(self, error);
}

static bool stream_from_new_copy(SlotSource *self, Error *error)
{
    blocks_retract(self);
    self->phase = PHASE_STREAMING;
    return connection_run(self->copy.connection, error,
                          "SET statement_timeout = 0; SELECT pg_drop_replication_slot(slot_name) "
                          "FROM pg_replication_slots WHERE slot_name = '%s'",
                          self->copy.name.text) &&
           slot_take_copy(self, error) && streaming_start(self, error);
}

/* The calls have moved the copy past the start of what is in flight. */
static bool start_streaming(SlotSource *self, Error *error)
{
    if (self->blocks.flights.count)
        return stream_from_new_copy(self, error);
    return connection_run(self->copy.connection, error, "SET statement_timeout = 0") &&
           streaming_start(self, error);
}

/* A call that hit a limit took the copy with it. Any real fault will come again while streaming. */
static bool give_up(SlotSource *self, Error *error)
{
    if (error->kind == ERROR_CANCELLED || PQstatus(self->copy.connection->handle) != CONNECTION_OK)
        return false;
    error_clear(error);
    return stream_from_new_copy(self, error);
}

/* One that is still open must be streamed in the end. So must one that a whole call did not finish.
 */
static bool must_stream_flights(const SlotSource *self)
{
    for (size_t i = 0; i < self->blocks.flights.count; i++) {
        const Flight *flight = &self->blocks.flights.items[i];
        if (open_transactions_find(&self->listed, flight->xid) ||
            (flight->start &&
             position_distance(flight->start, self->source.status.read_upto) > MOST_HELD_AGAIN))
            return true;
    }
    return false;
}

static bool plan_next_call(SlotSource *self, Error *error)
{
    CatchUp *state = &self->catch_up;
    Position position = self->source.status.read_upto;
    uint64_t row_size = state->bytes / state->rows;
    double wal_per_row =
        (double)position_distance(state->call_start, position) / (double)state->rows;
    double rows_left = (double)position_distance(position, state->upto) / MAX(wal_per_row, 1);
    if ((row_size >= WIDE_ROW && state->bytes >= ENOUGH_TO_JUDGE_WIDTH) ||
        must_stream_flights(self))
        return start_streaming(self, error);

    PGresult *result = connection_query(self->copy.connection, error,
                                        "SET statement_timeout = 0; SELECT restart_lsn FROM "
                                        "pg_replication_slots WHERE slot_name = '%s'",
                                        self->copy.name.text);
    if (!result)
        return false;
    Position restart = PQntuples(result) ? cell_number(result, 0, 0) : 0;
    PQclear(result);
    uint64_t decoded_again = position_distance(restart, position);
    bool samples = state->limit == FIRST_ROWS && !self->blocks.flights.count &&
                   decoded_again < CHEAP_TO_DECODE_AGAIN;
    state->limit = samples ? MIN((uint64_t)SAMPLE_ROWS, SAMPLE_BYTES / (row_size + ROW_OVERHEAD))
                           : TEMP_FILE_GOAL / (row_size + ROW_OVERHEAD);
    /* Streaming would decode the same WAL again too, so a last call always pays. */
    bool pays = samples || rows_left < (double)state->limit ||
                (double)state->limit * wal_per_row * STREAMING_VS_SKIPPING > (double)decoded_again;
    return pays ? start_call(self, error) : start_streaming(self, error);
}

static bool finish_call(SlotSource *self, Error *error)
{
    CatchUp *state = &self->catch_up;
    if (self->catalog_error.message || self->blocks.must_restart)
        return true;
    if (state->rows >= state->limit && self->source.status.read_upto < state->upto)
        return plan_next_call(self, error);
    slot_reached(self, state->upto);
    bool finished = !self->source.options.follow && state->upto == self->backlog_end;
    return finished || start_streaming(self, error);
}

static void take_row(SlotSource *self, Slice message)
{
    CatchUp *state = &self->catch_up;
    Wire wire = {.rest = state->header_seen ? message : slice_from(message, COPY_HEADER_SIZE)};
    state->header_seen = true;
    if (wire_number(&wire, 2) != 2)
        return;
    wire_bytes(&wire, 4);
    Position position = wire_number(&wire, 8);
    Slice record = wire_counted(&wire);
    state->rows++;
    state->bytes += record.length;
    scanner_feed(self->scanner, position, record);
}

static bool take_result(SlotSource *self, Error *error)
{
    PGresult *result = connection_result(self->copy.connection, error);
    bool came = result != NULL;
    PQclear(result);
    return came;
}

bool catch_up_take_rows(SlotSource *self, bool *is_over, Error *error)
{
    enum {
        WAIT_MS = 200
    };
    Connection *connection = self->copy.connection;
    CatchUp *state = &self->catch_up;
    if (!state->in_call) {
        if (PQisBusy(connection->handle))
            return connection_wait(connection, NULL, WAIT_MS, error);
        state->in_call = take_result(self, error);
        *is_over = !state->in_call;
        return state->in_call;
    }
    for (uint64_t start = state->bytes, waits = 0; state->bytes - start < BYTES_PER_READ;) {
        char *message = NULL;
        int length = PQgetCopyData(connection->handle, &message, true);
        *is_over = length == -1;
        if (length < 0)
            return *is_over ? take_result(self, error) : connection_fail(connection, NULL, error);
        if (length > 0) {
            take_row(self, (Slice){message, (size_t)length});
            PQfreemem(message);
            waits = 0;
        } else if (waits++) {
            break;
        } else if (!connection_wait(connection, NULL, state->bytes > start ? 1 : WAIT_MS, error)) {
            return false;
        }
    }
    return true;
}

bool catch_up_read(SlotSource *self, Error *error)
{
    bool is_over = false;
    bool sound = catch_up_take_rows(self, &is_over, error);
    if (!is_over)
        return sound;
    return sound ? finish_call(self, error) : give_up(self, error);
}
