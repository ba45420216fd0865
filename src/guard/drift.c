/* Compares a baseline with today's catalog. */
#include "guard/drift.h"

enum {
    TEXT_OID = 25,
    VARCHAR_OID = 1043
};

void doubt_raise(Doubt *doubt, Xid xid, const char *format, ...)
{
    bool is_earlier = xid && (!doubt->xid || xid_precedes(xid, doubt->xid));
    if (doubt->reason && !is_earlier)
        return;
    va_list arguments;
    va_start(arguments, format);
    replace_string(&doubt->reason, xvformat(format, arguments));
    va_end(arguments);
    doubt->xid = xid;
}

static bool is_string(const Column *column)
{
    if (column->type_oid)
        return column->type_oid == TEXT_OID || column->type_oid == VARCHAR_OID;
    return slice_is(column->type, "text") || slice_is(column->type, "character varying");
}

/* Whether a stored value reads the same under both. Any other change rewrites the table. */
static bool types_agree(const Column *a, const Column *b)
{
    if (is_string(a) && is_string(b))
        return true;
    return a->type_oid && b->type_oid ? a->type_oid == b->type_oid : slice_equal(a->type, b->type);
}

static bool has_words(Slice words, Slice wanted)
{
    /* Both lists are in the same order. */
    while (wanted.length) {
        Slice word = slice_split(&wanted, ' ');
        bool found = false;
        while (!found && words.length)
            found = slice_equal(slice_split(&words, ' '), word);
        if (!found)
            return false;
    }
    return true;
}

static void compare_partitions(const TableDefinition *baseline, const TableDefinition *now,
                               Doubt *doubt)
{
    for (size_t i = 0; i < baseline->heap_count; i++)
        if (!definition_heap(now, baseline->heaps[i].oid))
            doubt_raise(doubt, 0, "lost its partition \"%s\", and no deletes were sent",
                        baseline->heaps[i].name.data);
    for (size_t i = 0; i < now->heap_count; i++) {
        const Heap *heap = &now->heaps[i];
        const Heap *old = definition_heap(baseline, heap->oid);
        if (old ? old->attached_xid != heap->attached_xid : heap->was_attached_later)
            doubt_raise(doubt, heap->attached_xid,
                        "gained the partition \"%s\", whose rows were not sent", heap->name.data);
    }
}

/* To attach or detach a partition writes all its columns. */
static bool may_have_been_partition(const TableDefinition *baseline, const TableDefinition *now)
{
    if (now->is_published_from_birth || baseline->xid == now->xid)
        return false;
    for (size_t i = 0; i < baseline->column_count; i++) {
        const ColumnDefinition *old = &baseline->columns[i];
        const ColumnDefinition *live = definition_column_numbered(now, old->number);
        if (!live || !old->xid || live->xid == old->xid || live->has_grants)
            return false;
    }
    return baseline->column_count > 0;
}

void drift_compare_table(const TableDefinition *baseline, const TableDefinition *now,
                         const DriftRules *rules, Doubt *doubt)
{
    if (!now) {
        doubt_raise(doubt, 0, "was dropped, or its changes are no longer sent");
        return;
    }
    bool has_its_name =
        slice_equal(baseline->schema, now->schema) && slice_equal(baseline->name, now->name);
    bool is_admitted = filter_admits_table(rules->filter, now->schema, now->name);
    if (!has_its_name && (rules->by_name || !is_admitted))
        doubt_raise(doubt, now->named_xid == baseline->named_xid ? 0 : now->named_xid,
                    "was renamed to \"%s.%s\"", now->schema.data, now->name.data);
    else if (rules->by_name && now->named_xid != baseline->named_xid &&
             now->owner == baseline->owner)
        doubt_raise(doubt, now->named_xid, "may have had another name for a while");
    else if (rules->by_name && now->schema_xid != baseline->schema_xid && !now->schema_has_grants)
        doubt_raise(doubt, 0, "is in a schema that may have had another name for a while");
    if (may_have_been_partition(baseline, now))
        doubt_raise(doubt, 0,
                    "may have been a partition for a while, with its rows sent as another table's");
    if (!slice_equal(baseline->publishing, now->publishing))
        doubt_raise(doubt, now->publishing_xid, "is not published as it was before");
    compare_partitions(baseline, now, doubt);
}

