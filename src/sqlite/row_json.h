/* SQL that makes a row into a JSON object. It never fails and loses nothing, but it is long and
 * slow. */
#ifndef CDCSCOPE_SQLITE_ROW_JSON_H
#define CDCSCOPE_SQLITE_ROW_JSON_H

#include "model/relation.h"

typedef struct RowJson {
    const Relation *table;
    const char *prefix; /* such as "NEW." */
    const Slice *keys;  /* NULL for the columns' own names */
    /* Not in a trigger if it can be helped: with trusted_schema off, SQLite 3.38 to 3.41 fail the
     * application's write on any JSON function. */
    bool uses_json_quote;
} RowJson;

void row_json_add(Buffer *sql, const RowJson *row);
/* The literal with which the expression names a column, after "{" or ",". */
void row_json_add_member_start(Buffer *sql, Slice key, char opener);

#endif
