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
    return relation->is_absent || (relation->kind == RELATION_TABLE && relation->columns_proven &&
                                   !relation->column_count && !relation->schema.length);
}

Relation relation_absent(const Relation *relation)
{
    return (Relation){.table = relation->table,
                      .oid = relation->oid,
                      .schema = relation->schema,
                      .name = relation->name,
                      .is_defined = true,
                      .is_absent = true,
                      .is_unpublished = relation->is_unpublished,
                      .kind = relation->kind};
}

const Column *relation_column_by_id(const Relation *relation, uint32_t id)
{
    for (size_t i = 0; i < relation->column_count; i++)
        if (relation->columns[i].id == id)
            return &relation->columns[i];
    return NULL;
}

const Part *relation_find_part(const Relation *relation, PartKind kind, Slice name)
{
    for (size_t i = 0; i < relation->part_count; i++)
        if (relation->parts[i].kind == kind && slice_equal(relation->parts[i].name, name))
            return &relation->parts[i];
    return NULL;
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
        copy->columns[i].fallback.text = arena_copy(arena, relation->columns[i].fallback.text);
    }
    copy->parts = arena_alloc(arena, relation->part_count * sizeof *copy->parts);
    for (size_t i = 0; i < relation->part_count; i++) {
        copy->parts[i] = relation->parts[i];
        copy->parts[i].name = arena_copy(arena, relation->parts[i].name);
        copy->parts[i].clause.text = arena_copy(arena, relation->parts[i].clause.text);
    }
    return copy;
}

bool clause_equal(Clause a, Clause b)
{
    return (a.digest && a.digest == b.digest) || slice_equal(a.text, b.text);
}

const char *relation_kind_name(RelationKind kind)
{
    static const char *const names[] = {"table", "type", "publication"};
    return names[kind];
}

const char *part_kind_name(PartKind kind)
{
    static const char *const names[PART_KINDS] = {"constraint",  "index", "partition",
                                                  "publication", "label", "option"};
    return names[kind];
}

const char *certainty_name(Certainty certainty)
{
    static const char *const names[] = {"known", "details_unknown", "unknown", "may_be_older"};
    return names[certainty];
}

bool type_is(Slice type, Slice bare_name)
{
    Slice head = slice_split(&type, '(');
    slice_split(&type, ')');
    return slice_equal(slice_head(bare_name, head.length), head) &&
           slice_equal(slice_from(bare_name, head.length), type);
}

bool type_take_element(Slice *type)
{
    bool is_array = type->length > 2 && slice_is(slice_from(*type, type->length - 2), "[]");
    type->length -= is_array ? 2 : 0;
    return is_array;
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
