/* Follows the stream on a thread of its own while tables are read, to know what is on its way. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_LAG_H
#define CDCSCOPE_DIAGNOSE_VERIFY_LAG_H

#include "base/observer.h"
#include "diagnose/verify/changes.h"
#include "diagnose/verify/consumer.h"
#include "source/stream.h"

typedef struct Lag Lag;

/* A lag borrows all of it but `source`. */
typedef struct LagSetup {
    Source *source;
    StreamOptions stream;
    Endpoint *endpoint; /* the source's */
    Consumer *consumer;
    Changes *changes;
    Observer *observer;
} LagSetup;

/* Takes ownership of the source. Once it returns, no change can get past us. */
Lag *lag_start(const LagSetup *setup, Error *error);
/* Accepts NULL. */
void lag_stop(Lag *lag);

/* These use the endpoints of both ends. */
bool lag_mark(Lag *lag, Marks *marks, Error *error);
/* Waits until the changes include all that has been committed by now. */
bool lag_catch_up(Lag *lag, Error *error);
bool lag_consumer_is_connected(Lag *lag);

#endif
