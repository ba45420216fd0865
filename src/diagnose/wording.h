/* The texts of checks that are only a query. */
#ifndef CDCSCOPE_DIAGNOSE_WORDING_H
#define CDCSCOPE_DIAGNOSE_WORDING_H

#include "pg/connection.h"

/* The row has a schema, a table, a name and a detail. In `text`, $t stands for the table, $n for
 * the name and $d for the detail. The caller frees the result. */
NEVER_NULL char *wording_fill_in(const char *text, const PGresult *result, int row);

#endif
