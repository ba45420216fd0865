/* Puts JSON records together from lines: indented ones, and the elements of an array. */
#ifndef CDCSCOPE_FORMAT_JSON_DOCUMENTS_H
#define CDCSCOPE_FORMAT_JSON_DOCUMENTS_H

#include "base/buffer.h"

/* It starts zeroed but for the first two, and its owner frees `held`. */
typedef struct Documents {
    void (*take)(void *owner, Slice record);
    void *owner;
    Buffer held; /* a record that is not complete yet */
    size_t indent;
    int64_t depth;
    bool in_array;
} Documents;

/* False for a line that is none of those. */
bool documents_take_line(Documents *documents, Slice line);

#endif
