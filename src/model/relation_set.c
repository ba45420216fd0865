#include "model/relation_set.h"

#include "base/map.h"
#include "base/wire.h"

#include <pthread.h>

/* What a table was last seen as. */
typedef struct Table {
    uint32_t number;
    uint32_t oid;
    Slice name;
} Table;

struct RelationSet {
    pthread_mutex_t lock;
    Arena arena;
    Map by_content;
    ARRAY(const Relation *) by_id;
    Map tables_by_oid;
    Map tables_by_name;
    uint32_t table_count;
    ARRAY(PartitionUse) partition_uses;
    size_t partition_uses_taken;
};

RelationSet *relation_set_create(void)
{
    RelationSet *set = xcalloc(1, sizeof *set);
    pthread_mutex_init(&set->lock, NULL);
    return set;
}

static void add_content(Buffer *out, const Relation *relation)
{
    const uint32_t facts[] = {relation->table,          relation->oid,
                              relation->identity,       relation->catalog_identity,
                              relation->columns_proven, relation->identity_proven,
                              relation->has_children,   relation->is_defined,
                              relation->is_absent,      relation->is_unpublished,
                              relation->kind,           (uint32_t)relation->column_count};
    buffer_add_bytes(out, facts, sizeof facts);
    wire_put_counted(out, relation->schema);
    wire_put_counted(out, relation->name);
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        const uint32_t column_facts[] = {column->type_oid,        (uint32_t)column->type_modifier,
                                         column->generated,       column->key,
                                         column->in_old_key,      column->not_null,
                                         column->always_identity, column->is_withheld,
                                         column->certainty,       column->id,
                                         column->fallback.digest};
        buffer_add_bytes(out, column_facts, sizeof column_facts);
        wire_put_counted(out, column->name);
        wire_put_counted(out, column->type);
        wire_put_counted(out, column->fallback.text);
    }
    for (size_t i = 0; i < relation->part_count; i++) {
        const Part *part = &relation->parts[i];
        const uint32_t part_facts[] = {part->kind, part->id, part->clause.digest};
        buffer_add_bytes(out, part_facts, sizeof part_facts);
        wire_put_counted(out, part->name);
        wire_put_counted(out, part->clause.text);
    }
}

const Relation *relation_set_intern(RelationSet *set, const Relation *draft)
{
    Buffer content = {0};
    add_content(&content, draft);
    pthread_mutex_lock(&set->lock);
    Relation *relation = map_get(&set->by_content, buffer_slice(&content));
    if (!relation) {
        relation = relation_copy(&set->arena, draft);
        ARRAY_PUSH(set->by_id, relation);
        relation->id = (uint32_t)set->by_id.count;
        map_put(&set->by_content, buffer_slice(&content), relation);
    }
    pthread_mutex_unlock(&set->lock);
    buffer_free(&content);
    return relation;
}

const Relation *relation_set_get(RelationSet *set, uint32_t id)
{
    pthread_mutex_lock(&set->lock);
    const Relation *relation = id >= 1 && id <= set->by_id.count ? set->by_id.items[id - 1] : NULL;
    pthread_mutex_unlock(&set->lock);
    return relation;
}

uint32_t relation_set_count(RelationSet *set)
{
    pthread_mutex_lock(&set->lock);
    uint32_t count = (uint32_t)set->by_id.count;
    pthread_mutex_unlock(&set->lock);
    return count;
}

static Table *find_table(RelationSet *set, Slice oid_key, uint32_t oid, Slice name)
{
    Table *table = oid ? map_get(&set->tables_by_oid, oid_key) : NULL;
    if (table && table->oid == oid)
        return table;
    table = map_get(&set->tables_by_name, name);
    if (table && slice_equal(table->name, name))
        return table;
    table = arena_alloc(&set->arena, sizeof *table);
    table->number = ++set->table_count;
    return table;
}

uint32_t relation_set_table(RelationSet *set, const Relation *draft)
{
    Buffer name = {0};
    wire_put_counted(&name, draft->schema);
    buffer_add_slice(&name, draft->name);
    Slice oid_key = {(const char *)&draft->oid, sizeof draft->oid};

    pthread_mutex_lock(&set->lock);
    Table *table = find_table(set, oid_key, draft->oid, buffer_slice(&name));
    if (!slice_equal(table->name, buffer_slice(&name)))
        table->name = arena_copy(&set->arena, buffer_slice(&name));
    table->oid = draft->oid ? draft->oid : table->oid;
    map_put(&set->tables_by_oid, oid_key, table);
    map_put(&set->tables_by_name, table->name, table);
    pthread_mutex_unlock(&set->lock);
    buffer_free(&name);
    return table->number;
}

void relation_set_add_partition_use(RelationSet *set, PartitionUse use)
{
    pthread_mutex_lock(&set->lock);
    if (set->partition_uses_taken == set->partition_uses.count)
        set->partition_uses_taken = set->partition_uses.count = 0;
    ARRAY_PUSH(set->partition_uses, use);
    pthread_mutex_unlock(&set->lock);
}

bool relation_set_take_partition_use(RelationSet *set, uint64_t xid, PartitionUse *use)
{
    pthread_mutex_lock(&set->lock);
    size_t next = set->partition_uses_taken;
    bool found = next < set->partition_uses.count && set->partition_uses.items[next].xid == xid;
    if (found)
        *use = set->partition_uses.items[set->partition_uses_taken++];
    pthread_mutex_unlock(&set->lock);
    return found;
}

void relation_set_free(RelationSet *set)
{
    pthread_mutex_destroy(&set->lock);
    map_free(&set->by_content, NULL);
    map_free(&set->tables_by_oid, NULL);
    map_free(&set->tables_by_name, NULL);
    free(set->by_id.items);
    free(set->partition_uses.items);
    arena_free(&set->arena);
    free(set);
}
