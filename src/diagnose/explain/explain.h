/* The transaction that stopped a subscriber, and the ways out. Nothing is run. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_EXPLAIN_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_EXPLAIN_H

#include "diagnose/explain/subscriber_error.h"
#include "report/report.h"
#include "source/walk.h"

/* The line that names the transaction links to a filter for it. */
bool explain_report(const SourceOptions *options, const char *log_text, Observer *observer,
                    Report *report, Error *error);
/* Only the script that skips the transaction and keeps the rows that do not conflict. */
bool explain_add_script(const SourceOptions *options, const char *log_text, Observer *observer,
                        Buffer *script, Error *error);

#endif
