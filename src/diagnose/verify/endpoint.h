/* A database at one end of a comparison: PostgreSQL or SQLite. It only reads. One thread at a time
 * uses an endpoint. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_ENDPOINT_H
#define CDCSCOPE_DIAGNOSE_VERIFY_ENDPOINT_H

#include "base/arena.h"
#include "base/wakeup.h"
#include "diagnose/verify/pair.h"
#include "pg/options.h"

/* Where a database is. It borrows its strings. */
typedef struct Address {
    const char *path; /* NULL for a server */
    ConnectionOptions connection;
    const char *database; /* in place of the one that the options lead to; may be NULL */
} Address;

/* What a table takes up, in units that an endpoint can read a range of. It owns `stamp`. */
typedef struct Extent {
    uint64_t units;
    uint64_t longest_step; /* units that one statement reads in a few seconds at most */
    uint64_t rows;         /* a guess */
    char *stamp;           /* changes if the rows are moved or rewritten; NULL if there are none */
} Extent;

/* Rows are dealt into buckets by a hash of their key, so the order of neither end matters. */
typedef struct Bucket {
    uint64_t rows;
    uint64_t sum; /* of their hashes */
} Bucket;

/* How two PostgreSQL servers are to hash a table alike. */
typedef struct Hashing {
    uint32_t bucket_count; /* a power of two */
    bool in_utf8;          /* their encodings differ */
    bool casts;            /* the source casts numbers and JSON to the target's types */
} Hashing;

/* Some of the rows of a table at one end. */
typedef struct Selection {
    const TablePair *pair;
    End end;
    uint64_t first; /* unit */
    uint64_t after; /* UINT64_MAX for all that follow */
    Hashing hashing;
    const uint8_t *buckets; /* a bit for each that is wanted; NULL for all */
    Value *const *keys;     /* rows of which only the key counts; others may come too */
    size_t key_count;
    bool uses_index; /* for `keys`, in the whole table */
} Selection;

typedef struct RowSink {
    /* The rows have the pair's columns, and last until it returns. */
    bool (*take)(struct RowSink *sink, Arena *arena, Value **rows, size_t count, Error *error);
} RowSink;

typedef struct Endpoint Endpoint;

typedef struct EndpointOps {
    /* The table lives in `arena`, and is NULL if there is none. */
    bool (*describe)(Endpoint *endpoint, Arena *arena, Slice schema, Slice name, EndTable **table,
                     Error *error);
    bool (*measure)(Endpoint *endpoint, const EndTable *table, Extent *extent, Error *error);
    bool (*read)(Endpoint *endpoint, const Selection *selection, RowSink *sink, Error *error);
    /* Adds the rows to `buckets`. NULL where the hashing is left to us. */
    bool (*summarise)(Endpoint *endpoint, const Selection *selection, Bucket *buckets,
                      Error *error);
    /* Replaces values of the source with what the target's column would make of them. */
    bool (*convert)(Endpoint *endpoint, const TablePair *pair, size_t column, Arena *arena,
                    Value **values, size_t count, Error *error);
    void (*close)(Endpoint *endpoint);
} EndpointOps;

/* It owns its strings. */
struct Endpoint {
    const EndpointOps *ops;
    Engine engine;
    char *identity;             /* tells this database from every other */
    const char *publisher_zone; /* borrowed: the time zone in which values arrive; NULL for UTC */
};

/* For the implementations: rows on their way to a sink. It starts zeroed. */
typedef struct Batch {
    Arena arena;
    ARRAY(Value *) rows;
    size_t bytes;
} Batch;

NEVER_NULL Value *batch_add_row(Batch *batch, size_t column_count);
bool batch_is_full(const Batch *batch);
/* Empties the batch. */
bool batch_deliver(Batch *batch, RowSink *sink, Error *error);
void batch_free(Batch *batch);

#endif
