/* A walsender that holds changes back until a standby has them. */
#ifndef CDCSCOPE_DIAGNOSE_STANDBY_H
#define CDCSCOPE_DIAGNOSE_STANDBY_H

#include "pg/slots.h"
#include "report/finding.h"

/* Adds which standby that is, and the ways out. */
void standby_explain(const SlotInfo *slot, Finding *finding);

#endif
