/* SQLite's record format, in which a row's values are stored. Nothing in the bytes is trusted. */
#ifndef CDCSCOPE_SQLITE_RECORD_H
#define CDCSCOPE_SQLITE_RECORD_H

#include "base/buffer.h"

/* The file header has these numbers. */
typedef enum TextEncoding {
    TEXT_UTF8 = 1,
    TEXT_UTF16_LITTLE,
    TEXT_UTF16_BIG
} TextEncoding;

/* It borrows from the record. */
typedef struct StoredValue {
    uint64_t type; /* SQLite's serial type */
    Slice bytes;
} StoredValue;

typedef ARRAY(StoredValue) StoredValues;

bool varint_take(Slice *bytes, uint64_t *number);
/* Replaces `values`. False if the record is malformed. */
bool record_split(Slice record, StoredValues *values);

bool stored_value_integer(StoredValue value, int64_t *number);
/* Adds text as UTF-8, and nothing for any other value. */
void stored_value_add_text(Buffer *out, StoredValue value, TextEncoding encoding);
/* A column of reals stores whole numbers as integers. */
void stored_value_add_json(Buffer *out, StoredValue value, TextEncoding encoding, bool is_real);

#endif
