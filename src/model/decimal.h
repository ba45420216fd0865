/* Numbers compared digit by digit, never through a double. A decimal borrows its text. */
#ifndef CDCSCOPE_MODEL_DECIMAL_H
#define CDCSCOPE_MODEL_DECIMAL_H

#include "base/slice.h"

typedef struct Decimal {
    int sign;         /* -1, 0 or 1 */
    int64_t exponent; /* of the first digit */
    Slice digits;     /* from the first that is not zero; a point may stand among them */
} Decimal;

/* -12.50, 1e+300, Infinity. NaN is no number. */
bool decimal_parse(Slice text, Decimal *decimal);
int decimal_compare(Decimal a, Decimal b);

#endif
