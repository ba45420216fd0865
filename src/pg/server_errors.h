/* Turns libpq's failures into errors that name the cause and the fix. */
#ifndef CDCSCOPE_PG_SERVER_ERRORS_H
#define CDCSCOPE_PG_SERVER_ERRORS_H

#include "base/error.h"

#include <libpq-fe.h>

#define DIRECT_HINT                                                                                \
    "Without a copy, --direct peeks once at an idle slot itself, and locks its consumer out "      \
    "meanwhile."

/* From a verbose message, after connecting failed. */
void explain_connection_failure(PGconn *handle, Error *error);
/* Replaces an error that shows a pooler in the way of a replication connection. */
void explain_pooler(Error *error);
/* `result` may be NULL. */
void explain_server_error(PGconn *handle, const PGresult *result, Error *error);

#endif
