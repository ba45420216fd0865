/* pgoutput can send a transaction in blocks, as it reads it. The server then need not spill it, and
 * we see its rows before it commits. Where the blocks might not add up to what the server sends
 * otherwise, the transaction is read again without them. */
#include "source/slot/slot_private.h"

#include "format/pgoutput/pgoutput.h"

enum {
    /* Of logical_decoding_work_mem. The server cannot stream in the middle of a TOAST value, and
     * spills instead. So blocks are small only while someone watches them arrive. */
    BLOCK_KB = 4096,
    WATCHED_BLOCK_KB = 256,
    SMALLEST_BLOCK_KB = 64,
    BACKLOG_BYTES = 4 << 20,
    /* Of WAL to be sent again, so that a new connection gets the rows of those in flight. */
    MOST_REPEATED = 256 << 20,
    OFF_FOR_MS = 2000,
    PROMPT_LOOK_MS = 50
};

bool blocks_configure(SlotSource *self, Error *error)
{
    const Source *source = &self->source;
    Interest interest = source->feed->interest;
    Blocks *blocks = &self->blocks;
    /* The guard follows partitions in the order of commits. */
    blocks->are_on = self->format->uses_publications && !source->options.notes_partitions &&
                     source->status.read_upto >= blocks->off_until;
    if (!blocks->are_on)
        return true;
    int kilobytes = BLOCK_KB;
    if (interest.in_every_row)
        kilobytes = SMALLEST_BLOCK_KB;
    else if (interest.in_open &&
             position_distance(source->status.read_upto, source->status.end) < BACKLOG_BYTES)
        kilobytes = WATCHED_BLOCK_KB;
    bool is_immediate = interest.in_every_row && self->server_version >= 160000;
    return connection_run(
        self->copy.connection, error,
        "SELECT set_config(name, least(reset_val::int, %d)::text, false) FROM pg_settings WHERE "
        "name = 'logical_decoding_work_mem'%s",
        kilobytes, is_immediate ? "; SET debug_logical_replication_streaming = immediate" : "");
}

static Flight *find_flight(const Blocks *blocks, Xid xid)
{
    for (size_t i = 0; i < blocks->flights.count; i++)
        if (blocks->flights.items[i].xid == xid)
            return &blocks->flights.items[i];
    return NULL;
}

bool blocks_has_rows(const Blocks *blocks, Xid xid)
{
    const Flight *flight = find_flight(blocks, xid);
    return flight && flight->start;
}

static void land(Blocks *blocks, Flight *flight)
{
    if (!flight)
        return;
    blocks->bytes -= flight->bytes;
    free(flight->tables.items);
    *flight = ARRAY_LAST(blocks->flights);
    blocks->flights.count--;
}

static void land_all(Blocks *blocks)
{
    for (size_t i = 0; i < blocks->flights.count; i++)
        free(blocks->flights.items[i].tables.items);
    blocks->flights.count = 0;
    blocks->bytes = 0;
}

static uint64_t hash_of(const Relation *facts)
{
    if (!facts)
        return 0;
    uint64_t hash = 1 + facts->has_children;
    for (size_t i = 0; i < facts->column_count; i++) {
        const Column *column = &facts->columns[i];
        const char flags[] = {(char)column->generated, (char)column->key, (char)column->not_null,
                              (char)column->always_identity};
        hash = slice_hash((Slice){flags, sizeof flags}, slice_hash(column->name, hash));
    }
    return hash;
}

void blocks_note_facts(SlotSource *self, uint32_t oid, const Relation *facts)
{
    if (self->blocks.current)
        ARRAY_PUSH(self->blocks.current->tables, (ConsultedTable){oid, hash_of(facts)});
}

/* While a transaction is open, the catalog does not show its own DDL. */
static bool facts_hold(SlotSource *self, const Flight *flight)
{
    self->committing = flight->xid;
    bool hold = true;
    for (size_t i = 0; hold && i < flight->tables.count; i++) {
        Arena arena = {0};
        const ConsultedTable *table = &flight->tables.items[i];
        hold = hash_of(self->catalog.describe(&self->catalog, &arena,
                                              &(Relation){.oid = table->oid})) == table->facts;
        arena_free(&arena);
    }
    return hold;
}

static void turn_off_until(SlotSource *self, Position position)
{
    self->blocks.off_until = position;
    self->blocks.on_not_before = clock_ms() + OFF_FOR_MS;
    self->blocks.must_restart = true;
    self->catalog.generation++;
}

static void pass_on(SlotSource *self, const Frame *frame, const Event *event)
{
    Feed *feed = self->source.feed;
    feed->sink.put(&feed->sink, frame, event);
}

static bool is_late(SlotSource *self, Position position)
{
    self->past_backlog |= position >= self->backlog_end && !self->source.options.follow;
    return self->past_backlog;
}

static void take_commit(SlotSource *self, const Marker *marker, const Frame *frame,
                        const Event *event)
{
    Blocks *blocks = &self->blocks;
    Feed *feed = self->source.feed;
    Flight *flight = find_flight(blocks, marker->xid);
    if (is_late(self, marker->commit_lsn))
        return;
    if (marker->commit_lsn < blocks->repeats_until) {
        feed->forget(feed, marker->xid);
    } else if (flight && feed->is_exact(feed, marker->xid) && facts_hold(self, flight)) {
        looks_cover(self, marker->xid, looks_suspect_commit(marker->commit_lsn, marker->end_lsn));
        if (self->catalog_error.message)
            return;
        open_note_commit(self, marker->xid);
        streaming_start_heartbeat_for(self, flight->bytes);
        pass_on(self, frame, event);
        slot_pass(self, marker->end_lsn, !flight->start);
    } else {
        turn_off_until(self, marker->end_lsn);
    }
    land(blocks, flight);
}

