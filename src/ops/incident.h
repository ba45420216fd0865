/* A subscriber's error, traced to the pending transaction and the change that caused it. */
#ifndef CDCSCOPE_OPS_INCIDENT_H
#define CDCSCOPE_OPS_INCIDENT_H

#include "decode/subscriber_error.h"
#include "stream/walk.h"

/* It starts zeroed and owns what it points to. */
typedef struct Incident {
    SubscriberError logged;
    StringList key_columns;
    Walk walk;     /* on the transaction; it can be rewound */
    Place culprit; /* PLACE_NONE if the log does not single out a change */
} Incident;

/* Call incident_free() whatever the result. */
bool incident_trace(const SourceOptions *options, const char *log_text, Observer *observer,
                    Incident *incident, Error *error);
/* The new value of the key's column at `index`, as far as the change shows it. */
Value incident_key_value(const Incident *incident, const Event *change, size_t index);
void incident_free(Incident *incident);

#endif
