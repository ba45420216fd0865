#include "store/assembler.h"

#include "format/formats.h"
#include "store/cursor.h"

enum {
    PACE_BYTES = 256 << 10,
    MAX_NAMED = 10
};

struct Assembler {
    Store *store;
    AssemblerOwner *owner;
    PendingArea *pending;
    PendingTransaction *current; /* whose block is arriving */
    bool is_streamed;            /* its changes name their subtransactions */
    bool skips_end;              /* the scanner has yet to end a group that was taken out */
    bool reorders; /* so schema events that were recorded in the order of arrival are wrong */
    bool has_seen_prepare;
    bool may_be_prepared; /* the transaction that the store has open */
    Xid open_xid;
    uint64_t undecided; /* in the store */
    size_t unpaced;
    Codec codec;
    Buffer context;
};

Assembler *assembler_create(Store *store, AssemblerOwner *owner)
{
    Assembler *self = xcalloc(1, sizeof *self);
    RelationSet *relations = store_relations(store);
    *self = (Assembler){store, owner, pending_create(relations, store_segment_size(store)),
                        .codec = codec_open(relations, NULL)};
    return self;
}

void assembler_free(Assembler *self)
{
    pending_free(self->pending);
    codec_close(&self->codec);
    buffer_free(&self->context);
    free(self);
}

static void put_own(Assembler *self, const Event *event)
{
    Frame frame = frame_of(event, FORMAT_NONE, &self->context);
    store_put(self->store, &frame, event);
}

static void put_hole(Assembler *self, const char *reason)
{
    put_own(self, &(Event){.kind = EVENT_UNDECODABLE, .raw = {"", 0}, .text = slice_of(reason)});
}

static bool put_held(void *context, const Frame *frame)
{
    Assembler *self = context;
    Event event = {frame->kind, frame->position, .raw = frame->raw, .relation = frame->relation};
    if (!event_is_row_change(frame->kind) || store_reads_rows(self->store)) {
        codec_reset(&self->codec);
        frame_decode(&self->codec, frame, &event);
    }
    if (event.kind == frame->kind)
        store_put(self->store, frame, &event);
    else
        put_own(self, &event);
    self->unpaced += frame->raw.length + frame->context.length;
    if (self->unpaced < PACE_BYTES)
        return true;
    self->unpaced = 0;
    return self->owner->pace(self->owner);
}

/* `end` is the COMMIT that the transaction gets. */
static void put_whole(Assembler *self, const PendingTransaction *transaction, const Event *end)
{
    /* A source knows its encoding only once it is attached. */
    if (!self->codec.charset)
        self->codec.charset = charset_open_reader(store_info(self->store)->encoding);
    Event begin = *end;
    begin.kind = EVENT_BEGIN;
    begin.position = 0;
    begin.boundary.prepared_at = transaction->prepared_at;
    if (end->boundary.state == TRANSACTION_PREPARED)
        begin.text = slice_of(transaction->gid);
    put_own(self, &begin);
    if (transaction->lacks_changes)
        put_hole(self, "the stream lacks changes of this streamed or prepared transaction");
    if (!pending_visit(self->pending, transaction, put_held, self))
        put_hole(self, "the rest of this transaction could not be read back");
    put_own(self, end);
}

static Event end_of(const PendingTransaction *transaction, TransactionState state)
{
    return (Event){.kind = EVENT_COMMIT,
                   .raw = {"", 0},
                   .boundary = {transaction->summary.xid, transaction->summary.xid != 0, state}};
}

/* One whose start came before the stream's has lost what came with it. */
static PendingTransaction *find_or_start(Assembler *self, const Marker *marker)
{
    PendingTransaction *transaction = pending_find(self->pending, marker->xid, marker->gid);
    if (transaction && !marker->is_first)
        return transaction;
    transaction = pending_start(self->pending, marker->xid, marker->gid);
    transaction->lacks_changes = !marker->is_first;
    return transaction;
}

