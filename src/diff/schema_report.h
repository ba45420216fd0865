/* A schema change, how it is known and what it breaks, in words. */
#ifndef CDCSCOPE_DIFF_SCHEMA_REPORT_H
#define CDCSCOPE_DIFF_SCHEMA_REPORT_H

#include "diff/schema_impact.h"
#include "model/stream_info.h"
#include "report/report.h"

/* A verdict on a real subscriber. Its owner frees the reason. */
typedef struct Judgement {
    Outlook outlook;
    char *reason;
    bool has_reached; /* it has applied all that comes before the step */
} Judgement;

typedef struct Audience {
    Engine engine;
    bool is_early;              /* a subscriber still needs the old definition, and gets no SQL */
    const Judgement *judgement; /* may be NULL */
} Audience;

void schema_diff_describe(const SchemaDiff *diff, Audience audience, Report *report);
/* The same for an EVENT_SCHEMA, with any DDL text that came with it. */
void schema_event_describe(const Event *event, Audience audience, Report *report);
/* Whether it stops a subscriber, or a registry that demands backward compatibility may refuse it.
 */
bool schema_event_is_breaking(const Event *event, Audience audience);
/* Lays it out to be read. */
void report_add_sql(Report *report, Slice sql);

#endif
