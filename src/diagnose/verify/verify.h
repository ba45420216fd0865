/* Compares a source's tables with those of its target while both are being written, and tells what
 * is only late from what is wrong. It writes to neither. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_VERIFY_H
#define CDCSCOPE_DIAGNOSE_VERIFY_VERIFY_H

#include "base/observer.h"
#include "diagnose/verify/judge.h"
#include "diagnose/verify/options.h"
#include "diagnose/verify/plan.h"

/* It starts zeroed and owns its parts. */
typedef struct Verification {
    Plan plan; /* whose pairs have the outcomes */
    struct Workspace *workspace;
    Engine target_engine;
    bool is_subscriber;
    Marks marks; /* at the end */
} Verification;

/* Call verification_free() whatever the result. It borrows the observer's `cancel`. */
bool verify_run(const VerifyOptions *options, Observer *observer, Verification *verification,
                Error *error);
/* Frees the differences, which alone need `cancel`. The outcomes stay. */
void verification_drop_rows(Verification *verification);
void verification_free(Verification *verification);

/* Of all tables together. It has no strings. */
Outcome verification_totals(const Verification *verification);
Agreement verification_agreement(const Verification *verification);

/* The row lasts until it returns. False ends the visit, which is no failure. */
typedef bool RowVisitor(void *argument, const TablePair *pair, const RowComparison *row);
/* In the order of their keys. */
bool verification_visit(Verification *verification, const TablePair *pair, RowState kind,
                        RowVisitor *visit, void *argument, Error *error);

#endif
