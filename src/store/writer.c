/* The writer's side of the store: frames in, transactions and row links out. */
#include "store/store_private.h"

#include "format/formats.h"
#include "model/change.h"

#include <assert.h>

static void open_transaction(Store *store, const Frame *frame, const Event *event)
{
    StoreWriter *writer = &store->writer;
    assert(!writer->is_open && writer->extent.end == writer->extent.whole_end);
    writer->is_open = true;
    writer->serial++;
    writer->open = (Transaction){
        .number = writer->extent.end++,
        .first = writer->extent.end_offset,
        .changes_before = writer->extent.changes,
        .transactions_before = writer->extent.transactions,
        .grouping = GROUPING_LONE,
    };
    writer->open.run_start = writer->open.number;
    if (event->kind != EVENT_BEGIN)
        return;
    writer->open.grouping = event->boundary.grouping;
    writer->open.state = event->boundary.state;
    writer->open.xid = event->boundary.xid;
    writer->open.has_xid = event->boundary.has_xid;
    writer->open.commit_lsn = event->boundary.commit_lsn;
    writer->open.prepared_at = event->boundary.prepared_at;
    writer->extent.transactions++;
    if (transaction_is_inexact(&writer->open))
        writer->extent.inexact_end = writer->extent.end;
    const WireFormat *format = wire_format_of(frame->format);
    writer->extent.may_be_prepared = format && format->prepares_unannounced;
}

static void close_transaction(Store *store)
{
    StoreWriter *writer = &store->writer;
    Transaction *transaction = &writer->open;
    assert(writer->is_open && transaction->end == writer->extent.end_offset);
    transaction->whole = true;
    if (transaction->events == 0)
        transaction->run_start = writer->run_start;
    else
        writer->run_start = transaction->number + 1;
    spool_append(store->transactions, &(Slice){(const char *)transaction, sizeof *transaction}, 1);
    writer->is_open = false;
    writer->undo.count = 0;
    if (transaction->grouping != GROUPING_LONE)
        writer->reached = transaction->position;
    if (writer->steps.count)
        steps_settle(writer, true);
    writer->last_whole_size = writer->last_size;
    writer->whole_epoch = writer->epoch;
    writer->whole_version_end = writer->extent.version_end;
    writer->extent.whole_end = writer->extent.end;
    writer->extent.whole_end_offset = writer->extent.end_offset;
    if (store->rows)
        row_index_rotate(store->rows, writer->extent.end_offset, true);
}

static void count_change(Transaction *transaction, const Event *event)
{
    transaction->changes++;
    for (TableSummary *table = transaction->tables; table < transaction->tables + SUMMARY_TABLES;
         table++)
        if (table->table == event->relation->table || !table->relation) {
            table->table = event->relation->table;
            table->relation = event->relation->id;
            table->updates += event->kind == EVENT_UPDATE;
            table->deletes += event->kind == EVENT_DELETE;
            table->inserts += event->kind == EVENT_INSERT || event->kind == EVENT_READ;
            return;
        }
    transaction->more_tables = true;
}

static void link_row(Store *store, const Event *event, StoreOffset offset, FrameHeader *header)
{
    /* Under no identity a key can change unseen, and a delete names no row. */
    uint64_t hash =
        event->relation->identity == IDENTITY_NOTHING ? 0 : change_key_hash(event, SIDE_BEFORE);
    if (hash == 0) {
        if (relation_has_key(event->relation) && event->relation->identity != IDENTITY_NOTHING)
            writer_forget_rows(&store->writer, event->relation->table);
        return;
    }
    row_index_rotate(store->rows, offset, false);
    StoreOffset previous = row_index_put(store->rows, hash, offset);
    header->row_tag = row_tag_of(hash);
    header->row_back =
        previous == OFFSET_NONE ? 0 : (uint32_t)MIN(offset - previous, ROW_TOO_FAR_BACK);
    uint64_t new_hash = event->before && event->after ? change_key_hash(event, SIDE_AFTER) : hash;
    if (new_hash && new_hash != hash)
        row_index_put(store->rows, new_hash, offset);
}

void writer_append(Store *store, const Frame *frame, const Event *event)
{
    StoreWriter *writer = &store->writer;
    Transaction *transaction = &writer->open;
    StoreOffset offset = writer->extent.end_offset;
    assert(writer->is_open && frame->kind == event->kind);
    if (event->kind != EVENT_BEGIN && event->kind != EVENT_COMMIT) {
        transaction->events++;
        transaction->kinds |= 1U << event->kind;
    }
    FrameHeader header = {
        .position = frame->position,
        .raw_length = (uint32_t)frame->raw.length,
        .context_length = (uint32_t)frame->context.length,
        .back = writer->last_size,
        .relation = frame->relation ? frame->relation->id : 0,
        .transaction = (uint32_t)transaction->number,
        .ordinal = transaction->events,
        .kind = (uint8_t)frame->kind,
        .format = (uint8_t)frame->format,
    };
    if (event_is_row_change(event->kind)) {
        count_change(transaction, event);
        writer->extent.changes++;
        if (store->rows && !transaction_is_undecided(transaction))
            link_row(store, event, offset, &header);
        header.epoch = writer_epoch_of(writer, event->relation->table);
    }
    const Slice parts[] = {{(const char *)&header, HEADER_SIZE}, frame->context, frame->raw};
    spool_append(store->frames, parts, COUNT_OF(parts));
    writer->last_size = (uint32_t)(HEADER_SIZE + frame->context.length + frame->raw.length);
    writer->extent.end_offset += writer->last_size;
    transaction->last = offset;
    transaction->end = writer->extent.end_offset;
    transaction->position = event->position;
    transaction->time = event->time ? event->time : transaction->time;
}

