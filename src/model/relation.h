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

/* How much is known of a column. Recordings hold these numbers, and those of the next two. */
typedef enum Certainty {
    COLUMN_KNOWN,
    COLUMN_DETAILS_UNKNOWN, /* its default, and whether it may be NULL */
    COLUMN_UNKNOWN,         /* even its name, and whether it is there yet */
    COLUMN_MAY_BE_OLDER,    /* than this version, in which it seems to be new */
} Certainty;

typedef enum PartKind {
    PART_CONSTRAINT,
    PART_INDEX,
    PART_PARTITION,   /* what makes the table one */
    PART_PUBLICATION, /* one that lists the table */
    PART_LABEL,
    PART_OPTION,
    PART_KINDS
} PartKind;

/* Schema events show the other two as they show tables. */
typedef enum RelationKind {
    RELATION_TABLE,
    RELATION_ENUM,
    RELATION_PUBLICATION
} RelationKind;

enum {
    FIRST_MADE_UP_ID = 1 << 16
};

/* A piece of SQL in a definition. */
typedef struct Clause {
    Slice text;
    uint32_t digest; /* stays the same when only a name in it changes; 0 where unknown */
} Clause;

/* What a definition has besides columns. */
typedef struct Part {
    PartKind kind;
    uint32_t id; /* its OID; 0 where unknown */
    Slice name;
    Clause clause;
} Part;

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

    /* Only where the relation `is_defined`. */
    bool is_withheld; /* by the stream */
    Certainty certainty;
    uint32_t id;     /* through renames: its attnum, or one that is made up; 0 where unknown */
    Clause fallback; /* as in DEFAULT 0, or GENERATED ALWAYS AS IDENTITY */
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

    bool is_defined; /* it comes from the catalog or from DDL, and not from a row */
    bool is_absent;
    bool is_unpublished;
    RelationKind kind;
    size_t part_count;
    Part *parts;
} Relation;

/* The column's index, or SIZE_MAX. `likely` is tried first. */
size_t relation_find_column(const Relation *relation, Slice name, size_t likely);
/* It stands for a table before its creation or after its drop. */
bool relation_is_absent(const Relation *relation);
/* Of the same name, for the time before its creation or after its drop. */
Relation relation_absent(const Relation *relation);
/* These two give NULL where there is none. */
const Column *relation_column_by_id(const Relation *relation, uint32_t id);
const Part *relation_find_part(const Relation *relation, PartKind kind, Slice name);
bool relation_has_key(const Relation *relation);
/* The key's column if it has exactly one, else NULL. */
const Column *relation_sole_key(const Relation *relation);
/* schema.name, unquoted, for people to read. */
void relation_add_name(Buffer *out, const Relation *relation);
/* The caller frees the result. */
NEVER_NULL char *relation_name(const Relation *relation);
/* A deep copy that lives in `arena`. Each of its slices is followed by a NUL. */
NEVER_NULL Relation *relation_copy(Arena *arena, const Relation *relation);
/* Whether it is the type of that name, with any modifier, as in timestamp(3) with time zone. */
bool type_is(Slice type, Slice bare_name);
/* Takes off the [] of an array's type. */
bool type_take_element(Slice *type);
bool type_is_integer(Slice type);
bool clause_equal(Clause a, Clause b);
/* "table", "type" or "publication" */
const char *relation_kind_name(RelationKind kind);
const char *part_kind_name(PartKind kind);
const char *certainty_name(Certainty certainty);
const char *identity_name(Identity identity);

#endif
