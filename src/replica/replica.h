/* A SQLite file that mirrors a source, and remembers how far. docs/internals/formats.md gives its
 * format. */
#ifndef CDCSCOPE_REPLICA_REPLICA_H
#define CDCSCOPE_REPLICA_REPLICA_H

#include "source/source.h"

typedef struct Replica Replica;

/* What the file says of itself. The replica owns the strings. */
typedef struct ReplicaState {
    char *source; /* NULL until its first commit */
    char *filter; /* empty for none */
    Position position;
    bool from_snapshot;
} ReplicaState;

/* Creates the file if there is none. Borrows `source`, to ask for table definitions, and
 * `observer`, for notices. */
Replica *replica_open(const char *path, Source *source, Observer *observer, Error *error);
/* Rolls back what was not committed. Accepts NULL. */
void replica_close(Replica *replica);
const ReplicaState *replica_state(const Replica *replica);

/* One source transaction goes between these two. Several may share a commit. After one that is
 * not kept, only a commit may follow. */
bool replica_begin(Replica *replica, Error *error);
bool replica_end(Replica *replica, bool keep, Error *error);
/* For when nothing has been written since the last commit. */
void replica_unlock(Replica *replica);
/* Makes what was kept durable, together with a copy of `state`. */
bool replica_commit(Replica *replica, const ReplicaState *state, Error *error);

#endif