static bool is_named_so(const TableDefinition *baseline, Slice name, uint32_t except)
{
    for (size_t i = 0; i < baseline->column_count; i++) {
        const ColumnDefinition *column = &baseline->columns[i];
        if (column->number != except &&
            (slice_equal(column->column.name, name) || slice_equal(column->former_name, name)))
            return true;
    }
    return false;
}

static void compare_kept(const TableDefinition *baseline, const ColumnDefinition *old,
                         const ColumnDefinition *live, const DriftRules *rules, Doubt *doubt)
{
    const char *name = old->column.name.data;
    if (!slice_equal(old->column.name, live->column.name) &&
        (!rules->follows_ddl || is_named_so(baseline, live->column.name, old->number) ||
         filter_reads_column(rules->filter, old->column.name) ||
         filter_reads_column(rules->filter, live->column.name)))
        doubt_raise(doubt, live->xid, "had its column \"%s\" renamed to \"%s\"", name,
                    live->column.name.data);
    bool has_other_modifier = old->column.type_oid && !rules->follows_ddl &&
                              old->column.type_modifier != live->column.type_modifier;
    if (!types_agree(&old->column, &live->column) || has_other_modifier)
        doubt_raise(doubt, live->xid, "had its column \"%s\" changed from %s to %s", name,
                    old->column.type.data, live->declared_type.data);
    if (!has_words(live->type_parts, old->type_parts))
        doubt_raise(doubt, live->type_xid, "has a column \"%s\" whose type was altered", name);
}

static void compare_added(const TableDefinition *baseline, const ColumnDefinition *live,
                          const DriftRules *rules, Doubt *doubt)
{
    const char *name = live->column.name.data;
    bool is_plain = !live->has_fill && !live->has_default && !live->column.not_null;
    if (live->number <= baseline->highest_number || (!rules->follows_ddl && !is_plain))
        doubt_raise(doubt, live->xid, "had its column \"%s\" added or altered", name);
    else if (is_named_so(baseline, live->column.name, live->number))
        doubt_raise(doubt, live->xid, "had its column \"%s\" replaced by another of that name",
                    name);
    else if (rules->follows_ddl && filter_reads_column(rules->filter, live->column.name))
        doubt_raise(doubt, live->xid, "gained the column \"%s\", which the filter reads", name);
}

static const ColumnDefinition *find_added(const TableDefinition *baseline,
                                          const TableDefinition *now)
{
    for (size_t i = 0; i < now->column_count; i++)
        if (now->columns[i].is_sent &&
            !definition_column_numbered(baseline, now->columns[i].number))
            return &now->columns[i];
    return NULL;
}

void drift_compare_columns(const TableDefinition *baseline, const TableDefinition *now,
                           const DriftRules *rules, Doubt *doubt)
{
    const ColumnDefinition *added = find_added(baseline, now);
    for (size_t i = 0; i < baseline->column_count; i++) {
        const ColumnDefinition *old = &baseline->columns[i];
        const ColumnDefinition *live = definition_column_numbered(now, old->number);
        if (live && live->is_sent)
            compare_kept(baseline, old, live, rules, doubt);
        else if (old->is_dropped)
            continue;
        else if (!live && added)
            doubt_raise(doubt, added->xid, "lost column \"%s\" and gained column \"%s\"",
                        old->column.name.data, added->column.name.data);
        else if (!rules->follows_ddl || filter_reads_column(rules->filter, old->column.name))
            doubt_raise(doubt, live ? live->xid : 0, "lost its column \"%s\"",
                        old->column.name.data);
    }
    for (const ColumnDefinition *live = added; live && live < now->columns + now->column_count;
         live++)
        if (live->is_sent && !definition_column_numbered(baseline, live->number))
            compare_added(baseline, live, rules, doubt);
}

