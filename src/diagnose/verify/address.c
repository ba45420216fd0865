#include "diagnose/verify/address.h"

#include "diagnose/verify/postgres/postgres.h"
#include "diagnose/verify/sqlite/sqlite.h"

Endpoint *endpoint_open(const Address *address, Wakeup *cancel, Error *error)
{
    if (address->path)
        return sqlite_endpoint_open(address->path, cancel, error);
    return postgres_endpoint_open(address, cancel, error);
}

void endpoint_close(Endpoint *endpoint)
{
    if (!endpoint)
        return;
    endpoint->ops->close(endpoint);
    free(endpoint->identity);
    free(endpoint);
}