static void commit(Assembler *self, const Marker *marker, Position position)
{
    PendingTransaction *transaction = find_or_start(self, marker);
    Event end = end_of(transaction, TRANSACTION_COMMITTED);
    end.position = marker->end_lsn ? marker->end_lsn : position;
    end.time = marker->time;
    end.boundary.commit_lsn = marker->commit_lsn;
    /* pgoutput leaves out an empty transaction, unless it streams or prepares it. */
    bool is_left_out = marker->end_lsn && !pending_has_changes(transaction) &&
                       !store_info(self->store)->has_empty_transactions;
    pending_decide(self->pending, transaction, FATE_COMMITTED);
    if (!is_left_out || transaction->lacks_changes)
        put_whole(self, transaction, &end);
    if (transaction->has_doubtful_message)
        self->owner->notice(self->owner,
                            xformat("transaction %u may show a message that was rolled back: the "
                                    "stream does not say which savepoint emitted it",
                                    transaction->summary.xid));
    pending_remove(self->pending, transaction);
}

static void roll_back(Assembler *self, const Marker *marker)
{
    PendingTransaction *transaction = pending_find(self->pending, marker->xid, marker->gid);
    if (transaction && marker->subxid != marker->xid)
        pending_roll_back(self->pending, transaction, marker->subxid);
    else if (transaction && transaction->runs.count && self->owner->shows_rolled_back)
        pending_decide(self->pending, transaction, FATE_ROLLED_BACK);
    else
        pending_remove(self->pending, transaction);
}

/* It looked like any other until now, so it has gone into the store. */
static void take_back_open(Assembler *self, Xid xid, Slice gid)
{
    PendingTransaction *held = pending_start(self->pending, xid, gid);
    Error ignored = {0};
    store_publish(self->store, &ignored);
    Cursor *cursor = cursor_open(self->store);
    StoreOffset offset = cursor->extent.whole_end_offset;
    for (; cursor_seek(cursor, offset); offset = cursor->next) {
        EventKind kind = cursor->event.kind;
        if (kind != EVENT_BEGIN && kind != EVENT_SCHEMA)
            pending_append(self->pending, held, 0, cursor_frame(cursor));
        pending_flush(self->pending, &ignored);
    }
    held->lacks_changes = offset != cursor->extent.end_offset;
    cursor_close(cursor);
    error_clear(&ignored);
    store_retract(self->store);
    self->may_be_prepared = false;
}

static void prepare(Assembler *self, const Marker *marker, Position position)
{
    if (self->may_be_prepared) {
        take_back_open(self, marker->xid, marker->gid);
        self->skips_end = true;
    }
    pending_prepare(self->pending, find_or_start(self, marker), marker->gid, position);
    self->has_seen_prepare = true;
}

static void start(Assembler *self, const Marker *marker)
{
    /* Without xids, nothing could tell later which transaction this was. */
    if (!marker->xid)
        return;
    PendingTransaction *transaction = find_or_start(self, marker);
    transaction->lacks_changes |= marker->lacks_changes;
    if (marker->lacks_changes)
        return;
    self->current = transaction;
    self->is_streamed = !marker->gid.length;
    self->skips_end = true;
}

static void take_marker(Assembler *self, const Marker *marker, Position position)
{
    self->reorders = true;
    store_detect_schema(self->store);
    /* A block that does not end as one should has lost its last changes. */
    if (self->current && marker->kind != MARKER_PAUSE && marker->kind != MARKER_PREPARE)
        self->current->lacks_changes = true;
    self->current = NULL;
    if (marker->kind == MARKER_START)
        start(self, marker);
    else if (marker->kind == MARKER_PREPARE)
        prepare(self, marker, position);
    else if (marker->kind == MARKER_COMMIT)
        commit(self, marker, position);
    else if (marker->kind == MARKER_ABORT)
        roll_back(self, marker);
}

static Marker read_marker(const Frame *frame)
{
    const WireFormat *format = wire_format_of(frame->format);
    return format && format->read_marker ? format->read_marker(frame->raw) : (Marker){0};
}

static void hold(Assembler *self, const Frame *frame, const Event *event)
{
    /* A damaged record may have swallowed others, whatever becomes of this transaction. */
    if (event->kind == EVENT_UNDECODABLE && !self->current->has_undecodable)
        store_put(self->store, frame, event);
    Xid subxid = self->is_streamed ? read_marker(frame).subxid : 0;
    pending_append(self->pending, self->current, subxid, frame);
}

/* In a stream that has prepared transactions, one that is cut short may not have committed. */
static bool take_back_if_undecided(Assembler *self)
{
    if (!self->may_be_prepared || !self->has_seen_prepare)
        return false;
    take_back_open(self, self->open_xid, slice_of(""));
    return true;
}

