#include "source/slot/steps.h"

#include "diff/schema_diff.h"

static int compare_oids(const void *wanted, const void *item)
{
    uint32_t a = *(const uint32_t *)wanted;
    uint32_t b = (*(CatalogEntry *const *)item)->relation.oid;
    return (a > b) - (a < b);
}

const CatalogEntry *entries_find(const CatalogEntries *entries, uint32_t oid)
{
    if (!entries->count)
        return NULL;
    CatalogEntry **found =
        bsearch(&oid, entries->items, entries->count, sizeof(CatalogEntry *), compare_oids);
    return found ? *found : NULL;
}

static const Relation *intern(RelationSet *relations, Relation draft)
{
    draft.table = relation_set_table(relations, &draft);
    return relation_set_intern(relations, &draft);
}

/* A name is freed before it is given again. */
static int compare_steps(const void *left, const void *right)
{
    const SchemaStep *a = left;
    const SchemaStep *b = right;
    if (schema_step_xid(a) != schema_step_xid(b))
        return xid_precedes(schema_step_xid(a), schema_step_xid(b)) ? -1 : 1;
    if (a->after->is_absent != b->after->is_absent)
        return a->after->is_absent ? -1 : 1;
    return (a->after->oid > b->after->oid) - (a->after->oid < b->after->oid);
}

static void sort(StepList *list)
{
    if (list->steps.count)
        qsort(list->steps.items, list->steps.count, sizeof(SchemaStep), compare_steps);
}

static const Attribute *attribute_at(const CatalogEntry *entry, size_t index)
{
    return entry && index < entry->attribute_count ? &entry->attributes[index] : NULL;
}

static Xid xid_of_part(const CatalogEntry *entry, const Part *part)
{
    return entry->part_xids[part - entry->relation.parts];
}

static void add_writer(XidRange *xids, XidRange ended, Xid xid)
{
    if (xid_in(ended, xid))
        xid_range_add(xids, xid);
}

/* Those that wrote the rows which differ. A removal leaves no row, so any may have made it. */
static XidRange find_xids(const CatalogEntry *old, const CatalogEntry *new, const SchemaDiff *diff,
                          XidRange ended)
{
    XidRange xids = {0};
    if (!new)
        return ended;
    if (!old || old->xid != new->xid)
        add_writer(&xids, ended, new->xid);
    if (!old)
        add_writer(&xids, ended, new->created_xid);
    if (old && old->named_xid != new->named_xid &&new->named_xid)
        add_writer(&xids, ended, new->named_xid);
    if (old && old->schema_xid != new->schema_xid && old->xid == new->xid &&
        !slice_equal(old->relation.schema, new->relation.schema))
        add_writer(&xids, ended, new->schema_xid);
    for (size_t i = 0; i < new->attribute_count; i++)
        if (!attribute_at(old, i) || old->attributes[i].xid != new->attributes[i].xid)
            add_writer(&xids, ended, new->attributes[i].xid);
    bool has_removal = false;
    for (size_t i = 0; i < diff->parts.count; i++) {
        PartPair pair = diff->parts.items[i];
        Xid xid = pair.new_part ? xid_of_part(new, pair.new_part) : 0;
        bool is_written = !pair.old_part || xid_of_part(old, pair.old_part) != xid;
        if (is_written)
            add_writer(&xids, ended, xid);
        has_removal |= !pair.new_part;
    }
    bool has_dropped_column = false;
    for (size_t i = 0; i < diff->changes.count; i++)
        has_dropped_column |= diff->changes.items[i].kind == SCHEMA_DROP_COLUMN;
    return xids.first == xids.end || (has_removal && !has_dropped_column) ? ended : xids;
}

/* TRUNCATE and VACUUM FULL give a new file too, but write only the columns that lose their fill. */
static void find_hidden_writes(const CatalogEntry *old, const CatalogEntry *new,
                               Provenance *provenance)
{
    bool has_new_file = old->file != new->file;
    for (size_t i = 0; i < new->attribute_count; i++) {
        const Attribute *was = attribute_at(old, i);
        const Attribute *is = &new->attributes[i];
        if (is->is_dropped || (was && was->xid == is->xid))
            continue;
        if (!was) {
            provenance->fills_rows |= is->has_fill || has_new_file;
            continue;
        }
        const Column *a = &was->column;
        const Column *b = &is->column;
        bool is_explained = was->has_fill || was->has_grants != is->has_grants ||
                            a->not_null != b->not_null || !slice_equal(a->name, b->name) ||
                            (!b->generated && !clause_equal(a->fallback, b->fallback));
        provenance->rewrites_rows |=
            has_new_file && (!columns_have_same_type(a, b) || !is_explained);
    }
}

