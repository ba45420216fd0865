/* The error with which a PostgreSQL subscriber stopped, read from its log. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_SUBSCRIBER_ERROR_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_SUBSCRIBER_ERROR_H

#include "base/buffer.h"
#include "model/position.h"

/* It owns its strings. Whatever the log does not say is 0 or NULL. */
typedef struct SubscriberError {
    bool has_xid;
    uint64_t xid;
    Position commit_lsn; /* logged from version 15 on, which is also when SKIP came */
    char *message;
    char *table;     /* schema.name */
    char *operation; /* INSERT, UPDATE, ... */
    char *index;     /* the unique index that was violated */
    char *key_columns;
    char *key_values;   /* from the opening parenthesis on; where they end cannot be told */
    char *origin;       /* pg_ and the OID of the subscription */
    bool is_of_copy;    /* a first copy failed, and no transaction */
    char *subscription; /* if the log speaks of exactly one */
} SubscriberError;

/* It starts zeroed. */
typedef ARRAY(SubscriberError) SubscriberErrors;

/* Lists the errors that name a remote transaction, a first copy or a duplicate key, the latest
 * last. Of many it keeps only the latest. */
void subscriber_errors_parse(Slice text, SubscriberErrors *errors);
void subscriber_errors_free(SubscriberErrors *errors);
/* Takes the last error that names a remote transaction, else the last. On failure there is nothing
 * to clear. */
bool subscriber_error_parse(Slice text, SubscriberError *parsed);
/* Adds a column's value as `key_values` would have it. */
void subscriber_error_add_value(Buffer *out, Slice value);
void subscriber_error_clear(SubscriberError *parsed);

#endif
