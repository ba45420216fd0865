/* Weighs the evidence for one table: the catalog first, then the WAL, and last its rows. */
#include "guard/guard_private.h"

/* It is read once for all tables. A failure to read it is kept as the reason for knowing less. */
static bool ask_wal(Guard *guard, Error *error)
{
    if (!guard->has_asked_wal) {
        guard->has_asked_wal = true;
        wal_evidence_free(&guard->wal);
        error_clear(&guard->wal_error);
        wal_evidence_gather(&guard->source->options, guard->position, &guard->survey,
                            guard->observer->cancel, &guard->wal, &guard->wal_error);
    }
    return guard->wal_error.kind != ERROR_CANCELLED || error_cancelled(error);
}

static void weigh_wal(const Guard *guard, GuardedTable *table)
{
    const WalEvent *first = NULL;
    for (size_t i = 0; i < guard->wal.events.count; i++) {
        const WalEvent *event = &guard->wal.events.items[i];
        if (event->table == table->now->oid &&
            event->position > MAX(table->evidence_after, table->joins_at) &&
            (!first || event->position < first->position))
            first = event;
    }
    if (!first)
        return;
    doubt_raise(&table->doubt, first->xid,
                first->kind == WAL_REWRITE
                    ? "was rewritten by ALTER TABLE, which sends no rows"
                    : "or a partition of it was truncated, which its publication does not send");
    table->doubt.position = first->position;
}

/* The WAL names a table as it was called at the time, and may start after the DDL. */
static bool wal_covers(const Guard *guard, const GuardedTable *table, const StorageDrift *drift)
{
    bool kept_name = table->baseline->named_xid == table->now->named_xid ||
                     table->baseline->owner != table->now->owner;
    bool starts_in_time =
        !drift->column_xid ||
        (guard->wal.oldest && !xid_precedes(drift->column_xid, guard->wal.oldest));
    return !guard->wal_error.message && kept_name && starts_in_time;
}

/* Sets `is_cleared` if ALTER TABLE is proved not to have rewritten it. */
static bool weigh_storage(Guard *guard, GuardedTable *table, const StorageDrift *drift,
                          bool *is_cleared, Error *error)
{
    *is_cleared = !drift->may_be_altered;
    if (!drift->may_be_altered && !drift->may_hide_truncate)
        return true;
    if (!ask_wal(guard, error))
        return false;
    weigh_wal(guard, table);
    if (table->doubt.reason)
        return true;
    const char *obstacle = guard->wal_error.message ? guard->wal_error.message : "it does not say";
    if (drift->was_altered)
        doubt_raise(&table->doubt, drift->xid, "was rewritten by ALTER TABLE, which sends no rows");
    else if (wal_covers(guard, table, drift))
        *is_cleared = true;
    else if (drift->may_hide_truncate)
        doubt_raise(&table->doubt, drift->xid,
                    "may have been truncated unsent; the WAL cannot settle that (%s)", obstacle);
    else if (drift->column_xid || !table->has_columns)
        doubt_raise(&table->doubt, drift->column_xid ? drift->column_xid : drift->xid,
                    "may have been rewritten by ALTER TABLE; the WAL cannot settle that (%s)",
                    obstacle);
    return true;
}

/* A new file has the default of a new column in its rows, and the catalog then forgets it. */
static bool weigh_new_column(Guard *guard, GuardedTable *table, const ColumnDefinition *column,
                             Xid written_before, Error *error)
{
    Source *source = guard->source;
    const char *name = column->column.name.data;
    bool is_filled = false;
    if (source->ops->has_older_values(source, table->now, column->column.name, written_before,
                                      &is_filled, error)) {
        if (is_filled)
            doubt_raise(&table->doubt, column->xid,
                        "gained the column \"%s\", with values that were not sent", name);
        return true;
    }
    if (error->kind != ERROR_FAILED)
        return false;
    doubt_raise(&table->doubt, column->xid,
                "gained the column \"%s\" and a new file, and its rows cannot be checked (%s)",
                name, error->message);
    error_clear(error);
    return true;
}

static bool weigh_new_file(Guard *guard, GuardedTable *table, Error *error)
{
    const TableDefinition *now = table->now;
    StorageDrift drift = drift_compare_storage(table->baseline, now);
    bool is_cleared = false;
    if (!drift.has_new_file)
        return true;
    if (!weigh_storage(guard, table, &drift, &is_cleared, error))
        return false;
    for (size_t i = 0; table->has_columns && !table->doubt.reason && i < now->column_count; i++) {
        const ColumnDefinition *column = &now->columns[i];
        bool keeps_fill = column->has_fill && now->heap_count == 1;
        if (!column->is_sent || keeps_fill ||
            definition_column_numbered(table->baseline, column->number))
            continue;
        Xid written_before = is_cleared ? column->xid : guard->survey.sight.running.end;
        if (!weigh_new_column(guard, table, column, written_before, error))
            return false;
    }
    return true;
}

