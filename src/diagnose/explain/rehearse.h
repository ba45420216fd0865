/* Applies the pending changes on the subscriber, in a transaction that is always rolled back. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_REHEARSE_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_REHEARSE_H

#include "diagnose/explain/incident.h"

enum {
    REHEARSAL_CHANGES = 10000,
    REHEARSAL_SECONDS = 30,
    REHEARSAL_LOCK_SECONDS = 2
};

/* Starts at the incident's transaction. Lists each change that fails in `report`, and adds what is
 * in its way to the incident's causes. */
bool rehearse(Incident *incident, Report *report, Error *error);

#endif
