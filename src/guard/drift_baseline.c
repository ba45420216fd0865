/* Makes baselines: from today's catalog, from what it says of the past, and from both. */
#include "guard/drift.h"

/* It borrows its text from `now`, until finish() copies it. */
typedef struct Draft {
    TableDefinition table;
    ARRAY(ColumnDefinition) columns;
    ARRAY(Heap) heaps;
} Draft;

static Draft start(const TableDefinition *now)
{
    Draft draft = {*now};
    for (size_t i = 0; i < now->heap_count; i++)
        ARRAY_PUSH(draft.heaps, now->heaps[i]);
    return draft;
}

static TableDefinition *finish(Arena *arena, Draft *draft)
{
    draft->table.columns = draft->columns.items;
    draft->table.column_count = draft->columns.count;
    draft->table.heaps = draft->heaps.items;
    draft->table.heap_count = draft->heaps.count;
    TableDefinition *baseline = definition_copy(arena, &draft->table);
    free(draft->columns.items);
    free(draft->heaps.items);
    return baseline;
}

TableDefinition *drift_adopt(Arena *arena, const TableDefinition *now)
{
    Draft draft = start(now);
    for (size_t i = 0; i < now->column_count; i++)
        if (now->columns[i].is_sent)
            ARRAY_PUSH(draft.columns, now->columns[i]);
    return finish(arena, &draft);
}

static void assume_heaps(Draft *draft, XidRange window)
{
    size_t kept = 0;
    for (size_t i = 0; i < draft->heaps.count; i++) {
        Heap heap = draft->heaps.items[i];
        if (heap.was_attached_later && xid_in(window, heap.attached_xid))
            continue;
        if (xid_in(window, heap.file_xid))
            heap.file = heap.oid;
        if (xid_in(window, heap.toast_xid))
            heap.toast = 0;
        draft->heaps.items[kept++] = heap;
    }
    draft->heaps.count = kept;
}

static void assume_column(Draft *draft, ColumnDefinition column, XidRange window)
{
    column.was_touched_unseen = xid_in(window, column.xid);
    if (column.was_touched_unseen)
        column.xid = 0;
    draft->table.highest_number = MAX(draft->table.highest_number, column.number);
    ARRAY_PUSH(draft->columns, column);
}

/* Of those before the column with this number. */
static size_t count_drops(const TableDefinition *now, uint32_t number, XidRange window)
{
    size_t count = 0;
    for (size_t i = 0; i < now->column_count && now->columns[i].number < number; i++)
        count += now->columns[i].is_dropped && xid_in(window, now->columns[i].xid);
    return count;
}

static void assume_shown(Draft *draft, const TableDefinition *now, const Relation *shown,
                         XidRange window)
{
    size_t gone = 0;
    for (size_t i = 0; i < shown->column_count; i++) {
        const Column *column = &shown->columns[i];
        const ColumnDefinition *live = definition_column(now, column->name);
        if (live && live->column.generated == GENERATED_VIRTUAL)
            continue;
        /* One of that name may have been dropped to make way for it. */
        if (!live || (xid_in(window, live->xid) && count_drops(now, live->number, window) > gone)) {
            bool is_integer = type_is_integer(column->type);
            ARRAY_PUSH(draft->columns, (ColumnDefinition){*column, .is_integer = is_integer});
            gone++;
            continue;
        }
        ColumnDefinition assumed = *live;
        if (column->type.length) {
            assumed.column.type = column->type;
            assumed.column.type_oid = column->type_oid;
            assumed.column.type_modifier = column->type_modifier;
        }
        assume_column(draft, assumed, window);
    }
}

/* A column that was touched then counts as added, unless a GRANT on it explains that. It may have
 * been added all the same. */
static void assume_untouched(Draft *draft, const TableDefinition *now, XidRange window,
                             const DriftRules *rules, Doubt *doubt)
{
    bool follows_added = false;
    for (size_t i = 0; i < now->column_count; i++) {
        ColumnDefinition assumed = now->columns[i];
        const ColumnDefinition *column = &assumed;
        bool is_touched = xid_in(window, column->xid);
        bool is_explained = column->has_grants && !column->has_fill && !follows_added;
        bool is_plain = !column->has_default && !column->column.not_null;
        assumed.is_new = is_touched && is_plain && xid_in(window, now->xid) && !rules->follows_ddl;
        follows_added |= column->is_sent && is_touched && !is_explained;
        if (column->is_dropped && is_touched)
            doubt_raise(doubt, column->xid, "lost a column");
        else if (column->is_sent && (!is_touched || is_explained))
            assume_column(draft, *column, window);
        else if (column->is_sent && !xid_in(window, now->xid))
            doubt_raise(doubt, column->xid, "had its column \"%s\" renamed or altered",
                        column->column.name.data);
    }
}

static bool is_touch_explained(const TableDefinition *now)
{
    const Heap *own = definition_heap(now, now->oid);
    bool has_new_file = own && own->file != own->oid;
    bool has_new_column = now->column_count && now->columns[now->column_count - 1].xid == now->xid;
    return now->has_grants || has_new_file || has_new_column;
}

