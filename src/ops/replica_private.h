/* What the files of the replica share. */
#ifndef CDCSCOPE_OPS_REPLICA_PRIVATE_H
#define CDCSCOPE_OPS_REPLICA_PRIVATE_H

#include "base/map.h"
#include "ops/replica.h"
#include "store/database.h"

#define RESNAPSHOT_HINT "Start a new replica with --snapshot."

typedef struct ReplicaTable {
    char *name;
    const Relation *fitted; /* the version whose columns and key it has */
    bool lacks_columns;     /* those of `fitted` that no row has shown yet */
} ReplicaTable;

struct Replica {
    sqlite3 *database;
    Source *source;
    Observer *observer;
    ReplicaState state;
    ReplicaTable *last_table;
    Map tables;     /* by name */
    Map statements; /* by their text */
};

/* The table for a relation, created or altered to take `change`, which is NULL for a TRUNCATE. */
const ReplicaTable *replica_fit_table(Replica *replica, const Relation *relation,
                                      const Event *change, Error *error);
void replica_forget_tables(Replica *replica);
void replica_forget_statements(Replica *replica);

#endif
