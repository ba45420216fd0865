/* Values that pgoutput sent with binary = true, turned into their text. */
#ifndef CDCSCOPE_FORMAT_PGOUTPUT_BINARY_H
#define CDCSCOPE_FORMAT_PGOUTPUT_BINARY_H

#include "base/buffer.h"

/* False for a type that it does not know, and for bytes that are not of the type. */
bool binary_add_text(Buffer *out, uint32_t type_oid, Slice bytes);

#endif
