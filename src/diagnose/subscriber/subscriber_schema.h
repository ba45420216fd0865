/* A subscriber's tables and position at one moment, to judge schema events by. */
#ifndef CDCSCOPE_DIAGNOSE_SUBSCRIBER_SUBSCRIBER_SCHEMA_H
#define CDCSCOPE_DIAGNOSE_SUBSCRIBER_SUBSCRIBER_SCHEMA_H

#include "base/wakeup.h"
#include "diff/schema_report.h"
#include "source/options.h"

typedef struct SubscriberSchema SubscriberSchema;

/* For options that name a subscription. NULL on an error. */
SubscriberSchema *subscriber_schema_fetch(const SourceOptions *options, Wakeup *cancel,
                                          Error *error);
/* `last_unconfirmed` ends the last transaction with rows before the event, or is 0 if the slot is
 * past that. The caller frees the reason. */
Judgement subscriber_schema_judge(const SubscriberSchema *schema, const Event *event,
                                  Position last_unconfirmed);
/* Accepts NULL. */
void subscriber_schema_free(SubscriberSchema *schema);

#endif
