/* A schema change in a few words. */
#ifndef CDCSCOPE_DIFF_SCHEMA_SUMMARY_H
#define CDCSCOPE_DIFF_SCHEMA_SUMMARY_H

#include "diff/schema_diff.h"

/* add_column, drop_index, ... */
Label schema_change_name(const SchemaDiff *diff, const SchemaChange *change);
/* "stream", "catalog", "statement" or "inference" */
const char *schema_event_source(const Event *event, const SchemaDiff *diff);
/* "in transaction 741" or "between transactions 741 and 744"; empty for no xids. */
Label schema_xids_label(XidRange xids);
/* "text NOT NULL DEFAULT ''" */
void column_add_definition(Buffer *out, const Column *column, bool is_defined);
/* "add column note text, rename column a to b (inferred)" */
void schema_diff_add_summary(Buffer *out, const SchemaDiff *diff);
/* The same for an EVENT_SCHEMA, or its statement if that changes no column. */
void schema_event_add_summary(Buffer *out, const Event *event);

#endif
