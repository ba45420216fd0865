/* The script that skips a transaction on the subscriber, and keeps the rows that it can take. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_REPAIR_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_REPAIR_H

#include "diagnose/explain/incident.h"
#include "export/export.h"

/* Gives the script, and in `tables` all that it changes. The caller frees both. */
char *repair_skip_script(Incident *incident, char **tables, Error *error);
/* Adds what the apply worker would do for a row change or a truncate. */
void repair_add_change(const Subscriber *subscriber, Exporter *exporter,
                       const Transaction *transaction, const Event *event);

#endif