static void commit(Store *store, const Frame *frame, const Event *event)
{
    Transaction *transaction = &store->writer.open;
    if (store->writer.steps.count && !transaction_is_undecided(transaction))
        steps_place_at_commit(store);
    writer_append(store, frame, event);
    if (!transaction_is_undecided(transaction))
        transaction->state = event->boundary.state;
    transaction->commit_lsn = event->boundary.commit_lsn;
    close_transaction(store);
}

static void put_own(Store *store, const Event *event)
{
    Frame frame = frame_of(event, FORMAT_NONE, &store->writer.context);
    if (event->kind == EVENT_COMMIT) {
        commit(store, &frame, event);
        return;
    }
    open_transaction(store, &frame, event);
    writer_append(store, &frame, event);
}

void writer_put_schema_event(Store *store, const Event *event)
{
    StoreWriter *writer = &store->writer;
    Frame frame =
        frame_of(event, event->raw.length ? FORMAT_PGOUTPUT : FORMAT_NONE, &writer->context);
    bool is_alone = !writer->is_open;
    if (is_alone)
        open_transaction(store, &frame, event);
    writer_track_schema_event(store, event);
    writer_append(store, &frame, event);
    if (is_alone)
        close_transaction(store);
}

static bool makes_statement_events(const Store *store, const Frame *frame)
{
    const WireFormat *format = wire_format_of(frame->format);
    return store->options.detect_schema && store->options.reads_statements &&
           !(format && format->has_schema_events);
}

void store_put(Store *store, const Frame *frame, const Event *event)
{
    StoreWriter *writer = &store->writer;
    /* A capture can be cut anywhere, so either end of a transaction may be missing. */
    if (event->kind == EVENT_BEGIN && writer->is_open)
        put_own(store, &(Event){.kind = EVENT_COMMIT, .boundary.state = TRANSACTION_CUT_SHORT});
    if (!writer->is_open && (event->kind == EVENT_COMMIT || event_is_row_change(event->kind)))
        put_own(store, &(Event){.kind = EVENT_BEGIN, .boundary.grouping = GROUPING_BATCH});
    if (event->kind == EVENT_COMMIT) {
        commit(store, frame, event);
        return;
    }
    if (event->kind == EVENT_BEGIN && writer->steps.count)
        steps_place_before(store, event);
    if (!writer->is_open)
        open_transaction(store, frame, event);
    if (!transaction_is_undecided(&writer->open))
        writer_track_tables(store, frame, event);
    writer_append(store, frame, event);
    if (event->kind == EVENT_MESSAGE && event_holds_ddl(event) &&
        !transaction_is_undecided(&writer->open))
        statements_take(store, event, makes_statement_events(store, frame));
    if (event->kind == EVENT_GAP && event->gap_from > event->position)
        writer->extent.era_start = writer->open.number;
    if (writer->open.grouping == GROUPING_LONE)
        close_transaction(store);
}

static StoreOffset earlier_offset_of_row(void *context, StoreOffset offset)
{
    const Store *store = context;
    FrameHeader header = {0};
    bool linked = spool_read(store->frames, offset, &header, HEADER_SIZE) && header.row_back &&
                  header.row_back != ROW_TOO_FAR_BACK;
    return linked ? offset - header.row_back : OFFSET_NONE;
}

static void assert_is_in_order(const StoreExtent *extent)
{
    assert(extent->first <= extent->whole_end && extent->whole_end <= extent->end);
    assert(extent->end - extent->whole_end <= 1);
    assert(extent->start_offset <= extent->whole_end_offset);
    assert(extent->whole_end_offset <= extent->end_offset);
    assert(extent->first_version <= extent->version_end);
    assert(extent->dropped_changes <= extent->changes);
}

/* The start of the extent is moved by whoever drops, and the rest by the writer. */
static void publish(Store *store)
{
    StoreExtent *extent = &store->writer.extent;
    pthread_mutex_lock(&store->lock);
    extent->first = store->published.first;
    extent->start_offset = store->published.start_offset;
    extent->first_version = store->published.first_version;
    extent->dropped_changes = store->published.dropped_changes;
    extent->dropped_transactions = store->published.dropped_transactions;
    extent->dropped_until = store->published.dropped_until;
    assert_is_in_order(extent);
    store->published = *extent;
    store->published_open = store->writer.open;
    pthread_mutex_unlock(&store->lock);
}

void store_detect_schema(Store *store)
{
    store->options.detect_schema = true;
}

bool store_reads_rows(const Store *store)
{
    return store->rows;
}

void store_retract(Store *store)
{
    StoreWriter *writer = &store->writer;
    if (!writer->is_open)
        return;
    StoreOffset cut = writer->open.first;
    writer->is_open = false;
    writer->last_size = writer->last_whole_size;
    writer->extent.end = writer->extent.whole_end;
    assert(cut == writer->extent.whole_end_offset);
    writer->epoch = writer->whole_epoch;
    writer->extent.version_end = writer->whole_version_end;
    writer->extent.end_offset = cut;
    writer->extent.changes = writer->open.changes_before;
    writer->extent.transactions = writer->open.transactions_before;
    writer->extent.generation = ++store->generation;
    publish(store);

    writer_undo_tracking(store, cut);
    steps_settle(writer, false);
    if (store->rows && !row_index_retract(store->rows, cut, earlier_offset_of_row, store))
        writer->whole_epoch = ++writer->epoch;
    spool_truncate(store->versions, writer->whole_version_end * sizeof(RelationVersion));
    spool_truncate(store->frames, cut);
}

bool store_publish(Store *store, Error *error)
{
    publish(store);
    return spool_flush(store->frames, error) && spool_flush(store->transactions, error) &&
           spool_flush(store->versions, error) &&
           (!store->rows || row_index_flush(store->rows, error));
}
