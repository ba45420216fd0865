/* What stops changes from arriving, each with its fix. Nothing is changed. */
#ifndef CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_H
#define CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_H

#include "report/report.h"
#include "source/walk.h"

/* Fails only if the source could not be examined. */
bool doctor_report(const SourceOptions *options, Observer *observer, Report *report,
                   size_t *findings, Error *error);

#endif
