/* What the files of the replica share. */
#ifndef CDCSCOPE_REPLICA_REPLICA_PRIVATE_H
#define CDCSCOPE_REPLICA_REPLICA_PRIVATE_H

#include "base/map.h"
#include "guard/guard.h"
#include "replica/replica.h"
#include "sqlite/database.h"
#include "sqlite/tables.h"

typedef enum IndexKind {
    INDEX_KEY,
    INDEX_ROWS, /* of all columns, for a table whose rows are found by their values */
    INDEX_KINDS
} IndexKind;

typedef struct ReplicaTable {
    char *name;
    char *indexed[INDEX_KINDS]; /* the columns that each index is known to have, or NULL */
    const Relation *fitted;     /* the version whose columns it has, where the stream leads */
    bool lacks_columns;         /* those of `fitted` that no row has shown yet */
    Position joins_at;          /* it has a changelog's rows up to here already */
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

/* tables.c */
/* Whether or not the file has such a table. The replica owns it. */
NEVER_NULL ReplicaTable *replica_table(Replica *replica, const char *name);
NEVER_NULL ReplicaTable *replica_table_for(Replica *replica, Slice schema, Slice name);
/* None if there is no such table. */
bool replica_list_columns(Replica *replica, const char *name, StringList *columns, Error *error);
/* Records whose rows the table holds. Fails if another table has the name. */
bool replica_claim_name(Replica *replica, const char *name, const Relation *source, Error *error);
bool replica_rename_table(Replica *replica, const char *from, const char *to, Error *error);
bool replica_drop_table(Replica *replica, const char *name, Error *error);
bool replica_drop_column(Replica *replica, ReplicaTable *table, const char *column, Error *error);
bool replica_note_type(Replica *replica, const char *name, Slice column, Slice type, Error *error);
/* `columns` is a quoted list; an empty one removes the index. */
bool replica_fit_index(Replica *replica, ReplicaTable *table, IndexKind kind, const char *columns,
                       bool is_unique, Error *error);
/* Forgets what is known of a table whose columns or indexes have changed. */
void replica_table_reset(ReplicaTable *table);
/* Call it before the relations that the tables were fitted to are freed. */
void replica_forget_relations(Replica *replica);
void replica_forget_tables(Replica *replica);
/* Names the way on, for a table that cannot be followed any further. Always false. */
bool replica_offer_resync(const Replica *replica, const char *names, Error *error);
/* The same for one table. */
bool replica_refuse_table(const Replica *replica, const char *name, Error *error);
/* As --resync takes it. */
void resync_add_name(Buffer *names, const char *name);

/* shape.c, where there is no catalog to lead. */
/* The table for a relation, created or altered to take `change`, which is NULL for a TRUNCATE. */
ReplicaTable *replica_fit_table(Replica *replica, const Relation *relation, const Event *change,
                                Error *error);

/* Gives the table exactly these columns, and creates it if need be. */
bool replica_alter_table(Replica *replica, const Relation *relation, Error *error);

/* rows.c */
typedef struct RowRules {
    Filter *filter;    /* keeps the rows that its value terms match; may be NULL */
    bool upserts;      /* a change may come twice, or after one that was left out */
    bool needs_row;    /* an update or a delete that finds none is an error */
    bool is_uncertain; /* DDL is near, so the identity may not have been what it is */
    bool lacked_row;   /* set by the write */
} RowRules;

bool replica_write(Replica *replica, ReplicaTable *table, const Event *change, RowRules *rules,
                   Error *error);
/* Adds the row to a table of the connection's own, which it creates with the first. */
bool replica_write_temporary(Replica *replica, const char *name, const Event *row, bool is_first,
                             Error *error);
void replica_forget_statements(Replica *replica);

#endif
