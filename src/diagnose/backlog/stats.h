/* What is pending, counted in one pass and in bounded memory. */
#ifndef CDCSCOPE_DIAGNOSE_BACKLOG_STATS_H
#define CDCSCOPE_DIAGNOSE_BACKLOG_STATS_H

#include "model/tally.h"
#include "source/walk.h"

enum {
    STATS_LARGEST = 5,
    STATS_PERIODS = 12
};

typedef struct TransactionSize {
    Transaction transaction;
    uint64_t changes;
    uint64_t bytes;
} TransactionSize;
typedef struct Period {
    int64_t start_s;
    uint64_t changes;
} Period;

/* It starts zeroed apart from `time_limit_ms` and `landmark_xid`, and owns all but a borrowed
 * stream. */
typedef struct BacklogStats {
    Walk walk;
    const StreamInfo *info;
    SourceStatus status;
    bool partial; /* only some of what is pending was read */
    Tally tally;
    uint64_t bytes;
    bool has_first;
    Transaction first; /* the first that is not empty */
    Timestamp second_time;
    Position last; /* where the last such ends */
    Timestamp oldest;
    TransactionSize largest[STATS_LARGEST]; /* most changes first; unused ones have none */
    ARRAY(Period) periods;                  /* those that have changes, in no order */
    int64_t period_s;

    int64_t time_limit_ms; /* for reading on after the first transaction; 0 for none */

    /* A transaction to look out for; where it ends, if it came; and the changes up to there. */
    uint64_t landmark_xid;
    Position landmark;
    uint64_t changes_to_landmark;
} BacklogStats;

/* Counts what `viewed` holds, or if that is NULL reads the source. Call backlog_stats_free()
 * whatever the result. */
bool backlog_stats_gather(const SourceOptions *options, Stream *viewed, Observer *observer,
                          BacklogStats *stats, Error *error);
void backlog_stats_free(BacklogStats *stats);
/* The options for reading just what is pending now. */
SourceOptions options_for_pending(const SourceOptions *options);

#endif
