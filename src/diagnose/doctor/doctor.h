/* What stops changes from arriving, each with its fix. Nothing is changed. */
#ifndef CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_H
#define CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_H

#include "report/finding.h"
#include "source/walk.h"

/* Fails only if the source could not be examined. */
bool doctor_examine(const SourceOptions *options, Observer *observer, Findings *findings,
                    Error *error);
/* With a last line that sums them up. */
void doctor_render(const Findings *findings, Report *report);

#endif
