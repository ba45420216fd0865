/* Finds the table and the columns of the copy that a change belongs to. */
#include "guard/guard_private.h"

static XidRange from_now_on(const Guard *guard)
{
    return (XidRange){guard->xid, guard->survey.sight.running.end};
}

/* Rows that go nowhere may be those of a table that has another name by now. */
static void seek_renamed_tables(Guard *guard)
{
    if (guard->has_sought_renames || !guard->rules.by_name)
        return;
    guard->has_sought_renames = true;
    for (size_t i = 0; i < guard->survey.tables.count; i++) {
        const TableDefinition *now = &guard->survey.tables.items[i];
        GuardedTable *table = guard_find_oid(guard, now->oid);
        if (!now->was_renamed || !xid_in(from_now_on(guard), now->named_xid) ||
            (table && table->has_columns) || !guard_wants(guard, now))
            continue;
        table = table ? table : guard_add(guard, now);
        doubt_raise(&table->doubt, guard->xid, "was renamed, and has changes under its old name");
        guard_note_doubt(guard, table);
    }
}

static bool report_renamed_tables(Guard *guard, Error *error)
{
    size_t known = guard->doubtful.count;
    seek_renamed_tables(guard);
    for (size_t i = known; i < guard->doubtful.count; i++)
        if (!guard_report(guard, guard->doubtful.items[i], error))
            return false;
    return true;
}

/* The copy has no row of it yet, so only the DDL from here on matters. */
static bool meet_first_row(Guard *guard, GuardedTable *table, const Relation *relation,
                           Error *error)
{
    Arena arena = {0};
    guard_set_baseline(guard, table,
                       drift_assume(&arena, table->now, relation, from_now_on(guard), &guard->rules,
                                    &table->doubt));
    arena_free(&arena);
    table->has_columns = true;
    table->evidence_after = guard->position;
    guard->is_settled = false;
    guard_note_doubt(guard, table);
    if (!guard_examine(guard, table, error))
        return false;
    /* The rows before the DDL still go into the copy, if that has room for them. */
    bool has_name = guard_find_name(guard, table->now->schema, table->now->name) == table;
    return table->kept || !has_name || guard->keeper->fit(guard->keeper, table, error);
}

/* Or those of a table whose schema has. */
static bool report_renamed_schemas(Guard *guard, const Relation *relation, Error *error)
{
    for (size_t i = 0; guard->rules.by_name && i < guard->survey.tables.count; i++) {
        const TableDefinition *now = &guard->survey.tables.items[i];
        bool may_be_it =
            slice_equal(now->name, relation->name) && xid_in(from_now_on(guard), now->schema_xid);
        if (!may_be_it || !guard_wants(guard, now))
            continue;
        GuardedTable *table = guard_find_or_add(guard, now);
        if (guard->transaction_end <= table->joins_at)
            continue;
        doubt_raise(&table->doubt, guard->xid, "has changes under another name of its schema");
        if (!guard_report(guard, table, error))
            return false;
    }
    return true;
}

static bool meet_unknown_table(Guard *guard, const Relation *relation, Error *error)
{
    if (!report_renamed_tables(guard, error) || !report_renamed_schemas(guard, relation, error))
        return false;
    if (!filter_admits_table(guard->rules.filter, relation->schema, relation->name))
        return true;
    if (guard->keeper->follows_ddl) {
        observer_notice(guard->observer,
                        "leaving out the changes of \"%s.%s\", which is no longer a table whose "
                        "changes are sent",
                        relation->schema.data, relation->name.data);
        return true;
    }
    GuardedTable *table =
        guard_add(guard, &(TableDefinition){relation->oid, .schema = relation->schema,
                                            .name = relation->name});
    doubt_raise(&table->doubt, 0, "was dropped or renamed, or its changes are no longer sent");
    return guard_report(guard, table, error);
}

static bool lead_to(Guard *guard, GuardedTable *table, const Relation *relation, EventKind kind,
                    KnownRoute *known, Error *error)
{
    const Doubt *doubt = &table->doubt;
    bool is_placed = doubt->xid || doubt->position;
    known->route.table = table;
    if (doubt->reason && (!is_placed || !table->kept || guard_has_reached(guard, doubt)))
        return guard_report(guard, table, error);
    if (kind == EVENT_TRUNCATE) {
        known->route.relation = relation;
        return true;
    }
    known->route.relation = drift_map(&guard->route_arena, table->baseline, relation,
                                      known->is_whole, guard->xid, &table->doubt);
    known->is_known = known->route.relation;
    return known->is_known || guard_report(guard, table, error);
}

