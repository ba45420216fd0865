/* Every relation version that a stream has shown. The set owns them; they never change or move,
 * so equal versions are the same pointer. Any thread may use it. */
#ifndef CDCSCOPE_MODEL_RELATION_SET_H
#define CDCSCOPE_MODEL_RELATION_SET_H

#include "model/relation.h"

typedef struct RelationSet RelationSet;

RelationSet *relation_set_create(void);
/* The set's own copy of `draft`, whose `id` is ignored. */
NEVER_NULL const Relation *relation_set_intern(RelationSet *set, const Relation *draft);
/* NULL for an id that is not in the set. */
const Relation *relation_set_get(RelationSet *set, uint32_t id);
/* Ids run from 1 to this. */
uint32_t relation_set_count(RelationSet *set);
/* The number for Relation.table. It follows a renamed table by its OID, a rebuilt one by its name.
 */
uint32_t relation_set_table(RelationSet *set, const Relation *draft);

/* pgoutput names a partition only when it first sends a row of it as one of an ancestor. */
typedef struct PartitionUse {
    uint64_t xid;
    uint32_t ancestor;
    uint32_t partition;
} PartitionUse;

void relation_set_add_partition_use(RelationSet *set, PartitionUse use);
/* Takes the oldest that was added, if it is of that transaction. */
bool relation_set_take_partition_use(RelationSet *set, uint64_t xid, PartitionUse *use);

void relation_set_free(RelationSet *set);

#endif
