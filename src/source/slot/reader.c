/* Keeps our place in the stream across copies and connections, and watches the user's slot. */
#include "source/slot/slot_private.h"

#include "pg/wal_end.h"

enum {
    CHECK_INTERVAL_MS = 500,
    CATALOG_TRUST_MS = 30000,
    COPY_EXIT_WAIT_MS = 600,
};

void slot_reached(SlotSource *self, Position position)
{
    SourceStatus *status = &self->source.status;
    status->read_upto = MAX(status->read_upto, position);
}

/* DDL leaves at most an empty transaction, and matters only if it ran after we last asked. */
void slot_pass(SlotSource *self, Position position, bool is_empty)
{
    slot_reached(self, position);
    if (position <= self->catalog_position ||
        !(is_empty || clock_ms() - self->catalog_time > CATALOG_TRUST_MS))
        return;
    self->catalog.generation++;
    self->catalog_position = MAX(position, self->source.status.end);
    self->catalog_time = clock_ms();
}

static bool suggests_ddl(const SlotSource *self, const Event *event)
{
    if (event->kind != EVENT_COMMIT)
        return event_holds_ddl(event);
    return self->transaction_is_empty ||
           looks_suspect_commit(event->boundary.commit_lsn, event->position);
}

static void put(Sink *sink, const Frame *frame, const Event *event)
{
    SlotSource *self = CONTAINER_OF(sink, SlotSource, sink);
    Feed *feed = self->source.feed;
    if (self->past_backlog || self->catalog_error.message || blocks_take(self, frame, event))
        return;
    bool ends =
        event->kind == EVENT_COMMIT || (!self->in_transaction && event->kind != EVENT_BEGIN);
    bool late = event->kind == EVENT_BEGIN
                    ? event->boundary.commit_lsn >= self->backlog_end
                    : ends && event->position > self->backlog_end && event->kind != EVENT_GAP;
    self->past_backlog |= late && !self->source.options.follow && self->phase != PHASE_SNAPSHOT;
    if (self->past_backlog)
        return;
    if (event->kind == EVENT_BEGIN) {
        self->committing = (Xid)event->boundary.xid;
        open_note_commit(self, self->committing);
        self->arriving = self->committing;
    }
    if (!event_is_row_change(event->kind))
        looks_cover(self, self->in_transaction || !ends ? self->arriving : 0,
                    suggests_ddl(self, event));
    if (self->catalog_error.message)
        return;
    feed->sink.put(&feed->sink, frame, event);
    if (ends)
        slot_pass(self, event->position, self->transaction_is_empty);
    self->in_transaction = !ends;
    self->transaction_is_empty =
        event->kind == EVENT_BEGIN || (self->transaction_is_empty && event->kind == EVENT_MESSAGE);
}

static Relation *describe(Catalog *catalog, Arena *arena, const Relation *wanted)
{
    SlotSource *self = CONTAINER_OF(catalog, SlotSource, catalog);
    Relation *relation = NULL;
    streaming_start_heartbeat(self);
    if (!self->catalog_error.message && open_await_commit(self, &self->catalog_error))
        catalog_describe(self->catalog_connection, arena, wanted, self->format->has_oids, &relation,
                         &self->catalog_error);
    blocks_note_facts(self, wanted->oid, relation);
    if (self->in_transaction && !self->blocks.current)
        looks_cover(self, self->arriving, true);
    if (relation)
        looks_introduce(self, relation->oid);
    return relation;
}

bool slot_read_wal_end(SlotSource *self, Position *inserted, Position *flushed, Error *error)
{
    WalEnd end;
    if (!wal_end_fetch(self->catalog_connection, &end, error))
        return false;
    *inserted = end.inserted;
    *flushed = end.flushed;
    bool same = strcmp(end.system.text, self->server_id) == 0 &&
                MAX(*inserted, *flushed) >= self->source.status.read_upto;
    if (!same) {
        error_set(error, ERROR_FAILED,
                  "another server answers, or its WAL position moved backwards");
        error_hint(error, "After a restore or a failover, start reading afresh.");
    }
    return same;
}

