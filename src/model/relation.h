/* One version of a table's definition, as far as the stream and the catalog reveal it. */
#ifndef CDCSCOPE_MODEL_RELATION_H
#define CDCSCOPE_MODEL_RELATION_H

#include "base/arena.h"
#include "base/buffer.h"

enum {
    MAX_COLUMNS = 32767
}; /* SQLite's ceiling; PostgreSQL's is 1,600 */

typedef enum Identity {
    IDENTITY_UNKNOWN = 0,
    IDENTITY_DEFAULT = 'd',
    IDENTITY_INDEX = 'i',
    IDENTITY_FULL = 'f',
    IDENTITY_NOTHING = 'n',
    IDENTITY_NOT_FULL = 'k', /* the stream shows that it was not the full one of today's catalog */
} Identity;

typedef enum Generated {
    GENERATED_NO,
    GENERATED_STORED,
    GENERATED_VIRTUAL
} Generated;

typedef struct Column {
    Slice name;
    Slice type;        /* empty where unknown */
    uint32_t type_oid; /* 0 where the stream has none */
    int32_t type_modifier;
    Generated generated;
    bool key;        /* in the primary key or the identity index */
    bool in_old_key; /* pgoutput's flag, which FULL sets on every column */
    bool not_null;
    bool always_identity; /* GENERATED ALWAYS AS IDENTITY, which no UPDATE may assign */
} Column;

typedef struct Relation {
    uint32_t id;    /* from 1, once in a RelationSet */
    uint32_t table; /* shared by all versions of one table; from 1 */
    uint32_t oid;   /* 0 where unknown */
    Slice schema;   /* empty where the source has no schemas */
    Slice name;
    Identity identity;
    Identity catalog_identity; /* what the catalog said when the change was read */
    bool columns_proven;       /* the stream itself showed exactly these columns */
    bool identity_proven;      /* likewise; otherwise it is today's catalog that says so */
    bool has_children;         /* tables that inherit from it, partitions aside */
    size_t column_count;
    Column *columns;
    Slice message; /* the pgoutput Relation message that announced it, if any */
} Relation;

/* The column's index, or SIZE_MAX. `likely` is tried first. */
size_t relation_find_column(const Relation *relation, Slice name, size_t likely);
/* It stands for a table before its creation or after its drop. */
bool relation_is_absent(const Relation *relation);
bool relation_has_key(const Relation *relation);
/* The key's column if it has exactly one, else NULL. */
const Column *relation_sole_key(const Relation *relation);
/* schema.name, unquoted, for people to read. */
void relation_add_name(Buffer *out, const Relation *relation);
/* The caller frees the result. */
NEVER_NULL char *relation_name(const Relation *relation);
/* A deep copy that lives in `arena`. Each of its slices is followed by a NUL. */
NEVER_NULL Relation *relation_copy(Arena *arena, const Relation *relation);
bool type_is_integer(Slice type);
const char *identity_name(Identity identity);

#endif