static bool is_inherited(const SchemaChange *change, const SchemaDiff *parent)
{
    const Part *part = change->new_part ? change->new_part : change->old_part;
    for (size_t i = 0; i < parent->changes.count; i++) {
        const SchemaChange *other = &parent->changes.items[i];
        const Part *model = other->new_part ? other->new_part : other->old_part;
        bool is_alike = part && model ? slice_equal(part->clause.text, model->clause.text)
                                      : change->old_column || change->new_column;
        if (other->kind == change->kind && is_alike)
            return true;
    }
    return false;
}

static bool follows_parent(const CatalogEntry *old, const CatalogEntry *new, const SchemaDiff *diff,
                           const CatalogEntries *before, const CatalogEntries *after)
{
    const CatalogEntry *old_parent = old ? entries_find(before, old->parent) : NULL;
    const CatalogEntry *new_parent = old ? entries_find(after, old->parent) : NULL;
    if (!old_parent || !new || !new_parent)
        return old_parent && !new && !new_parent;
    SchemaDiff parent = schema_diff(&old_parent->relation, &new_parent->relation);
    bool follows = parent.changes.count;
    for (size_t i = 0; i < diff->changes.count; i++)
        follows &= is_inherited(&diff->changes.items[i], &parent);
    schema_diff_free(&parent);
    return follows;
}

static void add_step(StepList *list, uint32_t oid, const CatalogEntries *before,
                     const CatalogEntries *after, XidRange ended)
{
    const CatalogEntry *old = entries_find(before, oid);
    const CatalogEntry *new = entries_find(after, oid);
    Relation was = old ? old->relation : relation_absent(&new->relation);
    Relation is = new ? new->relation : relation_absent(&was);
    SchemaDiff diff = schema_diff(&was, &is);
    SchemaStep step = list->model;
    if (old && new)
        find_hidden_writes(old, new, &step.provenance);
    if (diff.changes.count || step.provenance.rewrites_rows) {
        step.provenance.xids = find_xids(old, new, &diff, ended);
        step.is_silent = follows_parent(old, new, &diff, before, after);
        step.before = intern(list->relations, was);
        step.after = intern(list->relations, is);
        ARRAY_PUSH(list->steps, step);
    }
    schema_diff_free(&diff);
}

static SchemaStep *find_step(StepList *list, uint32_t oid)
{
    for (size_t i = 0; i < list->steps.count; i++)
        if (list->steps.items[i].after->oid == oid)
            return &list->steps.items[i];
    return NULL;
}

/* A partitioned table has no rows of its own to be rewritten. */
static void pass_up_hidden_writes(StepList *list, const CatalogEntries *after)
{
    for (size_t i = 0; i < list->steps.count; i++) {
        const SchemaStep *step = &list->steps.items[i];
        bool has_any = step->provenance.rewrites_rows || step->provenance.fills_rows;
        for (SchemaStep *at = &list->steps.items[i]; has_any && at && at->is_silent;) {
            at = find_step(list, entries_find(after, at->after->oid)->parent);
            if (at) {
                at->provenance.rewrites_rows |= step->provenance.rewrites_rows;
                at->provenance.fills_rows |= step->provenance.fills_rows;
            }
        }
    }
}

/* A table was gone by the time that another took its name. */
static void narrow_drop(const StepList *list, SchemaStep *drop)
{
    for (size_t i = 0; i < list->steps.count; i++) {
        const SchemaStep *other = &list->steps.items[i];
        bool takes_name = !other->after->is_absent &&
                          slice_equal(other->after->name, drop->after->name) &&
                          slice_equal(other->after->schema, drop->after->schema);
        if (takes_name && xid_in(drop->provenance.xids, schema_step_xid(other)))
            drop->provenance.xids.end = other->provenance.xids.end;
    }
}

