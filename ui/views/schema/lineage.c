#include "ui/views/schema/lineage.h"

#include "source/kinds.h"

static TableLineage *table_of(Lineage *lineage, const Relation *relation)
{
    while (lineage->tables.count <= relation->table)
        ARRAY_PUSH(lineage->tables, (TableLineage){0});
    return &lineage->tables.items[relation->table];
}

static void take_version(Lineage *lineage, Cursor *cursor, const RelationVersion *version,
                         bool *has_grown)
{
    TableLineage *table = table_of(lineage, version->relation);
    size_t count = table->versions.count;
    bool is_step = version->is_schema_event && cursor_seek(cursor, version->offset) &&
                   cursor_event(cursor)->kind == EVENT_SCHEMA;
    Version own = {version->relation, OFFSET_NONE, OFFSET_NONE, version->transaction};
    const Relation *previous = is_step ? cursor->event.previous_relation : NULL;
    if (previous && !count && !relation_is_absent(previous))
        ARRAY_PUSH(table->versions,
                   (Version){previous, OFFSET_NONE, OFFSET_NONE, version->transaction});
    /* The event knows more of the table than its rows did. */
    if (previous && count == 1 && previous->is_defined && previous->columns_proven &&
        !previous->is_absent && table->versions.items[0].event == OFFSET_NONE)
        table->versions.items[0].relation = previous;
    if (is_step) {
        own.event = version->offset;
        own.xids = cursor->event.provenance.xids;
        ARRAY_PUSH(lineage->steps, (Entry){version->relation->table, table->versions.count});
    }
    if (!count || is_step)
        ARRAY_PUSH(table->versions, own);
    Version *latest = &ARRAY_LAST(table->versions);
    if (!version->is_schema_event && latest->first_change == OFFSET_NONE)
        latest->first_change = version->offset;
    if (latest->event == OFFSET_NONE && !latest->relation->columns_proven)
        latest->relation = version->relation;
    *has_grown |= table->versions.count > count;
}

/* Each table starts with the version that it had where the store now starts. */
static void start_again(Lineage *lineage, const Cursor *cursor)
{
    lineage_free(lineage);
    lineage->generation = cursor->extent.generation;
    lineage->first = lineage->next = cursor->extent.first_version;
    uint32_t most_tables = relation_set_count(store_relations(cursor->store));
    for (uint32_t table = 1; table <= most_tables; table++) {
        const Relation *relation = store_dropped_version(cursor->store, table);
        if (!relation)
            continue;
        TableLineage *own = table_of(lineage, relation);
        ARRAY_PUSH(own->versions, (Version){relation, OFFSET_NONE, 0, UINT64_MAX});
    }
}

bool lineage_extend(Lineage *lineage, Cursor *cursor, int64_t deadline, bool *has_more)
{
    cursor_sync(cursor);
    const StoreExtent *extent = &cursor->extent;
    bool has_changed =
        lineage->generation != extent->generation || lineage->first != extent->first_version;
    if (has_changed)
        start_again(lineage, cursor);
    for (; lineage->next < extent->version_end && clock_ms() < deadline; lineage->next++) {
        RelationVersion version;
        if (store_version(cursor->store, lineage->next, &version))
            take_version(lineage, cursor, &version, &has_changed);
    }
    *has_more = lineage->next < extent->version_end;
    return has_changed;
}

void lineage_free(Lineage *lineage)
{
    for (size_t i = 0; i < lineage->tables.count; i++)
        free(lineage->tables.items[i].versions.items);
    free(lineage->tables.items);
    free(lineage->steps.items);
    memset(lineage, 0, sizeof *lineage);
}

static bool describe_tables(ViewTask *task)
{
    LiveCatalog *catalog = (LiveCatalog *)task;
    Source *source = source_open(&catalog->source, task->observer.cancel, &task->error);
    bool described = source;
    for (size_t i = 0; described && i < catalog->count; i++) {
        LiveTable *table = &catalog->tables[i];
        described = !table->seen || source->ops->describe(source, &catalog->arena, table->seen,
                                                          &table->live, &task->error);
    }
    source_close(source);
    if (described && catalog->source.subscription)
        catalog->subscriber =
            subscriber_schema_fetch(&catalog->source, task->observer.cancel, &task->error);
    return !task->error.message;
}

void live_catalog_ask(LiveCatalog *catalog, const SourceOptions *source, const Lineage *lineage,
                      Wakeup *done)
{
    live_catalog_free(catalog);
    size_t count = lineage->tables.count;
    LiveTable *tables = xcalloc(count, sizeof *tables);
    for (size_t i = 0; i < count; i++) {
        const TableLineage *table = &lineage->tables.items[i];
        /* Once an event has defined a table, the next will follow unasked. */
        if (table->versions.count && !ARRAY_LAST(table->versions).relation->is_defined)
            tables[i].seen = ARRAY_LAST(table->versions).relation;
    }
    *catalog = (LiveCatalog){.source = *source, .tables = tables, .count = count};
    task_start(&catalog->task, describe_tables, done);
}

void live_catalog_free(LiveCatalog *catalog)
{
    task_cancel(&catalog->task);
    arena_free(&catalog->arena);
    free(catalog->tables);
    subscriber_schema_free(catalog->subscriber);
    *catalog = (LiveCatalog){0};
}
