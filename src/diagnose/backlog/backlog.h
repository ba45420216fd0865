/* What is pending, by table, transaction and time, and why. */
#ifndef CDCSCOPE_DIAGNOSE_BACKLOG_BACKLOG_H
#define CDCSCOPE_DIAGNOSE_BACKLOG_BACKLOG_H

#include "report/report.h"
#include "source/walk.h"

/* Counts what `viewed` holds, or if that is NULL reads the source. It may then watch a slot's
 * consumer for some seconds. Rows link to filters. */
bool backlog_report(const SourceOptions *options, Stream *viewed, bool ascii, Observer *observer,
                    Report *report, bool *has_problem, Error *error);
/* The same as one line of JSON. */
bool backlog_add_json(const SourceOptions *options, Observer *observer, Buffer *out,
                      bool *has_problem, Error *error);

#endif
