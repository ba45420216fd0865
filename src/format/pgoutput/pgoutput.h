/* PostgreSQL's binary logical replication messages. */
#ifndef CDCSCOPE_FORMAT_PGOUTPUT_PGOUTPUT_H
#define CDCSCOPE_FORMAT_PGOUTPUT_PGOUTPUT_H

#include "format/scanner.h"

const char *pgoutput_scan(Scanner *scanner, Event *event);
bool pgoutput_decode_row(Codec *codec, const Frame *frame, Event *event);
Marker pgoutput_read_marker(Slice message);

void pgoutput_fields(Arena *arena, const Frame *frame, RawFields *fields);
/* The length of the message that `bytes` starts with: 0 if it is cut off, SIZE_MAX if it is none.
 */
size_t pgoutput_measure(Slice bytes, bool streamed);

#endif
