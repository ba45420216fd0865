/* The tables that a guard knows, and how they come to be known. */
#include "guard/guard_private.h"

#include "base/wire.h"

static Slice oid_key(const uint32_t *oid)
{
    return (Slice){(const char *)oid, sizeof *oid};
}

static Buffer name_key(Slice schema, Slice name)
{
    Buffer key = {0};
    wire_put_counted(&key, schema);
    buffer_add_slice(&key, name);
    return key;
}

static void *get_named(const Map *map, Slice schema, Slice name)
{
    Buffer key = name_key(schema, name);
    void *found = map_get(map, buffer_slice(&key));
    buffer_free(&key);
    return found;
}

static void put_named(Map *map, const TableDefinition *table, void *value)
{
    Buffer key = name_key(table->schema, table->name);
    map_put(map, buffer_slice(&key), value);
    buffer_free(&key);
}

GuardedTable *guard_find_oid(const Guard *guard, uint32_t oid)
{
    GuardedTable *table = map_get(&guard->tables_by_oid, oid_key(&oid));
    return table && !table->is_removed ? table : NULL;
}

GuardedTable *guard_find_name(const Guard *guard, Slice schema, Slice name)
{
    GuardedTable *table = get_named(&guard->tables_by_name, schema, name);
    bool has_name = table && slice_equal(table->baseline->schema, schema) &&
                    slice_equal(table->baseline->name, name);
    return has_name && !table->is_removed ? table : NULL;
}

/* A relation from test_decoding has the OID of today's table of that name. */
static bool goes_by_name(const Guard *guard, const Relation *relation)
{
    return !relation->oid || !guard->has_oids;
}

const TableDefinition *guard_find_surveyed(Guard *guard, const Relation *relation)
{
    if (goes_by_name(guard, relation))
        return get_named(&guard->surveyed_names, relation->schema, relation->name);
    return survey_find(&guard->survey, relation->oid);
}

GuardedTable *guard_find(Guard *guard, const Relation *relation)
{
    if (!goes_by_name(guard, relation))
        return guard_find_oid(guard, relation->oid);
    GuardedTable *table = guard_find_name(guard, relation->schema, relation->name);
    const TableDefinition *now = guard_find_surveyed(guard, relation);
    return table || !now ? table : guard_find_oid(guard, now->oid);
}

bool guard_wants(const Guard *guard, const TableDefinition *table)
{
    return filter_admits_table(guard->rules.filter, table->schema, table->name);
}

void guard_forget_routes(Guard *guard)
{
    guard->routes.count = 0;
    guard->has_sought_renames = false;
    arena_reset(&guard->route_arena);
}

void guard_index_survey(Guard *guard)
{
    map_free(&guard->surveyed_names, NULL);
    guard->surveyed_names = (Map){0};
    for (size_t i = 0; i < guard->survey.tables.count; i++)
        put_named(&guard->surveyed_names, &guard->survey.tables.items[i],
                  &guard->survey.tables.items[i]);
    for (size_t i = 0; i < guard->tables.count; i++) {
        GuardedTable *table = guard->tables.items[i];
        table->now = survey_find(&guard->survey, table->baseline->oid);
    }
    guard_forget_routes(guard);
}

void guard_set_baseline(Guard *guard, GuardedTable *table, const TableDefinition *baseline)
{
    Arena arena = {0};
    table->baseline = definition_copy(&arena, baseline);
    arena_free(&table->arena);
    table->arena = arena;
    /* Rows under the name of a table in doubt must go on meeting that doubt. */
    const GuardedTable *holder =
        guard_find_name(guard, table->baseline->schema, table->baseline->name);
    if (!holder || !holder->doubt.reason)
        put_named(&guard->tables_by_name, table->baseline, table);
}

GuardedTable *guard_add(Guard *guard, const TableDefinition *baseline)
{
    GuardedTable *table = xcalloc(1, sizeof *table);
    guard_set_baseline(guard, table, baseline);
    table->now = survey_find(&guard->survey, baseline->oid);
    ARRAY_PUSH(guard->tables, table);
    map_put(&guard->tables_by_oid, oid_key(&baseline->oid), table);
    return table;
}

GuardedTable *guard_find_or_add(Guard *guard, const TableDefinition *now)
{
    GuardedTable *table = guard_find_oid(guard, now->oid);
    return table ? table : guard_add(guard, now);
}

void guard_doubt_detached(Guard *guard, uint32_t partition)
{
    const TableDefinition *now = survey_find(&guard->survey, partition);
    if (!now || !guard_wants(guard, now) || guard_find_oid(guard, partition))
        return;
    GuardedTable *table = guard_add(guard, now);
    doubt_raise(&table->doubt, 0, "was a partition, and its rows were sent as another table's");
    guard_note_doubt(guard, table);
}

