/* What stops changes from arriving, each with its fix. Nothing is changed. */
#ifndef CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_H
#define CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_H

#include "diagnose/subscriber/subscriber.h"
#include "report/finding.h"
#include "source/walk.h"

/* Fails only if the source could not be examined. */
bool doctor_examine(const SourceOptions *options, bool seeks_causes, Observer *observer,
                    Findings *findings, Error *error);
/* The same for a subscriber that has been examined already. It takes its findings. */
bool doctor_conclude(Subscriber *subscriber, Findings *findings);
/* With a last line that sums them up. */
void doctor_render(const Findings *findings, Report *report);

#endif
