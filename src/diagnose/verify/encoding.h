/* Rows as bytes, for temporary files and for hashing. Equal rows give equal bytes, and keys that
 * are whole numbers sort by size. What is decoded borrows from the bytes and the arena. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_ENCODING_H
#define CDCSCOPE_DIAGNOSE_VERIFY_ENCODING_H

#include "base/arena.h"
#include "base/buffer.h"
#include "diagnose/verify/pair.h"

void encode_values(Buffer *out, const Value *values, size_t count);
NEVER_NULL Value *decode_values(Arena *arena, Slice *bytes, size_t count);

/* The key's columns of a whole row. */
void encode_key(Buffer *out, const TablePair *pair, const Value *row);
/* A whole row, of which only the key is known. */
NEVER_NULL Value *decode_key(Arena *arena, Slice *bytes, const TablePair *pair);

/* These take an absent row too. */
void encode_source_row(Buffer *out, const TablePair *pair, SourceRow row);
SourceRow decode_source_row(Arena *arena, Slice *bytes, const TablePair *pair);

void encode_comparison(Buffer *out, const TablePair *pair, const RowComparison *difference);
RowComparison decode_comparison(Arena *arena, Slice *bytes, const TablePair *pair);

#endif