bool slot_take_copy(SlotSource *self, Error *error)
{
    Source *source = &self->source;
    SlotCopy *copy = &self->copy;
    if (!source->options.temporary) {
        if (!slot_copy_from(self, copy, source->options.slot, error))
            return false;
    } else if (self->phase != PHASE_SNAPSHOT) {
        PGresult *result = slot_create(self, copy->connection, copy->name.text, false, error);
        if (!result)
            return false;
        copy->start = cell_number(result, 0, 1);
        PQclear(result);
    }
    if (self->has_position && copy->start > source->status.read_upto)
        scanner_put(
            self->scanner,
            &(Event){
                .kind = EVENT_GAP,
                .gap_from = source->status.read_upto,
                .position = copy->start,
                .text = slice_of(
                    source->options.temporary
                        ? "a temporary slot keeps nothing while it is disconnected"
                        : "the slot's consumer confirmed this range before it could be read")});
    if (self->phase != PHASE_SNAPSHOT) {
        slot_reached(self, copy->start);
        self->has_position = true;
    }
    return true;
}

static const SlotInfo *require_slot_still(Source *source, const SlotList *list, Error *error)
{
    if (slot_list_find(list, source->options.slot))
        return slot_list_require(list, source->options.slot, error);
    source->status.retained = 0;
    error_set(error, ERROR_FAILED, "replication slot \"%s\" does not exist any more",
              source->options.slot);
    error_detail(error, "It was dropped while it was being read.");
    return NULL;
}

static void take_slot_state(SlotSource *self, const SlotInfo *slot)
{
    SourceStatus *status = &self->source.status;
    self->renewal.wanted |=
        status->has_confirmed && slot->confirmed > status->confirmed && !slot->holder_pid;
    status->consumer = consumer_track(&self->consumer, slot, clock_ms());
    status->has_confirmed = true;
    status->confirmed = slot->confirmed;
    status->retained = slot_retained(slot);
}

static bool start_reading(SlotSource *self, const SlotList *list, const SlotInfo *slot,
                          Error *error)
{
    Source *source = &self->source;
    bool first = !self->backlog_end;
    self->phase =
        source->options.snapshot && !self->has_position ? PHASE_SNAPSHOT : PHASE_STREAMING;
    Position inserted;
    if (!open_look(self, error) || !slot_read_wal_end(self, &inserted, &source->status.end, error))
        return false;
    if (first || source->options.follow) {
        self->backlog_end = self->catalog_position = inserted;
        self->backlog_deadline = clock_ms() + WAL_FLUSH_WAIT_MS;
    }
    self->catalog_time = clock_ms();
    if (!looks_start(self, slot, error))
        return false;
    /* Until it streams, nothing but a long timeout ends what a stopped process holds. */
    source_set_holding(source, true);
    if (source->options.direct)
        return peek_start(self, slot, error);
    if (!slot_spare_walsender(list, 1, error) ||
        !slot_copy_connect(self, source->cancel, &self->copy, error) ||
        !slot_take_copy(self, error))
        return false;
    if (self->phase == PHASE_SNAPSHOT)
        return snapshot_start(self, error);
    /* The SQL functions cannot skip ahead. */
    if (first && slot && self->copy.start == source->status.read_upto && catch_up_pays(self, slot))
        return catch_up_start(self, source->status.end, error);
    return streaming_start(self, error);
}

static void tell_how_it_is_read(Source *source)
{
    const SourceOptions *options = &source->options;
    const StreamInfo *info = &source->info;
    if (!options->plugin && !options->needs_every_change &&
        strcmp(info->plugin, info->slot_plugin) != 0)
        source_notice(source, "the slot's plugin is %s; reading it through %s", info->slot_plugin,
                      info->plugin);
    if (options->temporary && !options->follow && !options->snapshot)
        source_notice(source,
                      "a temporary slot starts now, so it has nothing to show without --follow");
}