TableDefinition *drift_assume(Arena *arena, const TableDefinition *now, const Relation *shown,
                              XidRange window, const DriftRules *rules, Doubt *doubt)
{
    Draft draft = start(now);
    draft.table.highest_number = 0;
    draft.table.is_touched = xid_in(window, now->xid);
    draft.table.may_have_new_identity = draft.table.is_touched && !is_touch_explained(now);
    draft.table.key_has_changed = xid_in(window, now->key_xid) && now->key_xid != now->created_xid;
    /* The WAL then has its older changes under another name. */
    if (!rules->by_name && now->was_renamed && xid_in(window, now->named_xid))
        draft.table.named_xid = 0;
    assume_heaps(&draft, window);
    if (shown)
        assume_shown(&draft, now, shown, window);
    else
        assume_untouched(&draft, now, window, rules, doubt);
    for (size_t i = 0; i < draft.columns.count; i++)
        if (xid_in(window, draft.columns.items[i].type_xid))
            doubt_raise(doubt, draft.columns.items[i].type_xid,
                        "has a column \"%s\" whose type was altered",
                        draft.columns.items[i].column.name.data);

    /* The transaction that shows the first row may well have created and published the table. */
    XidRange later = {window.first + (shown != NULL), window.end};
    if (rules->by_name && xid_in(now->was_renamed ? window : later, now->named_xid))
        doubt_raise(doubt, now->named_xid,
                    "was renamed, or has taken the place of another table of that name");
    bool has_new_schema_name = !now->schema_has_grants && xid_in(window, now->schema_xid) &&
                               xid_precedes(now->created_xid, now->schema_xid);
    if (rules->by_name && has_new_schema_name)
        doubt_raise(doubt, now->schema_xid, "is in a schema that may have been renamed");
    if (xid_in(later, now->publishing_xid))
        doubt_raise(doubt, now->publishing_xid, "is not published as it was before");
    return finish(arena, &draft);
}

static bool has_same_key(const TableDefinition *baseline, const TableDefinition *now)
{
    for (size_t i = 0; i < now->column_count; i++) {
        const ColumnDefinition *old = definition_column_numbered(baseline, now->columns[i].number);
        if (now->columns[i].column.key != (old && old->column.key))
            return false;
    }
    return (baseline->identity == IDENTITY_NOTHING) == (now->identity == IDENTITY_NOTHING);
}

static bool follows_drop(const TableDefinition *baseline, const TableDefinition *now, Xid xid)
{
    for (size_t i = 0; i < now->column_count; i++) {
        const ColumnDefinition *column = &now->columns[i];
        const ColumnDefinition *old = definition_column_numbered(baseline, column->number);
        bool was_there = old ? !old->is_dropped : column->number > baseline->highest_number;
        if (column->is_dropped && was_there && !xid_precedes(xid, column->xid))
            return true;
    }
    return false;
}

static ColumnDefinition merge_column(const TableDefinition *baseline, const TableDefinition *now,
                                     ColumnDefinition column)
{
    const ColumnDefinition *old = definition_column_numbered(baseline, column.number);
    if (!old) {
        column.is_new = true;
        column.has_new_type_parts = column.type_parts.length > 0;
        column.follows_drop = follows_drop(baseline, now, column.xid);
        return column;
    }
    bool was_renamed = !slice_equal(old->column.name, column.column.name);
    column.former_name = was_renamed ? old->column.name : old->former_name;
    column.is_new = old->is_new;
    column.was_touched_unseen = old->was_touched_unseen;
    column.has_new_type_parts =
        old->has_new_type_parts || !slice_equal(old->type_parts, column.type_parts);
    column.follows_drop = old->follows_drop;
    column.has_fill = old->has_fill;
    column.fill = old->fill;
    return column;
}

TableDefinition *drift_merge(Arena *arena, const TableDefinition *baseline,
                             const TableDefinition *now)
{
    Draft draft = start(now);
    draft.table.is_touched = baseline->is_touched || baseline->xid != now->xid;
    draft.table.may_have_new_identity =
        baseline->may_have_new_identity || (baseline->xid != now->xid && !is_touch_explained(now));
    draft.table.key_has_changed = baseline->key_has_changed || !has_same_key(baseline, now);
    for (size_t i = 0; i < baseline->column_count; i++) {
        ColumnDefinition column = baseline->columns[i];
        const ColumnDefinition *live = definition_column_numbered(now, column.number);
        if (live && live->is_sent)
            column = merge_column(baseline, now, *live);
        else
            column.is_dropped = true;
        ARRAY_PUSH(draft.columns, column);
    }
    for (size_t i = 0; i < now->column_count; i++)
        if (now->columns[i].is_sent &&
            !definition_column_numbered(baseline, now->columns[i].number))
            ARRAY_PUSH(draft.columns, merge_column(baseline, now, now->columns[i]));
    return finish(arena, &draft);
}
