/* SQL that makes the target agree. Each statement acts only on the row as it was seen, so it can
 * run while replication goes on, and can run twice. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_REPAIR_H
#define CDCSCOPE_DIAGNOSE_VERIFY_REPAIR_H

#include "diagnose/verify/verify.h"

/* What goes before the statements, and after them. */
void repair_add_opening(Buffer *out, const Verification *verification);
void repair_add_closing(Buffer *out, const Verification *verification);
/* One line. */
void repair_add_statement(Buffer *out, const TablePair *pair, const RowComparison *difference);

#endif
