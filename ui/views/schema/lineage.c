#include "ui/views/schema/lineage.h"

static void take_version(Lineage *lineage, Cursor *cursor, const RelationVersion *version,
                         bool *has_grown)
{
    while (lineage->tables.count <= version->relation->table)
        ARRAY_PUSH(lineage->tables, (TableLineage){0});
    TableLineage *table = &lineage->tables.items[version->relation->table];
    size_t count = table->versions.count;
    if (!count && version->is_schema_event && cursor_seek(cursor, version->offset) &&
        cursor_event(cursor)->kind == EVENT_SCHEMA)
        ARRAY_PUSH(table->versions, (Version){cursor->event.previous_relation, OFFSET_NONE,
                                              OFFSET_NONE, version->transaction});
    if (!count || version->is_schema_event)
        ARRAY_PUSH(table->versions,
                   (Version){version->relation,
                             version->is_schema_event ? version->offset : OFFSET_NONE, OFFSET_NONE,
                             version->transaction});
    Version *latest = &ARRAY_LAST(table->versions);
    if (!version->is_schema_event && latest->first_change == OFFSET_NONE)
        latest->first_change = version->offset;
    if (latest->event == OFFSET_NONE && !latest->relation->columns_proven)
        latest->relation = version->relation;
    *has_grown |= table->versions.count > count;
}

bool lineage_extend(Lineage *lineage, Cursor *cursor, int64_t deadline, bool *has_more)
{
    cursor_sync(cursor);
    bool has_changed = lineage->generation != cursor->extent.generation;
    if (has_changed) {
        lineage_free(lineage);
        lineage->generation = cursor->extent.generation;
    }
    RelationVersion version;
    while ((*has_more = store_version(cursor->store, lineage->versions, &version) &&
                        version.offset < cursor->extent.end_offset) &&
           clock_ms() < deadline) {
        take_version(lineage, cursor, &version, &has_changed);
        lineage->versions++;
    }
    return has_changed;
}

void lineage_free(Lineage *lineage)
{
    for (size_t i = 0; i < lineage->tables.count; i++)
        free(lineage->tables.items[i].versions.items);
    free(lineage->tables.items);
    *lineage = (Lineage){0};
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
    return described;
}

void live_catalog_ask(LiveCatalog *catalog, const SourceOptions *source, const Lineage *lineage,
                      Wakeup *done)
{
    live_catalog_free(catalog);
    size_t count = lineage->tables.count;
    LiveTable *tables = xcalloc(count, sizeof *tables);
    for (size_t i = 0; i < count; i++)
        if (lineage->tables.items[i].versions.count)
            tables[i].seen = ARRAY_LAST(lineage->tables.items[i].versions).relation;
    *catalog = (LiveCatalog){.source = *source, .tables = tables, .count = count};
    task_start(&catalog->task, describe_tables, done);
}

void live_catalog_free(LiveCatalog *catalog)
{
    task_cancel(&catalog->task);
    arena_free(&catalog->arena);
    free(catalog->tables);
    *catalog = (LiveCatalog){0};
}
