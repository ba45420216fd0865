/* What every unit test includes. */
#ifndef CDCSCOPE_TESTS_SUPPORT_UNIT_H
#define CDCSCOPE_TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/buffer.h"

#define EACH(item, array) for (size_t item = 0; (item) < COUNT_OF(array); (item)++)
/* A string literal with any NULs in it. */
#define BYTES(literal) ((Slice){(literal), sizeof(literal) - 1})

static inline void assert_slice(Slice slice, const char *expected)
{
    if (!slice_is(slice, expected))
        fail_msg("got \"%.*s\", expected \"%s\"", SLICE_ARGS(slice), expected);
}

/* Frees the buffer too. */
static inline void assert_built(Buffer *buffer, const char *expected)
{
    assert_slice(buffer_slice(buffer), expected);
    buffer_free(buffer);
}

/* The same sequence from the same seed, everywhere. */
static inline size_t random_below(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

#endif
