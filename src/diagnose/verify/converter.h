/* Gives rows of the source the form in which the target would hold them. Any thread may use it. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_CONVERTER_H
#define CDCSCOPE_DIAGNOSE_VERIFY_CONVERTER_H

#include "diagnose/verify/endpoint.h"

typedef struct Converter Converter;

/* It borrows its arguments, and connects when it first has something to convert. */
Converter *converter_create(const Address *target, const char *publisher_zone, Wakeup *cancel);
/* Accepts NULL. */
void converter_free(Converter *converter);
/* Sets `as_read` of each row, in `arena`. A row may be absent. */
bool converter_read(Converter *converter, const TablePair *pair, Arena *arena, SourceRow *rows,
                    size_t count, Error *error);

#endif
