/* Row changes of our own making, such as masked ones: the values and nothing else. */
#ifndef CDCSCOPE_FORMAT_IMAGES_H
#define CDCSCOPE_FORMAT_IMAGES_H

#include "base/wire.h"
#include "format/scanner.h"

/* Accepts a NULL image. */
void row_image_write(Buffer *out, const Relation *relation, const Value *image);
/* It borrows the text from the wire. NULL for no image, or on an overrun. */
Value *row_image_read(Arena *arena, const Relation *relation, Wire *wire);
/* The frame for an event that has no bytes from a source. Its own live in `bytes`. */
Frame images_frame_of(const Event *event, Buffer *bytes);
bool images_decode_row(Codec *codec, const Frame *frame, Event *event);

#endif