void steps_between(StepList *list, const CatalogEntries *before, const CatalogEntries *after,
                   XidRange ended)
{
    for (size_t i = 0; i < before->count; i++)
        add_step(list, before->items[i]->relation.oid, before, after, ended);
    for (size_t i = 0; i < after->count; i++)
        if (!entries_find(before, after->items[i]->relation.oid))
            add_step(list, after->items[i]->relation.oid, before, after, ended);
    pass_up_hidden_writes(list, after);
    for (size_t i = 0; i < list->steps.count; i++)
        if (list->steps.items[i].after->is_absent)
            narrow_drop(list, &list->steps.items[i]);
    sort(list);
}

static Xid attached_xid(const CatalogEntry *entry)
{
    for (size_t i = 0; i < entry->relation.part_count; i++)
        if (entry->relation.parts[i].kind == PART_PARTITION)
            return entry->part_xids[i];
    return 0;
}

static bool is_written_by(const CatalogEntry *entry, Xid xid)
{
    for (size_t i = 0; entry && i < entry->attribute_count; i++)
        if (entry->attributes[i].xid == xid)
            return true;
    for (size_t i = 0; entry && i < entry->relation.part_count; i++)
        if (entry->part_xids[i] == xid)
            return true;
    return false;
}

static SchemaStep *add_past_step(StepList *list, const CatalogEntries *today,
                                 const CatalogEntry *entry, XidRange pending)
{
    Xid xid = pending.first;
    SchemaStep step = list->model;
    step.provenance.xids = (XidRange){xid, xid + 1};
    step.pending = pending;
    step.today = catalog_entry_copy(entry);
    step.after = intern(list->relations, entry->relation);
    step.today->relation.table = step.after->table;
    step.is_silent =
        xid != attached_xid(entry) && is_written_by(entries_find(today, entry->parent), xid);
    /* To attach a table writes all its columns and constraints. */
    for (size_t i = 0; i < entry->attribute_count; i++)
        if (entry->attributes[i].xid == attached_xid(entry))
            step.today->attributes[i].xid = entry->created_xid;
    for (size_t i = 0; i < entry->relation.part_count; i++)
        if (entry->part_xids[i] == attached_xid(entry) &&
            entry->relation.parts[i].kind != PART_PARTITION)
            step.today->part_xids[i] = entry->created_xid;
    ARRAY_PUSH(list->steps, step);
    return &ARRAY_LAST(list->steps);
}

static void add_past_steps(StepList *list, const CatalogEntries *today, const CatalogEntry *entry,
                           XidRange pending)
{
    ARRAY(Xid) xids = {0};
    ARRAY_PUSH(xids, entry->created_xid);
    ARRAY_PUSH(xids, entry->named_xid);
    for (size_t i = 0; i < entry->attribute_count; i++)
        ARRAY_PUSH(xids, entry->attributes[i].xid);
    for (size_t i = 0; i < entry->relation.part_count; i++)
        ARRAY_PUSH(xids, entry->part_xids[i]);
    for (size_t i = 0; i < xids.count; i++) {
        bool is_new = xid_in(pending, xids.items[i]);
        for (size_t j = 0; is_new && j < i; j++)
            is_new = xids.items[j] != xids.items[i];
        if (is_new)
            add_past_step(list, today, entry, (XidRange){xids.items[i], pending.end});
    }
    free(xids.items);
}

void steps_of_backlog(StepList *list, const CatalogEntries *today, XidRange pending)
{
    for (size_t i = 0; i < today->count; i++)
        add_past_steps(list, today, today->items[i], pending);
    sort(list);
}

void steps_before_backlog(StepList *list, const CatalogEntries *today, XidRange pending)
{
    for (size_t i = 0; i < today->count; i++) {
        const CatalogEntry *entry = today->items[i];
        const Attribute *last = attribute_at(entry, entry->attribute_count - 1);
        if (!last || last->is_dropped || last->xid != entry->xid ||
            last->xid == entry->created_xid || !xid_precedes(last->xid, pending.first) ||
            entry->relation.is_unpublished)
            continue;
        SchemaStep *step = add_past_step(list, today, entry, (XidRange){last->xid, pending.end});
        step->waits_for_row = step->provenance.is_confirmed = true;
        step->provenance.may_be_confirmed = step->is_silent = false;
    }
}
