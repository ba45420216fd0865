/* Why a backlog is there, in plain words, with the evidence and the fix. Each function adds that
 * to `report`, and gives the verdict's name for scripts. */
#ifndef CDCSCOPE_DIAGNOSE_BACKLOG_VERDICT_H
#define CDCSCOPE_DIAGNOSE_BACKLOG_VERDICT_H

#include "diagnose/backlog/slot_watch.h"
#include "report/report.h"

const char *verdict_for_slot(const BacklogStats *stats, const SlotWatch *watch, Report *report);
const char *verdict_for_changelog(const BacklogStats *stats, Report *report);
/* Whether rows wait, and none was ever consumed or the oldest has waited for an hour. */
bool changelog_is_neglected(const BacklogStats *stats);

#endif
