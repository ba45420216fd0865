/* What a schema change does to those who consume the stream. */
#ifndef CDCSCOPE_DIFF_SCHEMA_IMPACT_H
#define CDCSCOPE_DIFF_SCHEMA_IMPACT_H

#include "base/string_list.h"
#include "diff/schema_diff.h"

typedef enum Outlook {
    OUTLOOK_CONTINUES,
    OUTLOOK_MAY_STOP,
    OUTLOOK_STOPS
} Outlook;

typedef struct Verdict {
    const char *word;
    const char *reason;
} Verdict;

/* It owns `statements`. The reasons are constants. */
typedef struct SchemaImpact {
    Outlook outlook;
    Verdict subscriber;    /* "continues", "may stop" or "stops" */
    StringList statements; /* what a native subscriber needs first */
    Verdict registry;      /* "both", "backward", "forward", "depends" or "breaking" */
    bool is_backward;      /* surely */
} SchemaImpact;

SchemaImpact schema_impact(const SchemaDiff *diff);
void schema_impact_free(SchemaImpact *impact);
/* On a subscriber. */
bool part_can_refuse_rows(const Part *part);
const char *outlook_name(Outlook outlook);
/* Whether a column of the one type takes the text of every value of the other, and keeps it. */
bool type_holds(Slice holder, Slice type);

#endif