bool slot_attach(Source *source, Error *error)
{
    SlotSource *self = (SlotSource *)source;
    if (!self->scanner) {
        tell_how_it_is_read(source);
        self->sink.put = put;
        self->catalog.describe = describe;
        self->scanner = scanner_create(self->format, source->relations, source->info.encoding,
                                       &self->sink, &self->catalog);
        self->scanner->notes_partitions = source->options.notes_partitions;
    }
    SlotList list = {0};
    bool attached = slot_source_fetch_slots(self, false, &list, error);
    const SlotInfo *slot =
        attached && !source->options.temporary ? require_slot_still(source, &list, error) : NULL;
    if (slot)
        take_slot_state(self, slot);
    attached =
        attached && (slot || source->options.temporary) && start_reading(self, &list, slot, error);
    slot_list_free(&list);
    self->next_check = clock_ms() + CHECK_INTERVAL_MS;
    return attached;
}

static bool check_slots(SlotSource *self, Error *error)
{
    Source *source = &self->source;
    /* WAL that no commit has flushed yet keeps the stream short of the backlog's end. */
    bool overdue = !source->status.caught_up && self->phase == PHASE_STREAMING &&
                   clock_ms() >= self->backlog_deadline;
    SlotList list = {0};
    bool sound = slot_source_fetch_slots(self, overdue, &list, error);
    const SlotInfo *slot =
        sound && !source->options.temporary ? require_slot_still(source, &list, error) : NULL;
    const SlotInfo *copy = slot_list_find(&list, self->copy.name.text);
    sound = sound && (slot || source->options.temporary);
    if (slot)
        take_slot_state(self, slot);
    if (sound && copy) {
        source->status.held = slot_retained(copy);
        source->status.end = copy->wal_end;
        source->status.retained = slot_retained(slot ? slot : copy);
        self->walsender_waits =
            copy->holder_wait && strcasecmp(copy->holder_wait, "WalSenderWaitForWal") == 0;
        self->next_status = self->walsender_waits ? 0 : self->next_status;
        if (self->phase == PHASE_STREAMING && source->options.follow)
            renewal_consider(self, &list, copy, slot);
        /* Another client may have taken the walsender that we left free. */
        sound = self->renewal.thread || slot_spare_walsender(&list, 0, error);
    }
    sound = sound && open_look(self, error);
    /* A dead link can be silent, but the server gives up on it and drops the copy. */
    self->copy_missing = copy || self->phase != PHASE_STREAMING ? 0 : self->copy_missing + 1;
    if (sound && self->copy_missing > 1) {
        error_set(error, ERROR_TRANSIENT, "the server dropped the replication connection");
        sound = false;
    }
    slot_list_free(&list);
    self->next_check = clock_ms() + CHECK_INTERVAL_MS;
    if (!source->status.caught_up && clock_ms() < self->backlog_deadline)
        self->next_check = MIN(self->next_check, self->backlog_deadline);
    return sound;
}

static void pass_on_warnings(SlotSource *self)
{
    StringList *warnings =
        self->copy.connection ? &self->copy.connection->warnings : &(StringList){0};
    for (; self->warnings_shown < warnings->count; self->warnings_shown++)
        source_notice(&self->source, "the server warns: %s", warnings->items[self->warnings_shown]);
}

static void explain_missing_publication(const SlotSource *self, Error *error)
{
    if (!self->format->uses_publications || !error_has_code(error, "42704") ||
        !strstr(error->message, "publi"))
        return;
    error_detail(error, "A publication is read as of each change, and this change was made while "
                        "it did not exist. The real consumer stops here too.");
    error_hint(
        error,
        "See the changes with --plugin test_decoding, and advance past them in the same way.");
}

/* From here on it reads as if it had not been asked to follow, and had started now. */
static bool stop_following(SlotSource *self, Error *error)
{
    Source *source = &self->source;
    Position inserted;
    if (!looks_conclude(self, error) ||
        !slot_read_wal_end(self, &inserted, &source->status.end, error))
        return false;
    source->options.follow = source->status.caught_up = self->walsender_waits = false;
    self->backlog_end = inserted;
    self->backlog_deadline = clock_ms() + WAL_FLUSH_WAIT_MS;
    self->next_status = 0;
    return inserted <= source->status.end || !source->feed->interest.may_commit ||
           wal_end_request_flush(self->catalog_connection, error);
}