/* The copy can give it its name only once the table that had that name is out of the way. */
static void weigh_name(Guard *guard, GuardedTable *table)
{
    const TableDefinition *now = table->now;
    GuardedTable *holder = guard_find_name(guard, now->schema, now->name);
    if (holder && holder != table && (holder->doubt.reason || !holder->now))
        doubt_raise(&table->doubt, now->named_xid, "has taken the place of another of that name");
}

static bool weigh(Guard *guard, GuardedTable *table, Error *error)
{
    guard_note_doubt(guard, table);
    if (table->doubt.reason || table->is_removed)
        return true;
    /* A table that came and went without a row leaves nothing in the copy. */
    if (!table->now && !table->has_columns) {
        guard_remove(guard, table);
        return true;
    }
    for (size_t i = 0; table->has_columns && i < table->baseline->heap_count; i++)
        guard_doubt_detached(guard, table->baseline->heaps[i].oid);
    DriftRules rules = guard->rules;
    rules.by_name &= table->has_columns;
    drift_compare_table(table->baseline, table->now, &rules, &table->doubt);
    if (table->now && table->has_columns)
        drift_compare_columns(table->baseline, table->now, &rules, &table->doubt);
    bool weighed = table->doubt.reason || !table->now || weigh_new_file(guard, table, error);
    guard_note_doubt(guard, table);
    return weighed;
}

static bool is_same(const TableDefinition *a, const TableDefinition *b)
{
    Buffer bytes[2] = {0};
    definition_write(&bytes[0], a);
    definition_write(&bytes[1], b);
    bool same = slice_equal(buffer_slice(&bytes[0]), buffer_slice(&bytes[1]));
    buffer_free(&bytes[0]);
    buffer_free(&bytes[1]);
    return same;
}

bool guard_install(Guard *guard, GuardedTable *table, const TableDefinition *baseline, Error *error)
{
    if (table->kept && is_same(baseline, table->baseline))
        return true;
    guard_set_baseline(guard, table, baseline);
    guard_forget_routes(guard);
    table->is_settled = false;
    return !table->has_columns || guard->keeper->fit(guard->keeper, table, error);
}

static bool take_in(Guard *guard, GuardedTable *table, Error *error)
{
    if (table->doubt.reason || table->is_removed)
        return true;
    weigh_name(guard, table);
    guard_note_doubt(guard, table);
    if (table->doubt.reason)
        return true;
    Arena arena = {0};
    const TableDefinition *merged = table->has_columns
                                        ? drift_merge(&arena, table->baseline, table->now)
                                        : drift_adopt(&arena, table->now);
    bool installed = guard_install(guard, table, merged, error);
    arena_free(&arena);
    return installed;
}

bool guard_examine(Guard *guard, GuardedTable *table, Error *error)
{
    return weigh(guard, table, error) && take_in(guard, table, error);
}

/* A copy of all tables has to have a new one from its first row on. */
static void admit(Guard *guard, const TableDefinition *now)
{
    TableDefinition newborn = *now;
    newborn.column_count = newborn.heap_count = 0;
    GuardedTable *table = guard_add(guard, guard->keeper->knows_all ? &newborn : now);
    table->is_born = table->is_complete = guard->keeper->knows_all;
    if (!table->is_born)
        return;
    if (!now->is_published_from_birth)
        doubt_raise(&table->doubt, now->publishing_xid,
                    "has joined the publication, and the rows that it had then were not sent");
    else if (now->was_renamed && guard->rules.filter)
        doubt_raise(&table->doubt, now->named_xid, "may have been outside the filter until now");
    guard_note_doubt(guard, table);
}

bool guard_examine_all(Guard *guard, Error *error)
{
    for (size_t i = 0; guard->keeper->wants_all && i < guard->survey.tables.count; i++) {
        const TableDefinition *now = &guard->survey.tables.items[i];
        if (!guard_find_oid(guard, now->oid) && guard_wants(guard, now))
            admit(guard, now);
    }
    bool sound = true;
    for (size_t i = 0; sound && i < guard->tables.count; i++)
        sound = weigh(guard, guard->tables.items[i], error);
    for (size_t i = 0; sound && i < guard->tables.count; i++)
        sound = take_in(guard, guard->tables.items[i], error);
    return sound;
}