static void note_older(Xid *oldest, Xid xid)
{
    if (!*oldest || xid_precedes(xid, *oldest))
        *oldest = xid;
}

StorageDrift drift_compare_storage(const TableDefinition *baseline, const TableDefinition *now)
{
    StorageDrift drift = {0};
    for (size_t i = 0; i < now->heap_count; i++) {
        const Heap *heap = &now->heaps[i];
        const Heap *old = definition_heap(baseline, heap->oid);
        /* A table's first file has its OID. */
        if (heap->file == (old ? old->file : heap->oid))
            continue;
        bool compares_toast = old && old->toast && heap->toast;
        bool was_altered = compares_toast && old->toast != heap->toast;
        drift.has_new_file = true;
        drift.was_altered |= was_altered;
        drift.may_be_altered |= was_altered || !compares_toast;
        drift.may_hide_truncate |= !now->sends_truncate || heap->oid != now->oid;
        note_older(&drift.xid, was_altered ? heap->toast_xid : heap->file_xid);
    }
    for (size_t i = 0; i < baseline->column_count; i++) {
        const ColumnDefinition *old = &baseline->columns[i];
        const ColumnDefinition *live = definition_column_numbered(now, old->number);
        if (live && live->is_sent && live->xid != old->xid)
            note_older(&drift.column_xid, live->xid);
    }
    return drift;
}

static const ColumnDefinition *find_shown(const TableDefinition *baseline, Slice name)
{
    const ColumnDefinition *column = definition_column(baseline, name);
    for (size_t i = 0; !column && i < baseline->column_count; i++)
        if (slice_equal(baseline->columns[i].former_name, name))
            column = &baseline->columns[i];
    return column;
}

static bool map_columns(const TableDefinition *baseline, Relation *mapped, bool is_whole, Xid xid,
                        Doubt *doubt)
{
    uint32_t last_number = 0;
    for (size_t i = 0; i < mapped->column_count; i++) {
        Column *column = &mapped->columns[i];
        const ColumnDefinition *known = find_shown(baseline, column->name);
        if (!known && (!is_whole || column->generated == GENERATED_VIRTUAL)) {
            column->generated = GENERATED_VIRTUAL;
            continue;
        }
        bool is_in_order = known && (!known->number || known->number > last_number);
        bool may_be_another = known && known->follows_drop && !xid_precedes(known->xid, xid);
        if (!is_in_order || may_be_another || (is_whole && !types_agree(column, &known->column))) {
            doubt_raise(doubt, xid,
                        "had a column \"%s\" that has been dropped, renamed or altered since",
                        column->name.data);
            return false;
        }
        last_number = MAX(last_number, known->number);
        column->name = known->column.name;
        column->generated = GENERATED_NO;
        if (!mapped->message.length || mapped->identity == IDENTITY_FULL)
            column->key = known->column.key;
    }
    return true;
}

Relation *drift_map(Arena *arena, const TableDefinition *baseline, const Relation *shown,
                    bool is_whole, Xid xid, Doubt *doubt)
{
    Relation *mapped = relation_copy(arena, shown);
    if (!map_columns(baseline, mapped, is_whole, xid, doubt))
        return NULL;
    for (size_t i = 0; is_whole && i < baseline->column_count; i++) {
        const ColumnDefinition *column = &baseline->columns[i];
        if (!column->is_new && !column->is_dropped &&
            relation_find_column(mapped, column->column.name, i) == SIZE_MAX) {
            doubt_raise(doubt, xid, "was without its column \"%s\" for a while",
                        column->column.name.data);
            return NULL;
        }
    }
    /* Only pgoutput says what the identity was at the time. */
    if (!shown->message.length)
        mapped->identity = baseline->key_has_changed ? IDENTITY_NOTHING : baseline->identity;
    return relation_copy(arena, mapped);
}
