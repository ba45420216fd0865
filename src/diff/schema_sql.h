/* The statements that give a subscriber's table the columns and the name of a new version. */
#ifndef CDCSCOPE_DIFF_SCHEMA_SQL_H
#define CDCSCOPE_DIFF_SCHEMA_SQL_H

#include "base/string_list.h"
#include "diff/schema_diff.h"

/* Adds none unless all of the change is proved, by the stream or the catalog. */
void schema_sql_add(StringList *statements, const SchemaDiff *diff);

#endif