static void start_block(SlotSource *self, const Marker *marker)
{
    Blocks *blocks = &self->blocks;
    if (marker->is_first)
        land(blocks, find_flight(blocks, marker->xid));
    blocks->current = find_flight(blocks, marker->xid);
    self->in_transaction = true;
    if (blocks->current)
        return;
    ARRAY_PUSH(blocks->flights, (Flight){marker->xid});
    blocks->current = &ARRAY_LAST(blocks->flights);
    /* Only the server can say whether it is still open. */
    if (self->source.feed->interest.in_open && self->source.status.caught_up)
        self->next_check = MIN(self->next_check, clock_ms() + PROMPT_LOOK_MS);
}

static void take_in_block(SlotSource *self, const Frame *frame, const Event *event)
{
    Blocks *blocks = &self->blocks;
    Flight *flight = blocks->current;
    bool is_change = event_is_row_change(event->kind) || event->kind == EVENT_TRUNCATE;
    if (is_change && is_late(self, event->position))
        return;
    pass_on(self, frame, event);
    flight->bytes += frame->raw.length;
    blocks->bytes += frame->raw.length;
    if (is_change) {
        flight->start = flight->start ? flight->start : event->position;
        blocks->last_change = event->position;
    } else if (event->kind == EVENT_COMMIT) {
        /* The scanner's own, after the block. The server has passed every commit before its
         * changes. */
        blocks->current = NULL;
        self->in_transaction = false;
        slot_reached(self, blocks->last_change);
    }
    if (blocks->bytes > self->source.feed->most_pending) {
        source_notice(&self->source, "uncommitted rows have outgrown --max-store, so transactions "
                                     "are read only once they commit");
        turn_off_until(self, UINT64_MAX);
    }
}

/* Of an ordinary transaction, or a lone message. */
static bool is_repeated(SlotSource *self, const Event *event)
{
    Blocks *blocks = &self->blocks;
    if (event->kind == EVENT_BEGIN) {
        land(blocks, find_flight(blocks, (Xid)event->boundary.xid));
        blocks->is_repeating =
            event->boundary.commit_lsn && event->boundary.commit_lsn < blocks->repeats_until;
    }
    bool was_repeating = blocks->is_repeating;
    blocks->is_repeating &= event->kind != EVENT_COMMIT;
    return was_repeating || (event->kind == EVENT_MESSAGE && !self->in_transaction &&
                             event->position <= blocks->repeats_until);
}

bool blocks_take(SlotSource *self, const Frame *frame, const Event *event)
{
    Blocks *blocks = &self->blocks;
    if (blocks->must_restart)
        return true;
    if (blocks->current) {
        take_in_block(self, frame, event);
        return true;
    }
    bool may_be_marker =
        blocks->are_on && (event->kind == EVENT_BEGIN || event->kind == EVENT_CONTROL);
    Marker marker = may_be_marker ? pgoutput_read_marker(frame->raw) : (Marker){0};
    if (marker.kind == MARKER_NONE)
        return is_repeated(self, event);
    if (marker.kind == MARKER_COMMIT) {
        take_commit(self, &marker, frame, event);
        return true;
    }
    if (marker.kind == MARKER_START)
        start_block(self, &marker);
    else if (marker.kind == MARKER_ABORT && marker.subxid == marker.xid)
        land(blocks, find_flight(blocks, marker.xid));
    /* Of one that was prepared before our start, nothing is held. */
    if (marker.kind != MARKER_PREPARE || find_flight(blocks, marker.xid))
        pass_on(self, frame, event);
    return true;
}

Position blocks_resume_position(const SlotSource *self)
{
    const Blocks *blocks = &self->blocks;
    Position read_upto = self->source.status.read_upto;
    Position oldest = blocks->resume_from ? MIN(blocks->resume_from, read_upto) : read_upto;
    for (size_t i = 0; i < blocks->flights.count; i++)
        if (blocks->flights.items[i].start)
            oldest = MIN(oldest, blocks->flights.items[i].start);
    return read_upto - oldest <= MOST_REPEATED ? oldest : read_upto;
}

void blocks_retract(SlotSource *self)
{
    Blocks *blocks = &self->blocks;
    Position resume_from = blocks_resume_position(self);
    blocks->resume_from = resume_from < self->source.status.read_upto ? resume_from : 0;
    land_all(blocks);
    blocks->current = NULL;
    blocks->must_restart = blocks->is_repeating = self->in_transaction = false;
    if (self->scanner)
        self->scanner->in_transaction = self->scanner->streamed = false;
    self->source.feed->retract(self->source.feed);
}

bool blocks_restart_if_due(SlotSource *self, Error *error)
{
    Blocks *blocks = &self->blocks;
    const SourceStatus *status = &self->source.status;
    bool may_come_on = !blocks->are_on && blocks->off_until &&
                       status->read_upto >= blocks->off_until && self->source.options.follow &&
                       status->caught_up && !self->in_transaction &&
                       clock_ms() >= blocks->on_not_before;
    return !(blocks->must_restart || may_come_on) || renewal_force(self, error);
}

/* PostgreSQL 14 can fail on the blocks of a transaction that changed a table and was rolled back.
 */
bool blocks_recover(SlotSource *self, Error *error)
{
    if (!self->blocks.are_on || !error_has_code(error, "XX000"))
        return false;
    error_clear(error);
    Position inserted;
    Position flushed;
    if (!slot_read_wal_end(self, &inserted, &flushed, error))
        return false;
    turn_off_until(self, MAX(inserted, flushed));
    blocks_retract(self);
    self->blocks.resume_from = 0;
    return slot_replace_copy(self, error);
}

void blocks_free(Blocks *blocks)
{
    land_all(blocks);
    free(blocks->flights.items);
}
