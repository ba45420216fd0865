/* Base64, which neither libc nor our libraries export. */
#ifndef CDCSCOPE_BASE_BASE64_H
#define CDCSCOPE_BASE_BASE64_H

#include "base/arena.h"
#include "base/buffer.h"

void base64_add(Buffer *out, Slice bytes);
/* The bytes live in `arena`. */
bool base64_decode(Arena *arena, Slice text, Slice *bytes);

#endif
