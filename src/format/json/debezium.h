/* Debezium change events as JSON, one to a record, with or without the schema wrapper. */
#ifndef CDCSCOPE_FORMAT_JSON_DEBEZIUM_H
#define CDCSCOPE_FORMAT_JSON_DEBEZIUM_H

#include "format/scanner.h"

const char *debezium_scan(Scanner *scanner, Event *event);
bool debezium_decode_row(Codec *codec, const Frame *frame, Event *event);
/* Whether a line is a change event or transaction metadata. */
bool debezium_recognises(Slice line);

/* Whether it is nothing but an object or a Struct that is no event. */
bool debezium_may_be_key(Slice line);
/* The connector's envelope in a record, without key or wrapper. Empty if it has been reshaped. */
Slice debezium_plain_envelope(Arena *arena, Slice record);
/* Likewise, one of its rows. */
Slice debezium_plain_image(Arena *arena, Slice record, bool is_after);

#endif
