/* Columns as a user lists them: COLUMN, TABLE.COLUMN or SCHEMA.TABLE.COLUMN, where COLUMN may be *.
 */
#ifndef CDCSCOPE_MODEL_COLUMN_NAMES_H
#define CDCSCOPE_MODEL_COLUMN_NAMES_H

#include "base/string_list.h"
#include "model/relation.h"

/* The index of the first name that stands for the column, in any letter case, or SIZE_MAX. */
size_t column_names_find(const StringList *names, const Relation *relation, const Column *column);

#endif
