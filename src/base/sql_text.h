/* Names and values written into SQL so that they stay names and values, in a query or on a
 * terminal. */
#ifndef CDCSCOPE_BASE_SQL_TEXT_H
#define CDCSCOPE_BASE_SQL_TEXT_H

#include "base/buffer.h"

/* For PostgreSQL, whatever standard_conforming_strings says. */
void sql_add_name(Buffer *out, Slice name);
void sql_add_literal(Buffer *out, Slice text);
/* schema.name */
void sql_add_table(Buffer *out, Slice schema, Slice name);
/* The caller frees the results. */
NEVER_NULL char *sql_name(const char *name);
NEVER_NULL char *sql_literal(const char *text);
NEVER_NULL char *sql_table(Slice schema, Slice name);

/* For SQLite, whose strings have no escapes. */
void sqlite_add_literal(Buffer *out, Slice text);

#endif
