/* A command's net change as sorted lines with no xids, positions or times, to be kept and compared.
 */
#ifndef CDCSCOPE_EXPORT_EXPECTATION_H
#define CDCSCOPE_EXPORT_EXPECTATION_H

#include "filter/filter.h"
#include "source/walk.h"

#include <stdio.h>

typedef struct Expectation Expectation;

/* Takes in a whole walk. `ignored` is COLUMN or TABLE.COLUMN, with commas; it and `filter` may be
 * NULL. The result is NULL on an error, which includes a hole in the stream. */
Expectation *expectation_take(Walk *walk, Filter *filter, const char *ignored, Error *error);
/* Replaces the file, or leaves it as it was. */
bool expectation_store(Expectation *expectation, const char *path, Error *error);
/* Prints the lines in which the file differs, and counts them. */
bool expectation_compare(Expectation *expectation, const char *path, FILE *diff,
                         uint64_t *differences, Error *error);
/* Accepts NULL. */
void expectation_free(Expectation *expectation);

#endif
