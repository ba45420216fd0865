/* Which items of two sequences are outside their longest common run. */
#ifndef CDCSCOPE_DIFF_SEQUENCE_DIFF_H
#define CDCSCOPE_DIFF_SEQUENCE_DIFF_H

#include "base/alloc.h"

/* Items are given by their hashes. The caller frees both arrays. */
typedef struct Sequence {
    ARRAY(uint64_t) hashes;
    bool *changed;
} Sequence;

/* Fills in `changed`. Past a thousand edits, all between the common ends counts as changed. */
void sequence_diff(Sequence *a, Sequence *b);
void sequence_free(Sequence *sequence);

#endif
