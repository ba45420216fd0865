#include "ui/views/schema/lineage.h"

static void take_sighting(Lineage *lineage, Cursor *cursor, const Sighting *sighting,
                          bool *has_grown)
{
    while (lineage->tables.count <= sighting->relation->table)
        ARRAY_PUSH(lineage->tables, (TableLineage){0});
    TableLineage *table = &lineage->tables.items[sighting->relation->table];
    size_t count = table->versions.count;
    if (!count && sighting->is_schema_event && cursor_seek(cursor, sighting->place) &&
        cursor_event(cursor)->kind == EVENT_SCHEMA)
        ARRAY_PUSH(table->versions, (Version){cursor->event.previous_relation, PLACE_NONE,
                                              PLACE_NONE, sighting->transaction});
    if (!count || sighting->is_schema_event)
        ARRAY_PUSH(table->versions,
                   (Version){sighting->relation,
                             sighting->is_schema_event ? sighting->place : PLACE_NONE, PLACE_NONE,
                             sighting->transaction});
    Version *latest = &ARRAY_LAST(table->versions);
    if (!sighting->is_schema_event && latest->first_change == PLACE_NONE)
        latest->first_change = sighting->place;
    if (latest->event == PLACE_NONE && !latest->relation->columns_proven)
        latest->relation = sighting->relation;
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
    Sighting sighting;
    while ((*has_more = store_sighting(cursor->store, lineage->sightings, &sighting) &&
                        sighting.place < cursor->extent.end_place) &&
           clock_ms() < deadline) {
        take_sighting(lineage, cursor, &sighting, &has_changed);
        lineage->sightings++;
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

static bool describe_tables(Errand *errand)
{
    LiveCatalog *catalog = (LiveCatalog *)errand;
    Source *source = source_open(&catalog->source, errand->observer.cancel, &errand->error);
    bool described = source;
    for (size_t i = 0; described && i < catalog->count; i++) {
        LiveTable *table = &catalog->tables[i];
        described = !table->seen || source->ops->describe(source, &catalog->arena, table->seen,
                                                          &table->live, &errand->error);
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
    errand_start(&catalog->errand, describe_tables, done);
}

void live_catalog_free(LiveCatalog *catalog)
{
    errand_cancel(&catalog->errand);
    arena_free(&catalog->arena);
    free(catalog->tables);
    *catalog = (LiveCatalog){0};
}