ReadResult slot_read(Source *source, Error *error)
{
    static bool (*const read_in[])(SlotSource *, Error *) = {
        [PHASE_SNAPSHOT] = snapshot_read,
        [PHASE_CATCH_UP] = catch_up_read,
        [PHASE_PEEK] = peek_read,
        [PHASE_STREAMING] = streaming_read,
    };
    SlotSource *self = (SlotSource *)source;
    streaming_end_heartbeat(self);
    if (wakeup_is_raised(source->feed->poke)) {
        wakeup_lower(source->feed->poke);
        self->next_check = self->renewal.not_before = 0;
        self->renewal.wanted = true;
    }
    if (source->feed->is_finishing && source->options.follow && !stop_following(self, error))
        return READ_FAILED;
    bool sound = (clock_ms() < self->next_check || check_slots(self, error)) &&
                 blocks_restart_if_due(self, error) && renewal_complete(self, error) &&
                 (read_in[self->phase](self, error) || blocks_recover(self, error));
    source->status.caught_up |=
        sound && self->phase != PHASE_SNAPSHOT &&
        (self->past_backlog || source->status.read_upto >= self->backlog_end);
    bool finished = source->status.caught_up && !source->options.follow;
    bool failed = !sound || self->catalog_error.message || !looks_keep_up(self, finished, error);
    if (failed || finished)
        streaming_end_heartbeat(self);
    if (!self->heartbeat && self->phase != PHASE_SNAPSHOT)
        pass_on_warnings(self);
    if (finished && !failed)
        open_explain_missing_rows(self);
    if (!failed)
        return finished ? READ_END : READ_MORE;
    if (self->catalog_error.message)
        error_copy(error, &self->catalog_error);
    explain_missing_publication(self, error);
    return READ_FAILED;
}

/* So that the next command finds the slot free and the WAL released. */
static void wait_for_copy_to_go(SlotSource *self)
{
    Connection *connection = self->catalog_connection;
    SlotList list = {0};
    Error ignored = {0};
    int timeout_ms = connection->timeout_ms;
    connection->cancel = NULL;
    connection->timeout_ms = COPY_EXIT_WAIT_MS;
    int64_t deadline = clock_ms() + COPY_EXIT_WAIT_MS;
    while (slot_list_fetch(connection, false, &list, &ignored) &&
           slot_list_find(&list, self->copy.name.text) && clock_ms() < deadline)
        wakeup_wait(NULL, NULL, 2);
    connection->timeout_ms = timeout_ms;
    slot_list_free(&list);
    error_clear(&ignored);
}

bool slot_replace_copy(SlotSource *self, Error *error)
{
    blocks_retract(self);
    self->phase = PHASE_STREAMING;
    slot_copy_close(&self->copy);
    wait_for_copy_to_go(self);
    self->warnings_shown = self->copy_missing = 0;
    return slot_source_catalog(self, error) &&
           slot_copy_connect(self, self->source.cancel, &self->copy, error) &&
           slot_take_copy(self, error) && streaming_start(self, error);
}

void slot_detach(Source *source)
{
    SlotSource *self = (SlotSource *)source;
    bool had_copy = self->copy.connection != NULL;
    blocks_retract(self);
    streaming_end_heartbeat(self);
    renewal_cancel(self);
    snapshot_close(self);
    slot_copy_close(&self->copy);
    if (had_copy && self->catalog_connection &&
        PQtransactionStatus(self->catalog_connection->handle) == PQTRANS_IDLE)
        wait_for_copy_to_go(self);
    connection_close(self->catalog_connection);
    self->catalog_connection = NULL;
    error_clear(&self->catalog_error);
    replace_string(&source->status.activity, NULL);
    self->catalog.generation++;
    self->walsender_waits = source->status.caught_up = false;
    self->copy_missing = self->warnings_shown = 0;
    self->consumer = (ConsumerTrack){0};
    source->status.held = 0;
}
