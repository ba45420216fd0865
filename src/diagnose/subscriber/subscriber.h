/* Examines a subscription: first whether changes arrive, and then why they do not. Nothing is
 * changed. */
#ifndef CDCSCOPE_DIAGNOSE_SUBSCRIBER_SUBSCRIBER_H
#define CDCSCOPE_DIAGNOSE_SUBSCRIBER_SUBSCRIBER_H

#include "base/map.h"
#include "diagnose/subscriber/remedy.h"
#include "pg/slots.h"
#include "pg/subscription.h"
#include "report/finding.h"
#include "source/walk.h"

/* Keeps triggers and foreign keys out of it, as they are for the apply worker. */
#define AS_THE_WORKER "SET LOCAL session_replication_role = replica;"

typedef enum Flow {
    FLOW_CAUGHT_UP,
    FLOW_BEHIND, /* but moving */
    FLOW_DISABLED,
    FLOW_FAILING,
    FLOW_NO_WORKER,
    FLOW_BLOCKED,
    FLOW_STALLED,
    FLOW_BUSY /* with one transaction, all the while */
} Flow;

/* A pending change that the subscriber cannot take. It owns `local_row`, which may be NULL. */
typedef struct Obstacle {
    StoreOffset offset;
    char *local_row;
    bool has_other_key; /* than the local row */
} Obstacle;

/* What the checks have found. It starts zeroed and owns its parts. */
typedef struct Causes {
    Findings findings;
    size_t stopping;         /* how many of them stop the worker */
    Remedy remedy;           /* for all of those */
    bool is_server_at_fault; /* and no transaction */
    ARRAY(Obstacle) obstacles;
} Causes;

/* It starts zeroed apart from the first three, which it borrows, and owns the rest. */
typedef struct Subscriber {
    const SourceOptions *options;
    Observer *observer;
    Error *error;
    bool (*is_wanted)(struct Subscriber *self); /* picks the transaction at fault; may be NULL */

    struct Connection *connection;
    struct Connection *publisher; /* NULL if it cannot be reached */
    char *no_publisher_reason;
    SubscriptionState state; /* at the end of the watch */
    SlotList slots;          /* likewise */

    Flow flow;
    bool fails_to_copy;
    int64_t watched_ms;
    uint64_t apply_errors; /* during the watch, like the next */
    uint64_t copy_errors;

    Walk walk; /* on the transaction at fault, if there is one; it can be rewound */
    bool has_transaction;
    bool has_read_all;   /* that is pending */
    Map moves_keys;      /* the names of the tables in which a pending update changes a key */
    Map identities;      /* table.column for each that is GENERATED ALWAYS AS IDENTITY here */
    Map ignored;         /* the names of the tables that it has, and does not follow yet */
    StringList examined; /* the tables of that transaction */
    Causes causes;
} Subscriber;

/* Watches the subscription, for no longer than it takes to tell. */
bool subscriber_watch(Subscriber *self);
/* Fills `causes`, and finds the transaction at fault. */
bool subscriber_find_causes(Subscriber *self);
/* What the watch showed, and what could not be checked. It goes before the causes. */
void subscriber_add_outcome(Subscriber *self, Findings *findings);
void subscriber_free(Subscriber *self);

static inline bool subscriber_is_stopped(const Subscriber *self)
{
    return self->flow > FLOW_BEHIND;
}

/* False for a table whose changes the subscriber is known to drop. */
bool subscriber_follows(const Subscriber *self, const Relation *relation);
ScriptTarget subscriber_script_target(const Subscriber *self);
/* Looks for what is in the way of one change, which has just failed on `connection`. */
bool subscriber_check_change(Subscriber *self, Cursor *cursor);
void causes_free(Causes *causes);

#endif
