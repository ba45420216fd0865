/* Debezium change events as JSON, one to a record, with or without the schema wrapper. */
#ifndef CDCSCOPE_FORMAT_JSON_DEBEZIUM_H
#define CDCSCOPE_FORMAT_JSON_DEBEZIUM_H

#include "format/scanner.h"

const char *debezium_scan(Scanner *scanner, Event *event);
bool debezium_decode_row(Codec *codec, const Frame *frame, Event *event);
/* Whether a line is a change event or transaction metadata. */
bool debezium_recognises(Slice line);

/* A value of the Kafka Connect logical type that `column` names, in the form people read. With no
 * column, base64 is decoded. */
Value debezium_logical_value(Arena *arena, const Column *column, Value value);
/* The column that a field of a schema describes. */
Column debezium_column(Arena *arena, Slice field);

#endif