void guard_note_doubt(Guard *guard, GuardedTable *table)
{
    for (size_t i = 0; i < guard->doubtful.count; i++)
        if (guard->doubtful.items[i] == table)
            return;
    if (!table->doubt.reason)
        return;
    ARRAY_PUSH(guard->doubtful, table);
    /* It keeps its name in the copy, though a newer table may have been listed under it. */
    if (table->kept)
        put_named(&guard->tables_by_name, table->baseline, table);
}

GuardedTable *guard_table_at(const Guard *guard, size_t index)
{
    return index < guard->tables.count ? guard->tables.items[index] : NULL;
}

void guard_remove(Guard *guard, GuardedTable *table)
{
    table->is_removed = table->is_reported = true;
    replace_string(&table->doubt.reason, NULL);
    guard_forget_routes(guard);
}

GuardedTable *guard_restore(Guard *guard, Slice bytes)
{
    Arena arena = {0};
    const TableDefinition *baseline = definition_read(&arena, bytes);
    GuardedTable *table = baseline ? guard_add(guard, baseline) : NULL;
    if (table)
        table->has_columns = true;
    arena_free(&arena);
    return table;
}

GuardedTable *guard_adopt(Guard *guard, const TableDefinition *now, Error *error)
{
    Arena arena = {0};
    GuardedTable *table = guard_add(guard, drift_adopt(&arena, now));
    arena_free(&arena);
    table->has_columns = table->is_complete = table->is_settled = true;
    return guard->keeper->fit(guard->keeper, table, error) ? table : NULL;
}

bool guard_adopt_all(Guard *guard, Error *error)
{
    for (size_t i = 0; i < guard->survey.tables.count; i++) {
        const TableDefinition *now = &guard->survey.tables.items[i];
        if (guard_wants(guard, now) && !guard_adopt(guard, now, error))
            return false;
    }
    return true;
}

static bool was_touched(const TableDefinition *table, XidRange window)
{
    bool touched = xid_in(window, table->xid) || xid_in(window, table->named_xid) ||
                   xid_in(window, table->key_xid) || xid_in(window, table->publishing_xid);
    for (size_t i = 0; i < table->column_count; i++)
        touched |=
            xid_in(window, table->columns[i].xid) || xid_in(window, table->columns[i].type_xid);
    for (size_t i = 0; i < table->heap_count; i++)
        touched |= xid_in(window, table->heaps[i].file_xid) ||
                   xid_in(window, table->heaps[i].attached_xid);
    return touched;
}

/* A slot's catalog_xmin lags, so DDL after it may have been consumed already. The WAL tells. */
static bool find_window(Guard *guard, Error *error)
{
    const Survey *survey = &guard->survey;
    if (guard->has_window)
        return true;
    guard->has_window = true;
    Xid end = survey->sight.running.end;
    guard->window = (XidRange){survey->oldest_pending ? survey->oldest_pending : end, end};
    bool matters = false;
    for (size_t i = 0; !matters && i < survey->tables.count; i++)
        matters = guard_wants(guard, &survey->tables.items[i]) &&
                  was_touched(&survey->tables.items[i], guard->window);
    WalEvidence wal = {0};
    if (matters && wal_evidence_gather(&guard->source->options, guard->position, NULL,
                                       guard->observer->cancel, &wal, error))
        guard->window.first = wal.oldest ? wal.oldest : end;
    wal_evidence_free(&wal);
    if (error->kind == ERROR_CANCELLED)
        return false;
    error_clear(error);
    return true;
}

static GuardedTable *assume(Guard *guard, const TableDefinition *now, const Relation *shown)
{
    Arena arena = {0};
    Doubt doubt = {0};
    GuardedTable *table =
        guard_add(guard, drift_assume(&arena, now, shown, guard->window, &guard->rules, &doubt));
    arena_free(&arena);
    table->has_columns = true;
    table->is_assumed = !shown;
    table->doubt = doubt;
    guard_note_doubt(guard, table);
    return table;
}

GuardedTable *guard_assume(Guard *guard, const Relation *shown, Error *error)
{
    if (!find_window(guard, error))
        return NULL;
    const TableDefinition *now = guard_find_surveyed(guard, shown);
    bool is_same = now && (!shown->oid || shown->oid == now->oid);
    GuardedTable *table = is_same ? assume(guard, now, shown)
                                  : guard_add(guard, &(TableDefinition){.oid = shown->oid});
    TableDefinition named = *table->baseline;
    named.schema = shown->schema;
    named.name = shown->name;
    guard_set_baseline(guard, table, &named);
    table->has_columns = true;
    if (!is_same)
        doubt_raise(&table->doubt, 0, "was dropped or replaced, or its changes are no longer sent");
    guard_note_doubt(guard, table);
    return table;
}

bool guard_assume_all(Guard *guard, Error *error)
{
    if (!find_window(guard, error))
        return false;
    for (size_t i = 0; i < guard->survey.tables.count; i++) {
        const TableDefinition *now = &guard->survey.tables.items[i];
        if (guard_wants(guard, now) && !xid_in(guard->window, now->created_xid))
            assume(guard, now, NULL);
    }
    return true;
}
