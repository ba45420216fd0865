/* An idempotent consumer: applies a stream to a SQLite replica, one whole transaction at a time. */
#ifndef CDCSCOPE_REPLICA_APPLY_H
#define CDCSCOPE_REPLICA_APPLY_H

#include "source/walk.h"

typedef struct ApplyOptions {
    const char *target;
    const char *filter;       /* may be NULL */
    const char *typed_filter; /* the part of it to check for mistyped names; may be NULL */
    const char *resync;       /* tables to take afresh, separated by commas; may be NULL */
    bool consume;             /* advance the source after each commit */
    StreamOptions stream;
} ApplyOptions;

typedef struct ApplyOutcome {
    uint64_t transactions; /* that changed something */
    uint64_t changes;
    Label position;
} ApplyOutcome;

/* Borrows `source`, which it asks and moves; the stream is read through a second one. `outcome`
 * counts what was committed, also after a failure. */
bool apply_run(Source *source, const ApplyOptions *options, Observer *observer,
               ApplyOutcome *outcome, Error *error);

#endif
