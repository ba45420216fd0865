#include "diff/past_version.h"

#include "base/units.h"
#include "diff/shape.h"

typedef struct Past {
    Arena *arena;
    const CatalogEntry *today;
    const Relation *known;
    const Column **earlier; /* beside the attributes: each as `known` has it, or NULL */
    bool is_complete;       /* so an attribute that has none was not there */
} Past;

static bool is_undone(const Attribute *attribute, XidRange undone)
{
    return xid_in(undone, attribute->xid) && !attribute->has_grants;
}

/* New columns go to the end, so a row has the first so many of those that are not dropped. */
static bool match_by_place(Past *past, XidRange pending)
{
    size_t next = 0;
    for (size_t i = 0; i < past->today->attribute_count; i++) {
        const Attribute *attribute = &past->today->attributes[i];
        bool is_settled = !xid_in(pending, attribute->xid);
        if (attribute->column.is_withheld || (attribute->is_dropped && is_settled))
            continue;
        const Column *column =
            next < past->known->column_count ? &past->known->columns[next++] : NULL;
        if (is_settled && !(column && slice_equal(column->name, attribute->column.name)))
            return false;
        past->earlier[i] = column;
    }
    return next == past->known->column_count;
}

static bool has_dropped_any(const CatalogEntry *today, XidRange pending)
{
    for (size_t i = 0; i < today->attribute_count; i++)
        if (today->attributes[i].is_dropped && xid_in(pending, today->attributes[i].xid))
            return true;
    return false;
}

static void match_columns(Past *past, XidRange pending)
{
    const CatalogEntry *today = past->today;
    const Relation *known = past->known;
    bool has_attnums = known->is_defined && known->columns_proven;
    /* A shape that is today's already may be from after the drop. */
    bool is_ahead = has_dropped_any(today, pending) && shape_fits(&today->relation, known);
    past->is_complete = has_attnums || (!is_ahead && match_by_place(past, pending));
    for (size_t i = 0; i < today->attribute_count; i++) {
        const Column *column = &today->attributes[i].column;
        size_t named = relation_find_column(known, column->name, i);
        if (has_attnums)
            past->earlier[i] = relation_column_by_id(known, column->id);
        else if (!past->is_complete)
            past->earlier[i] = named == SIZE_MAX || is_ahead ? NULL : &known->columns[named];
    }
}

static Column unknown_column(Past *past, const Attribute *attribute)
{
    Column column = {.name = attribute->column.name,
                     .type = slice_of(""),
                     .is_withheld = attribute->column.is_withheld,
                     .certainty = COLUMN_UNKNOWN,
                     .id = attribute->column.id};
    if (attribute->is_dropped)
        column.name = arena_copy(past->arena, slice_of(label_format("#%u", column.id).text));
    return column;
}

/* ADD COLUMN writes the table's own row too, which most other changes to a column do not. */
static bool seems_added(const CatalogEntry *today, size_t index)
{
    return index + 1 == today->attribute_count && today->attributes[index].xid == today->xid &&
           !today->attributes[index].is_dropped;
}

static void add_undone_column(Past *past, size_t index, Relation *version)
{
    const Attribute *attribute = &past->today->attributes[index];
    const Column *earlier = past->earlier[index];
    if (earlier && earlier->certainty != COLUMN_UNKNOWN) {
        Column *column = &version->columns[version->column_count++];
        *column = (Column){earlier->name,
                           earlier->type,
                           earlier->type_oid,
                           earlier->type_modifier,
                           .key = earlier->key,
                           .is_withheld = earlier->is_withheld,
                           .certainty = COLUMN_DETAILS_UNKNOWN,
                           .id = attribute->column.id};
        if (!attribute->is_dropped && shape_has_type(&attribute->column, earlier))
            column->type = attribute->column.type;
        return;
    }
    bool is_missing = !earlier && past->is_complete && !attribute->column.is_withheld;
    if (!is_missing && !attribute->is_added && !seems_added(past->today, index))
        version->columns[version->column_count++] = unknown_column(past, attribute);
}

/* The catalog does not date the identity, so it stays what the stream last showed. */
static void keep_identity(const Past *past, Relation *version)
{
    if (!past->known || !past->known->identity_proven)
        return;
    version->identity = version->catalog_identity = past->known->identity;
    for (size_t i = 0; i < version->column_count; i++) {
        const Column *earlier = past->earlier[version->columns[i].id - 1];
        version->columns[i].key = earlier && earlier->key;
    }
}

static Relation version_without(Past *past, XidRange undone)
{
    const CatalogEntry *today = past->today;
    Relation version = today->relation;
    if (xid_in(undone, today->named_xid) && past->known && past->known->name.length) {
        version.schema = past->known->schema;
        version.name = past->known->name;
    }
    if (xid_in(undone, today->created_xid))
        return relation_absent(&version);
    version.columns = arena_alloc(past->arena, today->attribute_count * sizeof(Column));
    version.column_count = 0;
    for (size_t i = 0; i < today->attribute_count; i++) {
        const Attribute *attribute = &today->attributes[i];
        bool is_new = attribute->is_added || (past->is_complete && !past->earlier[i]);
        if (is_undone(attribute, undone) || (is_new && xid_in(undone, attribute->xid)))
            add_undone_column(past, i, &version);
        else if (!attribute->is_dropped)
            version.columns[version.column_count++] = attribute->column;
    }
    keep_identity(past, &version);
    version.parts = arena_alloc(past->arena, today->relation.part_count * sizeof(Part));
    version.part_count = 0;
    for (size_t i = 0; i < today->relation.part_count; i++)
        if (!xid_in(undone, today->part_xids[i]))
            version.parts[version.part_count++] = today->relation.parts[i];
    return version;
}

PastVersions past_versions(Arena *arena, const CatalogEntry *today, XidRange pending,
                           const Relation *known)
{
    Xid xid = pending.first;
    XidRange later = {xid + 1, pending.end};
    bool is_creation = xid == today->created_xid;
    Past past = {arena, today, known,
                 arena_alloc(arena, today->attribute_count * sizeof(Column *))};
    if (known)
        match_columns(&past, is_creation ? later : pending);
    PastVersions versions = {version_without(&past, pending), version_without(&past, later)};
    if (xid == today->named_xid && !is_creation && !known)
        versions.before.name = slice_of("");
    for (size_t i = 0; i < versions.after.column_count && !is_creation; i++) {
        Column *column = &versions.after.columns[i];
        const Attribute *attribute = &today->attributes[column->id - 1];
        if (relation_column_by_id(&versions.before, column->id))
            continue;
        versions.fills_rows |= attribute->has_fill;
        if (!attribute->is_added && !past.is_complete)
            column->certainty = COLUMN_MAY_BE_OLDER;
    }
    return versions;
}
