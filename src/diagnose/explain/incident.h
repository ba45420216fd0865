/* A subscriber's error, traced to the pending transaction and the change that caused it. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_INCIDENT_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_INCIDENT_H

#include "diagnose/explain/subscriber_error.h"
#include "source/walk.h"

/* It starts zeroed and owns what it points to. */
typedef struct Incident {
    SubscriberError logged;
    StringList key_columns;
    Walk walk;            /* on the transaction; it can be rewound */
    StoreOffset conflict; /* OFFSET_NONE if the log does not single out a change */
} Incident;

/* Call incident_free() whatever the result. */
bool incident_trace(const SourceOptions *options, const char *log_text, Observer *observer,
                    Incident *incident, Error *error);
/* The new value of the key's column at `index`, as far as the change shows it. */
Value incident_key_value(const Incident *incident, const Event *change, size_t index);
const StreamInfo *incident_info(const Incident *incident);
/* Whether the transaction was found by its key, because the log does not name it. */
bool incident_is_inferred(const Incident *incident);
/* Fails if an error ended the walk. */
bool incident_check_read(const Incident *incident, Error *error);
void incident_free(Incident *incident);

#endif
