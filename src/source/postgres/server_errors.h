/* Turns libpq's failures into errors that name the cause and the cure. */
#ifndef CDCSCOPE_SOURCE_POSTGRES_SERVER_ERRORS_H
#define CDCSCOPE_SOURCE_POSTGRES_SERVER_ERRORS_H

#include "base/error.h"

#include <libpq-fe.h>

/* From a verbose message, after connecting failed. */
void explain_connection_failure(PGconn *handle, Error *error);
/* `result` may be NULL. */
void explain_server_error(PGconn *handle, const PGresult *result, Error *error);

#endif
