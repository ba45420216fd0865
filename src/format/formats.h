/* The table of wire formats, and what goes by it. */
#ifndef CDCSCOPE_FORMAT_FORMATS_H
#define CDCSCOPE_FORMAT_FORMATS_H

#include "format/wire_format.h"

/* Each gives NULL where there is none. `name` may be NULL. */
const WireFormat *wire_format_at(size_t index);
const WireFormat *wire_format_of(Format id);
const WireFormat *wire_format_named(const char *name);

/* Bytes that make no sense give an EVENT_UNDECODABLE. */
void frame_decode(Codec *codec, const Frame *frame, Event *event);
/* The parts of the raw bytes, where the format has any. They live in `arena` and in the frame;
 * the caller frees `items`. */
RawFields frame_fields(Arena *arena, const Frame *frame);

#endif
