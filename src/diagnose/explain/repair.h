/* The scripts that get a subscriber past an incident. Each does nothing once the subscriber has
 * passed the transaction, also in a psql that goes on after an error. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_REPAIR_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_REPAIR_H

#include "diagnose/explain/incident.h"

/* Removes the local row that the conflicting change collides with, if there is one, and enables the
 * subscription. */
void repair_add_removal(Incident *incident, const char *subscription, Buffer *script);
/* Applies every row but the conflicting change, and skips the transaction. */
bool repair_add_skip(Incident *incident, const char *subscription, Buffer *script, Error *error);

#endif
