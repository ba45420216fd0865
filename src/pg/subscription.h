/* Where a subscription gets its changes, as its subscriber knows it. */
#ifndef CDCSCOPE_PG_SUBSCRIPTION_H
#define CDCSCOPE_PG_SUBSCRIPTION_H

#include "base/error.h"
#include "pg/options.h"

/* The caller frees the strings. */
typedef struct Subscription {
    char *publisher; /* a connection string, which may hold a password */
    char *slot;      /* NULL if it has none */
    char *publications;
} Subscription;

bool subscription_find(const ConnectionOptions *subscriber, const char *name,
                       Subscription *subscription, Error *error);

#endif
