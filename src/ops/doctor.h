/* What stops changes from arriving, each with its cure. Nothing is changed. */
#ifndef CDCSCOPE_OPS_DOCTOR_H
#define CDCSCOPE_OPS_DOCTOR_H

#include "base/report.h"
#include "stream/walk.h"

/* Fails only if the source could not be examined. */
bool doctor_report(const SourceOptions *options, Observer *observer, Report *report,
                   size_t *findings, Error *error);

#endif