static void put_begin(Assembler *self, const Frame *frame, const Event *event)
{
    const WireFormat *format = wire_format_of(frame->format);
    bool is_sent_again =
        self->may_be_prepared && self->open_xid && self->open_xid == event->boundary.xid;
    if (is_sent_again)
        store_retract(self->store);
    else
        take_back_if_undecided(self);
    self->current = NULL;
    self->skips_end = false;
    self->may_be_prepared = format && format->prepares_unannounced;
    self->open_xid = (Xid)event->boundary.xid;
    self->undecided += event->boundary.state >= TRANSACTION_OPEN;
    /* After a reconnect the server sends the whole transaction again. */
    if (self->open_xid)
        pending_forget(self->pending, self->open_xid);
    store_put(self->store, frame, event);
}

static void put_end(Assembler *self, const Frame *frame, const Event *event)
{
    bool is_cut = event->boundary.state == TRANSACTION_CUT_SHORT;
    bool is_taken_out = is_cut && (self->skips_end || take_back_if_undecided(self));
    self->current = NULL;
    self->skips_end = self->may_be_prepared = false;
    if (!is_taken_out)
        store_put(self->store, frame, event);
}

void assembler_put(Assembler *self, const Frame *frame, const Event *event)
{
    bool may_be_marker = event->kind == EVENT_BEGIN || event->kind == EVENT_CONTROL;
    Marker marker = may_be_marker ? read_marker(frame) : (Marker){0};
    if (marker.kind != MARKER_NONE)
        take_marker(self, &marker, event->position);
    else if (event->kind == EVENT_BEGIN)
        put_begin(self, frame, event);
    else if (event->kind == EVENT_COMMIT)
        put_end(self, frame, event);
    else if (event->kind == EVENT_SCHEMA && self->reorders)
        return;
    else if (self->current)
        hold(self, frame, event);
    else
        store_put(self->store, frame, event);
}

void assembler_retract(Assembler *self)
{
    while (pending_oldest(self->pending))
        pending_decide(self->pending, pending_oldest(self->pending), FATE_TAKEN_BACK);
    self->current = NULL;
    self->skips_end = self->may_be_prepared = false;
    store_retract(self->store);
}

bool assembler_flush(Assembler *self, Error *error)
{
    return pending_flush(self->pending, error);
}

static char *describe_undecided(const PendingTransaction *transaction)
{
    Buffer text = {0};
    buffer_add(&text, "transaction");
    if (transaction->summary.xid)
        buffer_printf(&text, " %u", transaction->summary.xid);
    if (transaction->gid)
        buffer_printf(&text, ", prepared as %s,", transaction->gid);
    buffer_add(&text, " has neither committed nor rolled back by the end of the stream");
    return buffer_take(&text);
}

bool assembler_is_exact(const Assembler *self, Xid xid)
{
    const PendingTransaction *transaction = pending_find(self->pending, xid, slice_of(""));
    return transaction && !transaction->lacks_changes && !transaction->has_undecodable &&
           !transaction->has_doubtful_message;
}

void assembler_report_undecided(Assembler *self)
{
    size_t named = 0;
    for (const PendingTransaction *each = pending_oldest(self->pending); each && named < MAX_NAMED;
         each = each->newer)
        if (each->summary.fate == FATE_UNDECIDED) {
            self->owner->notice(self->owner, describe_undecided(each));
            named++;
        }
}

void assembler_finish(Assembler *self, const OpenTransactions *listed)
{
    for (size_t i = 0; listed && i < listed->count; i++) {
        const OpenTransaction *open = &listed->items[i];
        if (open->is_elsewhere || open->is_rolled_back)
            continue;
        PendingTransaction *transaction = pending_find(self->pending, (Xid)open->xid, slice_of(""));
        if (!transaction)
            transaction = pending_start(self->pending, (Xid)open->xid, slice_of(""));
        if (open->gid)
            pending_prepare(self->pending, transaction, slice_of(open->gid),
                            transaction->prepared_at);
    }
    for (PendingTransaction *transaction; (transaction = pending_oldest(self->pending));) {
        Event end = end_of(transaction, transaction->summary.state);
        put_whole(self, transaction, &end);
        pending_remove(self->pending, transaction);
        self->undecided++;
    }
    self->current = NULL;
}

PendingArea *assembler_pending(const Assembler *self)
{
    return self->pending;
}

uint64_t assembler_count_undecided(const Assembler *self)
{
    return self->undecided + pending_count(self->pending);
}
