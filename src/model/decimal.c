#include "model/decimal.h"

static int take_sign(Slice *text)
{
    if (slice_skip(text, "-"))
        return -1;
    slice_skip(text, "+");
    return 1;
}

static bool parse_exponent(Slice text, int64_t *exponent)
{
    *exponent = 0;
    if (text.length == 0)
        return true;
    if (!slice_skip(&text, "e") && !slice_skip(&text, "E"))
        return false;
    int sign = take_sign(&text);
    uint64_t size;
    if (!slice_to_number(text, &size) || size > INT32_MAX)
        return false;
    *exponent = sign * (int64_t)size;
    return true;
}

bool decimal_parse(Slice text, Decimal *decimal)
{
    *decimal = (Decimal){.sign = take_sign(&text)};
    if (slice_is(text, "Infinity")) {
        decimal->exponent = INT64_MAX;
        return true;
    }
    size_t point = SIZE_MAX;
    size_t first = SIZE_MAX;
    size_t end = 0;
    for (; end < text.length; end++) {
        char byte = text.data[end];
        if (byte == '.' && point == SIZE_MAX)
            point = end;
        else if (byte < '0' || byte > '9')
            break;
        else if (byte != '0' && first == SIZE_MAX)
            first = end;
    }
    if (end == (point != SIZE_MAX) || !parse_exponent(slice_from(text, end), &decimal->exponent))
        return false;
    if (first == SIZE_MAX) {
        *decimal = (Decimal){0};
        return true;
    }
    point = MIN(point, end);
    decimal->exponent += (int64_t)point - (int64_t)first - (first < point);
    decimal->digits = slice_from(slice_head(text, end), first);
    return true;
}

static int take_digit(Slice *digits)
{
    slice_skip(digits, ".");
    int digit = digits->length ? digits->data[0] : '0';
    *digits = slice_from(*digits, 1);
    return digit;
}

int decimal_compare(Decimal a, Decimal b)
{
    if (a.sign != b.sign)
        return a.sign < b.sign ? -1 : 1;
    if (a.exponent != b.exponent)
        return a.exponent < b.exponent ? -a.sign : a.sign;
    while (a.digits.length || b.digits.length) {
        int difference = take_digit(&a.digits) - take_digit(&b.digits);
        if (difference)
            return difference < 0 ? -a.sign : a.sign;
    }
    return 0;
}
