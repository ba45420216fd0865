/* A POSIX extended regular expression, matched in time proportional to the text. Unlike the C
 * library's, it takes no back references. */
#ifndef CDCSCOPE_FILTER_PATTERN_H
#define CDCSCOPE_FILTER_PATTERN_H

#include "base/error.h"

typedef struct Pattern Pattern;

/* Asked now and then during a long match. It starts zeroed, and then never interrupts. */
typedef struct Interruption {
    bool (*is_wanted)(void *context);
    void *context;
    bool happened; /* then the match says nothing; its owner resets this */
} Interruption;

/* NULL on a mistake. */
Pattern *pattern_compile(Slice text, bool ignores_case, Error *error);
bool pattern_matches(const Pattern *pattern, Slice text, Interruption *interruption);
/* Accepts NULL. */
void pattern_free(Pattern *pattern);

#endif
