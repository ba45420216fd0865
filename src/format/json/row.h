/* Rows that arrive as JSON objects, and the tables that they imply. */
#ifndef CDCSCOPE_FORMAT_JSON_ROW_H
#define CDCSCOPE_FORMAT_JSON_ROW_H

#include "base/json_text.h"
#include "format/scanner.h"

Value json_row_value(Arena *arena, Slice json);
/* Reads an object into `fields`. Empty text and null are no image. */
bool json_row_parse(Codec *codec, Slice object, Fields *fields);
/* The field with this name, or NULL. */
Field *json_row_find(const Fields *fields, Slice name);
/* Sets values[i] to the member called names[i], or leaves it empty. */
bool json_pick(Slice object, const char *const *names, Slice *values, size_t count);
/* The text of a string; empty for anything else. */
Slice json_text_of(Arena *arena, Slice json);

/* The version of the table for the row in the codec's fields, which are `complete` if they are
 * known to hold every column. Types and keys come from the table's facts. NULL: too many columns.
 */
const Relation *json_row_relation(Scanner *scanner, TableState *table, bool complete);

#endif
