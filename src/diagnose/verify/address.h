/* Opens the database at an address, of either kind. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_ADDRESS_H
#define CDCSCOPE_DIAGNOSE_VERIFY_ADDRESS_H

#include "diagnose/verify/endpoint.h"

/* The strings of `address` must outlive the endpoint. */
Endpoint *endpoint_open(const Address *address, Wakeup *cancel, Error *error);
/* Accepts NULL. */
void endpoint_close(Endpoint *endpoint);

#endif
