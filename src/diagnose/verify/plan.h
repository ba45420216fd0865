/* Which table is compared with which. A plan starts zeroed and owns all that it holds. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_PLAN_H
#define CDCSCOPE_DIAGNOSE_VERIFY_PLAN_H

#include "diagnose/verify/consumer.h"
#include "diagnose/verify/options.h"

typedef struct Plan {
    Arena arena;
    ARRAY(TablePair) pairs; /* each at the place of its number */
    StringList notes;
} Plan;

/* `source` is NULL where there is no stream. */
bool plan_make(Plan *plan, const VerifyOptions *options, const Source *source,
               Endpoint *const ends[ENDS], Consumer *consumer, Error *error);
void plan_free(Plan *plan);

#endif
