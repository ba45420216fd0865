/* Why a backlog is there. The first finding is the verdict, and any others are further causes. */
#ifndef CDCSCOPE_DIAGNOSE_BACKLOG_VERDICT_H
#define CDCSCOPE_DIAGNOSE_BACKLOG_VERDICT_H

#include "diagnose/backlog/slot_watch.h"
#include "report/finding.h"

void verdict_for_slot(const BacklogStats *stats, const SlotWatch *watch, Findings *findings);
/* Gives only a note where no verdict is possible. */
void verdict_for_changelog(const BacklogStats *stats, Findings *findings);
/* NULL if there is none. */
const char *verdict_id(const Findings *findings);
/* Changes may well arrive all the same. */
bool verdict_is_about_wal(const Finding *finding);
void verdict_render(const Findings *findings, Report *report);
/* Whether rows wait, and none was ever consumed or the oldest has waited for an hour. */
bool changelog_is_neglected(const BacklogStats *stats);

#endif
