#include "diagnose/verify/postgres/postgres.h"

enum {
    ANSWER_TIMEOUT_MS = 30000
};

/* The timeout bounds how long a snapshot is held. Grouping must hash, as a sort would spill. */
static const char settings[] =
    "SET LOCAL transaction_read_only = on; SET LOCAL statement_timeout = '20s';"
    " SET LOCAL lc_monetary = 'C'; SET LOCAL max_parallel_workers_per_gather = 0;"
    " SET LOCAL enable_sort = off; SET LOCAL work_mem = '32MB'; ";

Connection *postgres_connection(Endpoint *endpoint, Error *error)
{
    PostgresEndpoint *self = (PostgresEndpoint *)endpoint;
    if (self->connection && PQtransactionStatus(self->connection->handle) == PQTRANS_IDLE)
        return self->connection;
    connection_close(self->connection);
    self->connection =
        connection_open(&self->options, &self->target, ROLE_CATALOG, self->cancel, error);
    if (!self->connection)
        return NULL;
    replace_string(&self->connection->preamble,
                   xformat("%s%s", self->connection->preamble, settings));
    self->connection->timeout_ms = ANSWER_TIMEOUT_MS;
    return self->connection;
}

bool postgres_refused_value(const Error *error)
{
    Slice code = slice_of(error->code);
    return slice_starts(code, "22") || slice_starts(code, "23");
}

static bool identify(PostgresEndpoint *self, Error *error)
{
    Connection *connection = postgres_connection(&self->endpoint, error);
    if (!connection)
        return false;
    PGresult *result = connection_query(
        connection, error,
        "SELECT concat_ws(' ', system_identifier, pg_postmaster_start_time(), current_database()),"
        " current_setting('server_encoding'), (SELECT reset_val FROM pg_settings"
        " WHERE name = 'TimeZone') FROM pg_control_system()");
    if (!result)
        return false;
    target_resolve(&self->target, connection);
    self->endpoint.identity = xstrdup(cell_text(result, 0, 0));
    self->encoding = xstrdup(cell_text(result, 0, 1));
    self->zone = xstrdup(cell_text(result, 0, 2));
    PQclear(result);
    return true;
}

static void close_endpoint(Endpoint *endpoint)
{
    PostgresEndpoint *self = (PostgresEndpoint *)endpoint;
    connection_close(self->connection);
    target_free(&self->target);
    free(self->encoding);
    free(self->zone);
}

Endpoint *postgres_endpoint_open(const Address *address, Wakeup *cancel, Error *error)
{
    static const EndpointOps ops = {postgres_describe,  postgres_measure, postgres_read,
                                    postgres_summarise, postgres_convert, close_endpoint};
    PostgresEndpoint *self = xcalloc(1, sizeof *self);
    *self = (PostgresEndpoint){{&ops, ENGINE_POSTGRES},
                               address->connection,
                               {xstrdup(address->database)},
                               .cancel = cancel};
    if (identify(self, error))
        return &self->endpoint;
    close_endpoint(&self->endpoint);
    free(self);
    return NULL;
}
