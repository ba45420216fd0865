/* Kafka Connect's types, turned back into what the database would print. */
#ifndef CDCSCOPE_FORMAT_JSON_CONNECT_TYPES_H
#define CDCSCOPE_FORMAT_JSON_CONNECT_TYPES_H

#include "model/event.h"

/* The column that a field of a schema describes. */
Column connect_column(Arena *arena, Slice field);
/* It stays as it is where the column does not say how to read it. */
Value connect_value(Arena *arena, const Column *column, Value value);
/* Whether that gives the database's own value. */
bool connect_column_is_decoded(const Column *column);

#endif
