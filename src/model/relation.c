#include "model/relation.h"

size_t relation_find_column(const Relation *relation, Slice name, size_t likely)
{
    for (size_t step = 0; step < relation->column_count; step++) {
        size_t index = likely + step < relation->column_count
                           ? likely + step
                           : (likely + step) % relation->column_count;
        if (slice_equal(relation->columns[index].name, name))
            return index;
    }
    return SIZE_MAX;
}

/* Only PostgreSQL, which has schemas, has tables with no columns. */
bool relation_is_absent(const Relation *relation)
{
    return relation->columns_proven && !relation->column_count && !relation->schema.length;
}

bool relation_has_key(const Relation *relation)
{
    for (size_t i = 0; i < relation->column_count; i++)
        if (relation->columns[i].key)
            return true;
    return false;
}

const Column *relation_sole_key(const Relation *relation)
{
    const Column *found = NULL;
    for (size_t i = 0; i < relation->column_count; i++) {
        if (relation->columns[i].key && found)
            return NULL;
        if (relation->columns[i].key)
            found = &relation->columns[i];
    }
    return found;
}

void relation_add_name(Buffer *out, const Relation *relation)
{
    buffer_add_slice(out, relation->schema);
    if (relation->schema.length)
        buffer_add_char(out, '.');
    buffer_add_slice(out, relation->name);
}

char *relation_name(const Relation *relation)
{
    Buffer name = {0};
    relation_add_name(&name, relation);
    return buffer_take(&name);
}

Relation *relation_copy(Arena *arena, const Relation *relation)
{
    Relation *copy = arena_alloc(arena, sizeof *copy);
    *copy = *relation;
    copy->schema = arena_copy(arena, relation->schema);
    copy->name = arena_copy(arena, relation->name);
    copy->message = arena_copy(arena, relation->message);
    copy->columns = arena_alloc(arena, relation->column_count * sizeof *copy->columns);
    for (size_t i = 0; i < relation->column_count; i++) {
        copy->columns[i] = relation->columns[i];
        copy->columns[i].name = arena_copy(arena, relation->columns[i].name);
        copy->columns[i].type = arena_copy(arena, relation->columns[i].type);
    }
    return copy;
}

bool type_is_integer(Slice type)
{
    return slice_is(type, "smallint") || slice_is(type, "integer") || slice_is(type, "bigint");
}

const char *identity_name(Identity identity)
{
    switch (identity) {
    case IDENTITY_DEFAULT:
        return "default";
    case IDENTITY_INDEX:
        return "index";
    case IDENTITY_FULL:
        return "full";
    case IDENTITY_NOTHING:
        return "nothing";
    case IDENTITY_NOT_FULL:
        return "not full";
    case IDENTITY_UNKNOWN:
        break;
    }
    return "unknown";
}
