#include "store/store_private.h"

#include <assert.h>

Store *store_create(const StreamInfo *info, RelationSet *relations, StoreOptions options)
{
    Store *store = xcalloc(1, sizeof *store);
    store->info = info;
    store->relations = relations;
    store->options = options;
    store->frames = spool_create(options.segment_size);
    store->transactions = spool_create(options.segment_size);
    store->versions = spool_create(options.segment_size);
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
    for (size_t i = 0; i < writer->steps.count; i++)
        catalog_entry_free(writer->steps.items[i].step.today);
    free(writer->steps.items);
    free(writer->tables.items);
    free(writer->undo.items);
    buffer_free(&writer->context);
    free(store->dropped_versions.items);
    spool_free(store->versions);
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

static uint64_t end_of(const Transaction *transaction, bool by_offset)
{
    if (by_offset)
        return transaction->end;
    return transaction_is_undecided(transaction) ? UINT64_MAX : transaction->position;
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
            end_of(&transaction, by_offset) > after)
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

bool store_version(Store *store, uint64_t number, RelationVersion *version)
{
    return number < store_extent(store).version_end &&
           spool_read(store->versions, number * sizeof *version, version, sizeof *version);
}

const Relation *store_dropped_version(Store *store, uint32_t table)
{
    pthread_mutex_lock(&store->lock);
    const Relation *relation =
        table < store->dropped_versions.count ? store->dropped_versions.items[table] : NULL;
    pthread_mutex_unlock(&store->lock);
    return relation;
}

/* Gives the number of the first version that stays. */
static uint64_t drop_versions(Store *store, StoreOffset start)
{
    uint64_t number = store_extent(store).first_version;
    for (RelationVersion version; store_version(store, number, &version); number++) {
        if (version.offset >= start)
            break;
        pthread_mutex_lock(&store->lock);
        while (store->dropped_versions.count <= version.relation->table)
            ARRAY_PUSH(store->dropped_versions, NULL);
        store->dropped_versions.items[version.relation->table] = version.relation;
        pthread_mutex_unlock(&store->lock);
    }
    return number;
}

void store_drop_before(Store *store, uint64_t number)
{
    Transaction last;
    if (number == 0 || !store_transaction(store, number - 1, &last) || !last.whole)
        return;
    uint64_t first_version = drop_versions(store, last.end);

    pthread_mutex_lock(&store->lock);
    StoreExtent *extent = &store->published;
    assert(number > extent->first && number <= extent->whole_end);
    assert(last.end > extent->start_offset && last.end <= extent->whole_end_offset);
    extent->first = number;
    extent->start_offset = last.end;
    extent->first_version = first_version;
    extent->dropped_changes = last.changes_before + last.changes;
    extent->dropped_transactions = last.transactions_before + (last.grouping != GROUPING_LONE);
    extent->dropped_until = last.time;
    pthread_mutex_unlock(&store->lock);

    spool_drop_before(store->frames, last.end);
    spool_drop_before(store->transactions, number * sizeof last);
    spool_drop_before(store->versions, first_version * sizeof(RelationVersion));
    if (store->rows)
        row_index_drop_before(store->rows, last.end);
}

uint64_t store_segment_size(const Store *store)
{
    return store->options.segment_size;
}
