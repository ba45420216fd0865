/* The writer's side of the store: frames in, transactions and row links out. */
#include "store/store_private.h"

#include "model/change.h"

static void open_transaction(Store *store, const Event *event)
{
    Intake *intake = &store->intake;
    bool begins = event->kind == EVENT_BEGIN;
    intake->is_open = true;
    intake->open = (Transaction){
        .number = intake->extent.end++,
        .first = intake->extent.end_place,
        .changes_before = intake->extent.changes,
        .transactions_before = intake->extent.transactions,
        .grouping = begins ? event->boundary.grouping : GROUPING_LONE,
        .xid = begins ? event->boundary.xid : 0,
        .has_xid = begins && event->boundary.has_xid,
        .commit_lsn = begins ? event->boundary.commit_lsn : 0,
    };
    intake->open.run_start = intake->open.number;
    intake->extent.transactions += begins;
}

static void close_transaction(Store *store)
{
    Intake *intake = &store->intake;
    Transaction *transaction = &intake->open;
    transaction->whole = true;
    if (transaction->events == 0)
        transaction->run_start = intake->run_start;
    else
        intake->run_start = transaction->number + 1;
    spool_append(store->transactions, &(Slice){(const char *)transaction, sizeof *transaction}, 1);
    intake->is_open = false;
    intake->undo.count = 0;
    intake->last_whole_size = intake->last_size;
    intake->extent.whole_end = intake->extent.end;
    intake->extent.whole_end_place = intake->extent.end_place;
    if (store->rows)
        row_index_rotate(store->rows, intake->extent.end_place, true);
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

static void link_row(Store *store, const Event *event, Place place, FrameHeader *header)
{
    /* Under no identity a key can change unseen, and a delete names no row. */
    uint64_t hash =
        event->relation->identity == IDENTITY_NOTHING ? 0 : change_key_hash(event, SIDE_BEFORE);
    if (hash == 0) {
        if (relation_has_key(event->relation) && event->relation->identity != IDENTITY_NOTHING)
            store_add_barrier(store, event->relation->table, place);
        return;
    }
    row_index_rotate(store->rows, place, false);
    Place previous = row_index_put(store->rows, hash, place);
    header->row_tag = row_tag_of(hash);
    header->row_back =
        previous == PLACE_NONE ? 0 : (uint32_t)MIN(place - previous, ROW_TOO_FAR_BACK);
    uint64_t new_hash = event->before && event->after ? change_key_hash(event, SIDE_AFTER) : hash;
    if (new_hash && new_hash != hash)
        row_index_put(store->rows, new_hash, place);
}

void intake_append(Store *store, const Frame *frame, const Event *event)
{
    Intake *intake = &store->intake;
    Transaction *transaction = &intake->open;
    Place place = intake->extent.end_place;
    if (event->kind != EVENT_BEGIN && event->kind != EVENT_COMMIT) {
        transaction->events++;
        transaction->kinds |= 1U << event->kind;
    }
    FrameHeader header = {
        .position = frame->position,
        .raw_length = (uint32_t)frame->raw.length,
        .context_length = (uint32_t)frame->context.length,
        .back = intake->last_size,
        .relation = frame->relation ? frame->relation->id : 0,
        .transaction = (uint32_t)transaction->number,
        .ordinal = transaction->events,
        .kind = (uint8_t)frame->kind,
        .format = (uint8_t)frame->format,
    };
    if (event_is_row_change(event->kind)) {
        count_change(transaction, event);
        intake->extent.changes++;
        if (store->rows)
            link_row(store, event, place, &header);
    }
    const Slice parts[] = {{(const char *)&header, HEADER_SIZE}, frame->context, frame->raw};
    spool_append(store->frames, parts, COUNT_OF(parts));
    intake->last_size = (uint32_t)(HEADER_SIZE + frame->context.length + frame->raw.length);
    intake->extent.end_place += intake->last_size;
    transaction->last = place;
    transaction->end = intake->extent.end_place;
    transaction->position = event->position;
    transaction->time = event->time ? event->time : transaction->time;
}

static void commit(Store *store, const Frame *frame, const Event *event)
{
    Transaction *transaction = &store->intake.open;
    intake_append(store, frame, event);
    transaction->unfinished = event->boundary.unfinished;
    transaction->commit_lsn = event->boundary.commit_lsn;
    close_transaction(store);
}

static void put_own(Store *store, const Event *event)
{
    Frame frame = frame_of(event, FORMAT_NONE, &store->intake.context);
    if (event->kind == EVENT_COMMIT) {
        commit(store, &frame, event);
        return;
    }
    open_transaction(store, event);
    intake_append(store, &frame, event);
}

void store_put(Store *store, const Frame *frame, const Event *event)
{
    Intake *intake = &store->intake;
    /* A capture can be cut anywhere, so either end of a transaction may be missing. */
    if (event->kind == EVENT_BEGIN && intake->is_open)
        put_own(store, &(Event){.kind = EVENT_COMMIT, .boundary.unfinished = true});
    if (!intake->is_open && (event->kind == EVENT_COMMIT || event_is_row_change(event->kind)))
        put_own(store, &(Event){.kind = EVENT_BEGIN, .boundary.grouping = GROUPING_BATCH});
    if (event->kind == EVENT_COMMIT) {
        commit(store, frame, event);
        return;
    }
    if (!intake->is_open)
        open_transaction(store, event);
    intake_track_tables(store, frame, event);
    intake_append(store, frame, event);
    if (event->kind == EVENT_GAP && event->gap_from > event->position)
        intake->extent.era_start = intake->open.number;
    if (intake->open.grouping == GROUPING_LONE)
        close_transaction(store);
}

static Place earlier_sighting_of_row(void *context, Place place)
{
    const Store *store = context;
    FrameHeader header = {0};
    bool linked = spool_read(store->frames, place, &header, HEADER_SIZE) && header.row_back &&
                  header.row_back != ROW_TOO_FAR_BACK;
    return linked ? place - header.row_back : PLACE_NONE;
}

static void publish(Store *store)
{
    pthread_mutex_lock(&store->lock);
    store->intake.extent.first = store->published.first;
    store->intake.extent.start_place = store->published.start_place;
    store->published = store->intake.extent;
    store->published_open = store->intake.open;
    pthread_mutex_unlock(&store->lock);
}

void store_retract(Store *store)
{
    Intake *intake = &store->intake;
    if (!intake->is_open)
        return;
    Place cut = intake->open.first;
    intake->is_open = false;
    intake->last_size = intake->last_whole_size;
    intake->extent.end = intake->extent.whole_end;
    intake->extent.end_place = cut;
    intake->extent.changes = intake->open.changes_before;
    intake->extent.transactions = intake->open.transactions_before;
    intake->extent.generation = ++store->generation;
    publish(store);

    intake_undo_tracking(store, cut);
    if (store->rows && !row_index_retract(store->rows, cut, earlier_sighting_of_row, store))
        store_add_barrier(store, 0, cut);
    spool_truncate(store->frames, cut);
}

bool store_publish(Store *store, Error *error)
{
    publish(store);
    return spool_flush(store->frames, error) && spool_flush(store->transactions, error) &&
           (!store->rows || row_index_flush(store->rows, error));
}
