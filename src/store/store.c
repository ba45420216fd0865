#include "store/store_private.h"

Store *store_create(const StreamInfo *info, RelationSet *relations, StoreOptions options)
{
    Store *store = xcalloc(1, sizeof *store);
    store->info = info;
    store->relations = relations;
    store->options = options;
    store->frames = spool_create(options.segment_size);
    store->transactions = spool_create(options.segment_size);
    store->rows = options.index_rows ? row_index_create(options.segment_size) : NULL;
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

void store_free(Store *store)
{
    StoreWriter *writer = &store->writer;
    for (size_t i = 0; i < writer->statements.count; i++)
        free(writer->statements.items[i].text);
    free(writer->statements.items);
    free(writer->tables.items);
    free(writer->undo.items);
    buffer_free(&writer->context);
    for (size_t i = 0; i < store->barriers.count; i++)
        free(store->barriers.items[i].items);
    free(store->barriers.items);
    free(store->versions.items);
    spool_free(store->frames);
    spool_free(store->transactions);
    row_index_free(store->rows);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

const StreamInfo *store_info(const Store *store)
{
    return store->info;
}

RelationSet *store_relations(const Store *store)
{
    return store->relations;
}

StoreExtent store_extent(Store *store)
{
    pthread_mutex_lock(&store->lock);
    StoreExtent extent = store->published;
    pthread_mutex_unlock(&store->lock);
    return extent;
}

bool store_transaction(Store *store, uint64_t number, Transaction *transaction)
{
    pthread_mutex_lock(&store->lock);
    bool whole = number < store->published.whole_end;
    bool exists = number >= store->published.first && number < store->published.end;
    if (exists && !whole)
        *transaction = store->published_open;
    pthread_mutex_unlock(&store->lock);
    return exists && (!whole || spool_read(store->transactions, number * sizeof *transaction,
                                           transaction, sizeof *transaction));
}

static uint64_t bisect(Store *store, bool by_offset, uint64_t after)
{
    StoreExtent extent = store_extent(store);
    uint64_t low = by_offset ? extent.first : MAX(extent.first, extent.era_start);
    uint64_t high = extent.whole_end;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        Transaction transaction;
        if (store_transaction(store, middle, &transaction) &&
            (by_offset ? transaction.end : transaction.position) > after)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

uint64_t store_first_after(Store *store, Position position)
{
    return bisect(store, false, position);
}

uint64_t store_transaction_at(Store *store, StoreOffset offset)
{
    return bisect(store, true, offset);
}

bool store_version(Store *store, size_t index, RelationVersion *version)
{
    pthread_mutex_lock(&store->lock);
    bool found = index < store->versions.count &&
                 store->versions.items[index].offset < store->published.end_offset;
    if (found)
        *version = store->versions.items[index];
    pthread_mutex_unlock(&store->lock);
    return found;
}

/* How many of the offsets are not after `offset`. */
static size_t rank_of(const Offsets *offsets, StoreOffset offset)
{
    size_t low = 0;
    for (size_t high = offsets->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (offsets->items[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void store_drop_before(Store *store, uint64_t number)
{
    Transaction last;
    if (number == 0 || !store_transaction(store, number - 1, &last) || !last.whole)
        return;
    pthread_mutex_lock(&store->lock);
    store->published.first = number;
    store->published.start_offset = last.end;
    for (size_t i = 0; i < store->barriers.count; i++)
        if (rank_of(&store->barriers.items[i], last.end) == store->barriers.items[i].count)
            store->barriers.items[i].count = 0;
    pthread_mutex_unlock(&store->lock);
    spool_drop_before(store->frames, last.end);
    spool_drop_before(store->transactions, number * sizeof last);
    if (store->rows)
        row_index_drop_before(store->rows, last.end);
}

void store_add_barrier(Store *store, uint32_t table, StoreOffset offset)
{
    if (!store->rows)
        return;
    pthread_mutex_lock(&store->lock);
    while (store->barriers.count <= table)
        ARRAY_PUSH(store->barriers, (Offsets){0});
    ARRAY_PUSH(store->barriers.items[table], offset);
    pthread_mutex_unlock(&store->lock);
}

bool store_has_barrier(Store *store, uint32_t table, StoreOffset from, StoreOffset to)
{
    const uint32_t tables[] = {0, table};
    bool found = false;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < COUNT_OF(tables) && tables[i] < store->barriers.count; i++)
        found |= rank_of(&store->barriers.items[tables[i]], from) !=
                 rank_of(&store->barriers.items[tables[i]], to);
    pthread_mutex_unlock(&store->lock);
    return found;
}
