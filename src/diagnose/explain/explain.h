/* The transaction that stopped a subscriber, and the ways out. Nothing is changed. */
#ifndef CDCSCOPE_DIAGNOSE_EXPLAIN_EXPLAIN_H
#define CDCSCOPE_DIAGNOSE_EXPLAIN_EXPLAIN_H

#include "report/report.h"
#include "source/walk.h"

typedef enum ExplainOutput {
    EXPLAIN_REPORT,
    EXPLAIN_REMOVE_SCRIPT,
    EXPLAIN_SKIP_SCRIPT
} ExplainOutput;

/* It borrows `log_text`, which may be NULL if the source options name a subscription. */
typedef struct ExplainOptions {
    const char *log_text;
    bool rehearses;
    ExplainOutput output;
} ExplainOptions;

/* Fills `report`, whose line that names the transaction links to a filter for it, or `script`. */
bool explain(const SourceOptions *source, const ExplainOptions *options, Observer *observer,
             Report *report, Buffer *script, Error *error);

#endif
