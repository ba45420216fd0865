/* Numbers as people read and type them. */
#ifndef CDCSCOPE_BASE_UNITS_H
#define CDCSCOPE_BASE_UNITS_H

#include "base/slice.h"

/* The text of a number, returned by value so that it needs no freeing. */
typedef struct Label {
    char text[48];
} Label;

Label label_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* 199,998 */
Label label_count(uint64_t count);
/* "1 change", "2 changes", for a short noun of our own that takes an s. */
Label label_plural(uint64_t count, const char *noun);
/* 31 MB, in the powers of 1,024 that PostgreSQL uses. */
Label label_size(uint64_t bytes);
/* 12 s, 5 min, 3 h, 2 days */
Label label_duration(int64_t seconds);

/* 2GB, 1.5 gb, 64M or a number of bytes. */
bool parse_size(const char *text, uint64_t *bytes);

#endif
