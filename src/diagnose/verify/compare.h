/* Compares the tables of a plan: scans each, and then reads the rows in doubt again until lag is
 * told from damage. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_COMPARE_H
#define CDCSCOPE_DIAGNOSE_VERIFY_COMPARE_H

#include "diagnose/verify/lag.h"
#include "diagnose/verify/pass.h"
#include "diagnose/verify/plan.h"

/* It borrows its parts. */
typedef struct Comparer {
    Readers readers;
    const VerifyOptions *options;
    Plan *plan;
    Lag *lag; /* NULL where there is no stream, like the next */
    Changes *changes;
    Observer *observer;
    Marks marks; /* the latest */
} Comparer;

/* Fills in each pair's outcome, and leaves the differences in the workspace. */
bool compare_tables(Comparer *comparer, Error *error);

#endif