static bool find_route(Guard *guard, const Relation *relation, EventKind kind, KnownRoute *known,
                       Error *error)
{
    GuardedTable *table = guard_find(guard, relation);
    const TableDefinition *now = table ? table->now : guard_find_surveyed(guard, relation);
    if (!table && (!now || !guard_wants(guard, now))) {
        *known = (KnownRoute){.is_known = true, .is_whole = true};
        return now ? report_renamed_tables(guard, error)
                   : meet_unknown_table(guard, relation, error);
    }
    if (table && table->joins_at && guard->transaction_end <= table->joins_at)
        return report_renamed_tables(guard, error);
    bool is_first = !table || !table->has_columns;
    bool adds_row = kind != EVENT_DELETE && kind != EVENT_TRUNCATE;
    if (is_first && !adds_row)
        return true;
    bool took_name_later = now && now->was_renamed && xid_in(from_now_on(guard), now->named_xid);
    if (is_first && took_name_later && !report_renamed_tables(guard, error))
        return false;
    if (!table)
        table = guard_find_or_add(guard, now);
    if (is_first && !table->doubt.reason && !meet_first_row(guard, table, relation, error))
        return false;
    return lead_to(guard, table, relation, kind, known, error);
}

bool guard_route(Guard *guard, const Relation *relation, EventKind kind, Route *route, Error *error)
{
    /* test_decoding's deletes have the columns of whichever row came before. */
    KnownRoute known = {.is_whole = kind != EVENT_DELETE || relation->message.length};
    const KnownRoute *earlier =
        relation->id < guard->routes.count ? &guard->routes.items[relation->id] : NULL;
    if (earlier && earlier->is_known && earlier->is_whole >= known.is_whole) {
        *route = earlier->route;
        return true;
    }
    if (!find_route(guard, relation, kind, &known, error))
        return false;
    while (guard->routes.count <= relation->id)
        ARRAY_PUSH(guard->routes, (KnownRoute){0});
    guard->routes.items[relation->id] = known;
    *route = known.route;
    return true;
}

bool guard_strip_padding(const Route *route, const Event *change)
{
    const TableDefinition *baseline = route->table->baseline;
    const Relation *relation = route->relation;
    if (!change->before || definition_heap(baseline, baseline->oid))
        return false;
    bool has_null = false;
    bool is_old_key = relation_has_key(relation);
    for (size_t i = 0; i < relation->column_count; i++) {
        has_null |= change->before[i].state == VALUE_NULL;
        is_old_key &= relation->columns[i].key == (change->before[i].state == VALUE_SENT);
    }
    for (size_t i = 0; is_old_key && i < relation->column_count; i++)
        if (change->before[i].state == VALUE_NULL)
            change->before[i].state = VALUE_NOT_SENT;
    return has_null && !is_old_key;
}

static bool has_line(Slice lines, Slice wanted)
{
    while (lines.length)
        if (slice_equal(slice_split(&lines, '\n'), wanted))
            return true;
    return false;
}

static bool reads_the_same(const Guard *guard, const ColumnDefinition *live, Value value)
{
    if (value.state != VALUE_SENT || !live->type_xid || xid_precedes(live->type_xid, guard->xid))
        return true;
    return has_line(live->labels, value.text);
}

bool guard_check_values(Guard *guard, const Route *route, const Event *change, Error *error)
{
    GuardedTable *table = route->table;
    const TableDefinition *baseline = table->baseline;
    if (table->is_settled || !table->now || !change->after)
        return true;
    for (size_t i = 0; i < baseline->column_count; i++) {
        const ColumnDefinition *column = &baseline->columns[i];
        if (!column->has_new_type_parts)
            continue;
        const ColumnDefinition *live = definition_column_numbered(table->now, column->number);
        size_t index = relation_find_column(route->relation, column->column.name, i);
        if (!live || index == SIZE_MAX || reads_the_same(guard, live, change->after[index]))
            continue;
        doubt_raise(&table->doubt, guard->xid, "has a column \"%s\" whose type was altered",
                    column->column.name.data);
        return guard_report(guard, table, error);
    }
    return true;
}

bool guard_check_missing_row(Guard *guard, const Route *route, const Event *change, Error *error)
{
    GuardedTable *table = route->table;
    const TableDefinition *baseline = table->baseline;
    for (size_t i = 0; change->before && i < baseline->column_count; i++) {
        const ColumnDefinition *column = &baseline->columns[i];
        size_t index = relation_find_column(route->relation, column->column.name, i);
        bool has_value = index != SIZE_MAX && change->before[index].state == VALUE_SENT;
        if (!column->is_new || column->has_fill || !has_value)
            continue;
        doubt_raise(&table->doubt, guard->xid,
                    "gained the column \"%s\", with values that were not sent",
                    column->column.name.data);
        return guard_report(guard, table, error);
    }
    return true;
}
