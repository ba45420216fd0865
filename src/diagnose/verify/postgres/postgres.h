/* A PostgreSQL database as one end of a comparison. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_POSTGRES_POSTGRES_H
#define CDCSCOPE_DIAGNOSE_VERIFY_POSTGRES_POSTGRES_H

#include "diagnose/verify/endpoint.h"
#include "pg/connection.h"

/* It owns its connection and its strings. */
typedef struct PostgresEndpoint {
    Endpoint endpoint;
    ConnectionOptions options;
    ResolvedTarget target;
    Wakeup *cancel;
    Connection *connection;
    char *encoding;
    char *zone;               /* of an ordinary session */
    uint32_t converted_table; /* the number of the pair in which `unreadable` values were met */
    size_t unreadable;
} PostgresEndpoint;

Endpoint *postgres_endpoint_open(const Address *address, Wakeup *cancel, Error *error);
/* Borrowed. It is made anew after a read that was broken off. */
Connection *postgres_connection(Endpoint *endpoint, Error *error);
/* Whether the server refused a value, and not the statement. */
bool postgres_refused_value(const Error *error);

/* Fills in what the table's foreign keys ask of a repair. */
bool postgres_describe_references(Endpoint *endpoint, Arena *arena, EndTable *table, Error *error);

/* The operations, from describe.c, read.c and convert.c. */
bool postgres_describe(Endpoint *endpoint, Arena *arena, Slice schema, Slice name, EndTable **table,
                       Error *error);
bool postgres_measure(Endpoint *endpoint, const EndTable *table, Extent *extent, Error *error);
bool postgres_read(Endpoint *endpoint, const Selection *selection, RowSink *sink, Error *error);
bool postgres_summarise(Endpoint *endpoint, const Selection *selection, Bucket *buckets,
                        Error *error);
bool postgres_convert(Endpoint *endpoint, const TablePair *pair, size_t column, Arena *arena,
                      Value **values, size_t count, Error *error);

#endif
