/* A stand-in for a value that is valid for its type. The value alone decides it, so that it is the
 * same in every column, and it fits wherever the value does. */
#ifndef CDCSCOPE_EXPORT_MASK_PSEUDONYM_H
#define CDCSCOPE_EXPORT_MASK_PSEUDONYM_H

#include "base/buffer.h"
#include "export/mask/cipher.h"

typedef void Pseudonym(Buffer *out, const MaskKey *key, Slice value);

/* For a PostgreSQL type, with any modifier, that is no array. NULL if there is none. */
Pseudonym *pseudonym_for_type(Slice type);

/* Never longer than the value. */
Pseudonym pseudonym_text;
Pseudonym pseudonym_integer;
Pseudonym pseudonym_double;
Pseudonym pseudonym_boolean;
/* 32 hex digits. */
Pseudonym pseudonym_hex;
Pseudonym pseudonym_uuid;
/* The arrays, objects and plain member names stay. */
Pseudonym pseudonym_json;
/* The dimensions and the NULLs stay. */
void pseudonym_array(Buffer *out, const MaskKey *key, Slice value, Pseudonym *element);

#endif
