/* A subscription, as its subscriber knows it. */
#ifndef CDCSCOPE_PG_SUBSCRIPTION_H
#define CDCSCOPE_PG_SUBSCRIPTION_H

#include "base/error.h"
#include "model/position.h"
#include "pg/options.h"

/* The caller frees the strings. */
typedef struct Subscription {
    char *publisher; /* a connection string, which may hold a password */
    char *slot;      /* NULL if it has none */
    char *publications;
    bool is_local_only; /* origin = none */
} Subscription;

bool subscription_find(const ConnectionOptions *subscriber, const char *name,
                       Subscription *subscription, Error *error);

/* What the subscriber reports at one moment. It starts zeroed and owns its strings. */
typedef struct SubscriptionState {
    uint32_t oid;
    char *slot; /* NULL if it has none */
    bool is_enabled;
    bool disables_on_error;
    bool has_counters; /* from version 15 on */
    uint64_t apply_errors;
    uint64_t copy_errors;
    bool has_origin; /* the role may read it */
    Position origin; /* the end of the last transaction that wrote something here */
    bool sees_waits; /* the role may read what the workers wait for */

    uint64_t worker_pid; /* 0 if there is none */
    uint64_t heard_at;   /* when it last got a message, in microseconds; 0 if it never has */
    char *worker_wait;
    uint64_t blocker_pid; /* that holds a lock which a worker waits for; 0 for a prepared one */
    bool is_blocked;

    uint64_t tables;
    StringList unready; /* schema.name of each table whose first copy is not done */
    char *copiers;      /* the PIDs of the workers that copy them */
    uint64_t retry_ms;  /* between two starts of a worker */
} SubscriptionState;

struct Connection;

bool subscription_fetch_state(struct Connection *subscriber, const char *name,
                              SubscriptionState *state, Error *error);
void subscription_state_free(SubscriptionState *state);

#endif
