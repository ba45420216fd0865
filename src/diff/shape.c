#include "diff/shape.h"

#include "diff/schema_diff.h"

/* A statement spells a type in any of several ways, and has no OID for it. test_decoding leaves
 * out the modifier. */
bool shape_has_type(const Column *defined, const Column *shown)
{
    if (defined->id >= FIRST_MADE_UP_ID || columns_have_same_type(defined, shown))
        return true;
    return !shown->type_oid && type_is(defined->type, shown->type);
}

static bool column_fits(const Column *defined, const Column *shown)
{
    return defined->certainty != COLUMN_UNKNOWN && slice_equal(defined->name, shown->name) &&
           shape_has_type(defined, shown);
}

bool shape_fits(const Relation *definition, const Relation *shape)
{
    if (relation_is_absent(definition) || !slice_equal(definition->name, shape->name) ||
        (definition->schema.length && !slice_equal(definition->schema, shape->schema)))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < definition->column_count; i++) {
        const Column *column = &definition->columns[i];
        if (count < shape->column_count && column_fits(column, &shape->columns[count]))
            count++;
        else if (!column->is_withheld)
            return false;
    }
    return count == shape->column_count;
}

static const Column *find_fitting(const Relation *relation, const Column *shown)
{
    size_t index = relation_find_column(relation, shown->name, 0);
    return index != SIZE_MAX && column_fits(&relation->columns[index], shown)
               ? &relation->columns[index]
               : NULL;
}

Relation shape_of(Arena *arena, const Relation *definition, const Relation *shape)
{
    Relation result = *shape;
    result.name = definition->name;
    result.schema = definition->schema.length ? definition->schema : shape->schema;
    result.columns = arena_alloc(arena, definition->column_count * sizeof(Column));
    result.column_count = 0;
    bool knows_identity = shape->message.length && definition->identity;
    result.identity = knows_identity ? definition->identity : shape->identity;
    for (size_t i = 0; i < definition->column_count; i++) {
        const Column *defined = &definition->columns[i];
        size_t index = relation_find_column(shape, defined->name, i);
        bool fits = index != SIZE_MAX && column_fits(defined, &shape->columns[index]);
        Column column = {defined->name, defined->type, defined->type_oid, defined->type_modifier,
                         .key = defined->key};
        if (fits)
            column = shape->columns[index];
        if (knows_identity && definition->columns_proven)
            column.key = defined->key;
        if (fits || !defined->is_withheld)
            result.columns[result.column_count++] = column;
    }
    return result;
}

static Column column_between(const Relation *before, const Relation *after, const Column *shown,
                             size_t index)
{
    const Column *known = find_fitting(before, shown);
    known = known ? known : find_fitting(after, shown);
    if (known)
        return *known;
    Column column = *shown;
    size_t later = relation_find_column(after, shown->name, index);
    column.id = later == SIZE_MAX ? FIRST_MADE_UP_ID + (uint32_t)index : after->columns[later].id;
    column.certainty = COLUMN_DETAILS_UNKNOWN;
    return column;
}

Relation shape_between(Arena *arena, const Relation *before, const Relation *after,
                       const Relation *shape)
{
    Relation result = *before;
    result.is_absent = false;
    result.schema = shape->schema;
    result.name = shape->name;
    if (shape->message.length)
        result.identity = shape->identity;
    result.columns =
        arena_alloc(arena, (before->column_count + shape->column_count) * sizeof(Column));
    result.column_count = 0;
    size_t next = 0;
    for (size_t i = 0; i <= shape->column_count; i++) {
        Column column = {.id = UINT32_MAX};
        if (i < shape->column_count)
            column = column_between(before, after, &shape->columns[i], i);
        for (; next < before->column_count && before->columns[next].id <= column.id; next++)
            if (before->columns[next].is_withheld && before->columns[next].id != column.id)
                result.columns[result.column_count++] = before->columns[next];
        if (i < shape->column_count)
            result.columns[result.column_count++] = column;
    }
    return result;
}
