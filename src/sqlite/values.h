/* SQLite's values as JSON, in the form that a changelog has them, with nothing lost. */
#ifndef CDCSCOPE_SQLITE_VALUES_H
#define CDCSCOPE_SQLITE_VALUES_H

#include "base/buffer.h"
#include "base/units.h"

#include <sqlite3.h>

/* The type that SQLite takes a declared one for; empty if it stores values as they come. */
const char *sqlite_affinity(Slice declared_type);
/* The fewest digits that give the number back, and never those of an integer. */
Label real_label(double number);

void json_add_blob(Buffer *out, Slice bytes);
/* `text` should be UTF-8, and need not be. */
void json_add_text(Buffer *out, Slice text);
void json_add_column(Buffer *out, sqlite3_stmt *row, int column);
/* Starts a member of the object that began at `start`, or the object with its first. */
void json_add_member(Buffer *out, size_t start, Slice name);

#endif
