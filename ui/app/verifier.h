/* A verification that runs in the background, and its last result as lines to show. It owns its
 * parts. */
#ifndef CDCSCOPE_UI_APP_VERIFIER_H
#define CDCSCOPE_UI_APP_VERIFIER_H

#include "diagnose/verify/verify.h"
#include "report/report.h"
#include "ui/app/task.h"

#include <pthread.h>

/* A table, or with `is_row` one of its rows. */
typedef struct VerifiedItem {
    const TablePair *pair;
    bool is_row;
    RowComparison row;
    size_t first_row; /* of a table: the place of the first of its rows, and how many are listed */
    size_t row_count;
} VerifiedItem;

typedef struct Verified {
    Verification verification;
    ARRAY(VerifiedItem) items; /* the tables, the worst first, and then their rows */
    Arena arena;
    Report remarks; /* or the error, if there are no items */
    Timestamp time; /* 0 until there is a result */
} Verified;

typedef struct Verifier {
    ViewTask task;
    Verified result;
    uint64_t results; /* so far */

    /* The task's while it runs. */
    VerifyOptions options;
    SourceOptions source;
    Verified fresh;
    pthread_mutex_t lock; /* of `activity` */
    char *activity;
} Verifier;

NEVER_NULL Verifier *verifier_create(void);
/* Accepts NULL. */
void verifier_free(Verifier *verifier);
/* Copies the options, whose strings must outlive the verifier. Does nothing while it is running. */
void verifier_start(Verifier *verifier, const VerifyOptions *options, Wakeup *done);
/* Keeps the last result. */
void verifier_stop(Verifier *verifier);
/* True once, when there is a new result. */
bool verifier_collect(Verifier *verifier);
/* What it is doing, for the caller to free; NULL unless it is running. */
char *verifier_activity(Verifier *verifier);

#endif
