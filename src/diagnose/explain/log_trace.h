/* Finds the transaction and the change that a subscriber's log is about, with no help from the
 * subscriber. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_LOG_TRACE_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_LOG_TRACE_H

#include "diagnose/explain/subscriber_error.h"
#include "diagnose/subscriber/subscriber.h"

/* It borrows the first two, and the rest starts zeroed. */
typedef struct LogTrace {
    Subscriber *subscriber; /* gets the walk and the causes */
    SubscriberErrors *errors;
    const SubscriberError *logged;
    /* Set where nothing says which the consumer uses. The caller frees it after the walk. */
    char *all_publications;
    StringList key_columns;
} LogTrace;

bool log_trace(LogTrace *trace);

#endif
