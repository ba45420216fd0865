/* A borrowed run of bytes. It may hold NUL and need not end in one. */
#ifndef CDCSCOPE_BASE_SLICE_H
#define CDCSCOPE_BASE_SLICE_H

#include "base/alloc.h"

#include <string.h>

typedef struct Slice {
    const char *data;
    size_t length;
} Slice;

/* For "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).length, (slice).length ? (slice).data : ""

static inline Slice slice_of(const char *text)
{
    return text ? (Slice){text, strlen(text)} : (Slice){"", 0};
}

static inline bool slice_equal(Slice a, Slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_is(Slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

static inline Slice slice_head(Slice slice, size_t length)
{
    return (Slice){slice.data, MIN(length, slice.length)};
}

static inline Slice slice_from(Slice slice, size_t start)
{
    return start < slice.length ? (Slice){slice.data + start, slice.length - start}
           : slice.length       ? (Slice){slice.data + slice.length, 0}
                                : slice;
}

static inline bool slice_starts(Slice slice, const char *prefix)
{
    size_t length = strlen(prefix);
    return slice.length >= length && memcmp(slice.data, prefix, length) == 0;
}

/* Steps over `prefix` if the slice starts with it. */
static inline bool slice_skip(Slice *slice, const char *prefix)
{
    if (!slice_starts(*slice, prefix))
        return false;
    slice->data += strlen(prefix);
    slice->length -= strlen(prefix);
    return true;
}

/* Takes what stands before the first `separator` (or everything) and steps over both. */
Slice slice_split(Slice *rest, char separator);
Slice slice_trim(Slice slice);
/* Where `needle` first occurs, or SIZE_MAX. */
size_t slice_find(Slice haystack, Slice needle);
/* Takes leading decimal digits. Fails on none and on overflow. */
bool slice_take_number(Slice *rest, uint64_t *number);
/* As above, where the digits must be all there is. */
bool slice_to_number(Slice slice, uint64_t *number);
uint64_t slice_hash(Slice slice, uint64_t seed);
/* A terminated copy, which the caller frees. */
NEVER_NULL char *slice_dup(Slice slice);

#endif
