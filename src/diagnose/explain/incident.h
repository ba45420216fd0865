/* What has stopped a subscriber: the pending transaction, and the changes in it that fail. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_INCIDENT_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_INCIDENT_H

#include "diagnose/explain/subscriber_error.h"
#include "diagnose/subscriber/subscriber.h"

/* It starts zeroed and owns what it points to. */
typedef struct Incident {
    /* With only a log to go by, it has just the walk and what the log says of the causes. */
    Subscriber subscriber;
    SubscriberErrors errors;
    const SubscriberError *logged; /* the one that is about this transaction; may be NULL */
    bool may_have_foreign_rows;    /* it was read with every publication */
    char *publications;
    bool was_rehearsed;
} Incident;

/* `log_text` may be NULL if the options name a subscription. It finds no transaction where none is
 * at fault. Call incident_free() whatever the result. */
bool incident_trace(const SourceOptions *options, const char *log_text, Observer *observer,
                    Incident *incident, Error *error);
const StreamInfo *incident_info(const Incident *incident);
ScriptTarget incident_script_target(const Incident *incident);
/* Whether the subscriber has ALTER SUBSCRIPTION ... SKIP, which came with version 15. */
bool incident_can_skip(const Incident *incident);
/* NULL unless the change at `offset` is known to fail. */
const Obstacle *incident_obstacle_at(const Incident *incident, StoreOffset offset);
/* Fails if an error ended the walk. */
bool incident_check_read(const Incident *incident, Error *error);
void incident_free(Incident *incident);

#endif
