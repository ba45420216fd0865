/* What a schema change does to those who consume the stream. An impact owns `statements`. */
#ifndef CDCSCOPE_DIFF_SCHEMA_IMPACT_H
#define CDCSCOPE_DIFF_SCHEMA_IMPACT_H

#include "diff/schema_diff.h"
#include "model/event.h"
#include "model/stream_info.h"
#include "report/report.h"

typedef struct Verdict {
    const char *word;
    const char *reason;
} Verdict;

typedef struct SchemaImpact {
    Verdict subscriber;    /* "continues", "may stop" or "stops" */
    StringList statements; /* what a native subscriber needs first */
    Verdict registry;      /* "both", "backward", "forward", "depends" or "breaking" */
    bool may_hide_rows;    /* existing rows may have changed with nothing sent */
} SchemaImpact;

SchemaImpact schema_impact(const SchemaDiff *diff);
void schema_impact_free(SchemaImpact *impact);
/* The verdicts and caveats in words. Unless the change `is_due`, a subscriber still needs the old
 * definition, and gets no statements. */
void schema_impact_describe(const SchemaDiff *diff, Engine engine, bool is_due, Report *report);
/* The same for an EVENT_SCHEMA, after any DDL text that came with it. */
void schema_event_describe(const Event *event, Engine engine, bool is_due, Report *report);

#endif
