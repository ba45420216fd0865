/* Pseudonyms for numbers, times and the like. Where a type has few values they are permuted, so
 * that keys stay distinct. Otherwise a hash does. */
#include "export/mask/pseudonym.h"

#include "base/pg_text.h"
#include "base/timestamp.h"
#include "model/relation.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MOST_DIGITS = 18
};

typedef struct Era {
    int64_t first_day; /* since 1970 */
    int64_t days;
} Era;

/* They start with the years 1, 1900 and 2200, so that a usual date stays one. */
static const Era calendar[] = {{-719162, 693595}, {-25567, 109573}, {84006, 2848891}};

static uint64_t first_draw(const MaskKey *key, Slice value)
{
    Draws draws = draws_for(key, value);
    return draws_next(&draws);
}

static uint64_t power_of_ten(size_t exponent)
{
    uint64_t power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

/* It stays among the values that need the same one of smallint, integer and bigint. */
void pseudonym_integer(Buffer *out, const MaskKey *key, Slice value)
{
    static const uint64_t limits[] = {0, UINT64_C(1) << 15, UINT64_C(1) << 31, UINT64_C(1) << 32,
                                      UINT64_C(1) << 63};
    Slice digits = value;
    bool is_negative = slice_skip(&digits, "-");
    uint64_t number = 0;
    if (!slice_to_number(digits, &number) || number - is_negative > INT64_MAX)
        number = first_draw(key, value) % INT64_MAX + 1;
    number -= is_negative;
    size_t range = 1;
    while (number >= limits[range])
        range++;
    uint64_t low = limits[range - 1];
    buffer_add(out, is_negative ? "-" : "");
    buffer_add_number(out,
                      low + cipher_permute(key, number - low, limits[range] - low) + is_negative);
}

/* With no zero at the end of the fraction, as the server would print it. */
void pseudonym_double(Buffer *out, const MaskKey *key, Slice value)
{
    uint64_t number = first_draw(key, value) % power_of_ten(15);
    buffer_printf(out, "%" PRIu64 ".%" PRIu64 "%" PRIu64, number / 100, number / 10 % 10,
                  MAX(number % 10, 1));
}

/* There are too few to hash, so its bits are permuted among those of finite numbers. */
static void pseudonym_real(Buffer *out, const MaskKey *key, Slice value)
{
    static const uint32_t sign = UINT32_C(1) << 31U;
    static const uint32_t infinity = 0x7f800000;
    char *text = slice_dup(value);
    float number = strtof(text, NULL);
    free(text);
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    if ((bits & ~sign) < infinity)
        bits = (bits & sign) | (uint32_t)cipher_permute(key, bits & ~sign, infinity);
    memcpy(&number, &bits, sizeof bits);
    pg_text_add_float(out, number, true);
}

/* It keeps its digits on each side of the point, which is all that is sure to fit the column. */
static void pseudonym_numeric(Buffer *out, const MaskKey *key, Slice value)
{
    Slice fraction = value;
    bool is_negative = slice_skip(&fraction, "-");
    Slice whole = slice_split(&fraction, '.');
    if (!whole.length || !isdigit((unsigned char)whole.data[0])) {
        buffer_add(out, "NaN");
        return;
    }
    /* So that 1.5 and 1.50 stay equal. */
    Slice scale = fraction;
    while (fraction.length && fraction.data[fraction.length - 1] == '0')
        fraction.length--;
    whole = slice_is(whole, "0") ? slice_head(whole, 0) : whole;
    Buffer digits = {0};
    buffer_add_slice(&digits, whole);
    buffer_add_slice(&digits, fraction);
    uint64_t number = 0;
    uint64_t low = whole.length ? power_of_ten(MIN(digits.length, MOST_DIGITS) - 1) : is_negative;
    if (digits.length <= MOST_DIGITS && slice_to_number(buffer_slice(&digits), &number) &&
        number >= low) {
        do
            number = low + cipher_permute(key, number - low, power_of_ten(digits.length) - low);
        while (fraction.length && number % 10 == 0);
        for (size_t i = digits.length; i-- > 0; number /= 10)
            digits.data[i] = (char)('0' + number % 10);
    } else {
        Draws draws = draws_for(key, buffer_slice(&digits));
        for (size_t i = 0; i < digits.length; i++)
            digits.data[i] = (char)('1' + draws_next(&draws) % 9);
    }
    buffer_add_slice(&digits, slice_from(scale, fraction.length));
    buffer_printf(out, "%s%s%.*s%s%.*s", is_negative ? "-" : "", whole.length ? "" : "0",
                  SLICE_ARGS(slice_head(buffer_slice(&digits), whole.length)),
                  scale.length ? "." : "",
                  SLICE_ARGS(slice_from(buffer_slice(&digits), whole.length)));
    buffer_free(&digits);
}

void pseudonym_boolean(Buffer *out, const MaskKey *key, Slice value)
{
    buffer_add_char(out, cipher_permute(key, slice_starts(value, "t"), 2) ? 't' : 'f');
}

void pseudonym_hex(Buffer *out, const MaskKey *key, Slice value)
{
    Draws draws = draws_for(key, value);
    buffer_printf(out, "%016" PRIx64, draws_next(&draws));
    buffer_printf(out, "%016" PRIx64, draws_next(&draws));
}

static void pseudonym_bytes(Buffer *out, const MaskKey *key, Slice value)
{
    buffer_add(out, "\\x");
    pseudonym_hex(out, key, value);
}

/* An x in the pattern is any hex digit, and an X any but 0. */
static void fill_pattern(Buffer *out, const MaskKey *key, Slice value, const char *pattern)
{
    static const char digits[] = "0123456789abcdef";
    Draws draws = draws_for(key, value);
    uint64_t bits = 0;
    for (size_t i = 0; pattern[i]; i++) {
        bits = i % 12 ? bits / 16 : draws_next(&draws);
        if (pattern[i] == 'X')
            buffer_add_char(out, digits[1 + bits % 15]);
        else
            buffer_add_char(out, (char)(pattern[i] == 'x' ? digits[bits % 16] : pattern[i]));
    }
}

void pseudonym_uuid(Buffer *out, const MaskKey *key, Slice value)
{
    fill_pattern(out, key, value, "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx");
}

static void pseudonym_address(Buffer *out, const MaskKey *key, Slice value)
{
    fill_pattern(out, key, value, "fdxx:Xxxx:Xxxx:Xxxx:Xxxx:Xxxx:Xxxx:Xxxx");
}

static void pseudonym_network(Buffer *out, const MaskKey *key, Slice value)
{
    pseudonym_address(out, key, value);
    buffer_add(out, "/128");
}

static void pseudonym_mac(Buffer *out, const MaskKey *key, Slice value)
{
    fill_pattern(out, key, value, "xx:xx:xx:xx:xx:xx");
}

static void pseudonym_bits(Buffer *out, const MaskKey *key, Slice value)
{
    enum {
        MOST_PERMUTED = 63
    };
    uint64_t number = 0;
    for (size_t i = 0; i < value.length; i++)
        number = number << 1U | (value.data[i] == '1');
    bool is_short = value.length <= MOST_PERMUTED;
    number = is_short ? cipher_permute(key, number, UINT64_C(1) << value.length) : 0;
    Draws draws = draws_for(key, value);
    for (size_t i = 0; i < value.length; i++, number >>= 1U)
        buffer_add_char(out, (is_short ? number : draws_next(&draws)) & 1 ? '1' : '0');
}

/* Among the moments of its era that have as many decimals. `text` has a date. */
static Label permute_moment(const MaskKey *key, Slice text, const Era *eras, size_t era_count,
                            uint64_t unit)
{
    Slice decimals = text;
    slice_split(&decimals, '.');
    size_t places = 0;
    while (places < MIN(decimals.length, 6) && isdigit((unsigned char)decimals.data[places]))
        places++;
    unit /= power_of_ten(places);
    Timestamp time = 0;
    bool is_read = timestamp_parse(text, ZONE_UTC, &time);
    Era era = eras[0];
    for (size_t i = 0; is_read && i < era_count; i++)
        if (time >= eras[i].first_day * DAY_SECONDS * MICROSECONDS)
            era = eras[i];
    Timestamp start = era.first_day * DAY_SECONDS * MICROSECONDS;
    uint64_t size = (uint64_t)era.days * DAY_SECONDS * MICROSECONDS / unit;
    bool is_inside = is_read && time >= start && (uint64_t)(time - start) / unit < size;
    uint64_t number = is_inside ? (uint64_t)(time - start) / unit : first_draw(key, text) % size;
    if (places && number % 10 == 0)
        number++;
    do
        number = cipher_permute(key, number, size);
    while (places && number % 10 == 0);
    Label label = timestamp_iso(start + (Timestamp)(number * unit));
    label.text[strlen("1970-01-01")] = ' ';
    label.text[strlen("1970-01-01 00:00:00") + (places ? places + 1 : 0)] = '\0';
    return label;
}

static void pseudonym_date(Buffer *out, const MaskKey *key, Slice value)
{
    Slice day = slice_find(value, slice_of(".")) == SIZE_MAX
                    ? value
                    : slice_head(value, strlen("1970-01-01"));
    buffer_printf(
        out, "%.10s",
        permute_moment(key, day, calendar, COUNT_OF(calendar), DAY_SECONDS * MICROSECONDS).text);
}

static void pseudonym_timestamp(Buffer *out, const MaskKey *key, Slice value)
{
    buffer_add(out, permute_moment(key, value, calendar, COUNT_OF(calendar), MICROSECONDS).text);
}

static void pseudonym_timestamptz(Buffer *out, const MaskKey *key, Slice value)
{
    pseudonym_timestamp(out, key, value);
    buffer_add(out, "+00");
}

static void pseudonym_time(Buffer *out, const MaskKey *key, Slice value)
{
    char *moment = xformat("1970-01-01 %.*s", SLICE_ARGS(value));
    buffer_add(out, permute_moment(key, slice_of(moment), &(Era){0, 1}, 1, MICROSECONDS).text +
                        strlen("1970-01-01 "));
    free(moment);
}

static void pseudonym_timetz(Buffer *out, const MaskKey *key, Slice value)
{
    pseudonym_time(out, key, value);
    buffer_add(out, "+00");
}

static void pseudonym_interval(Buffer *out, const MaskKey *key, Slice value)
{
    uint64_t number = first_draw(key, value);
    int64_t seconds = (int64_t)(1 + number % (DAY_SECONDS - 1));
    int64_t days = (int64_t)(2 + number / DAY_SECONDS % 1000000);
    pg_text_add_interval(out, (Interval){.days = days, .microseconds = seconds * MICROSECONDS});
}

/* As in numeric(3,-2) or numeric(2,5), where some digits have to be 0. */
static bool has_odd_scale(Slice type)
{
    uint64_t precision = 0;
    uint64_t scale = 0;
    return slice_skip(&type, "numeric(") && slice_take_number(&type, &precision) &&
           slice_skip(&type, ",") && (!slice_take_number(&type, &scale) || scale > precision);
}

Pseudonym *pseudonym_for_type(Slice type)
{
    static const struct {
        const char *name;
        Pseudonym *pseudonym;
    } types[] = {{"smallint", pseudonym_integer},
                 {"integer", pseudonym_integer},
                 {"bigint", pseudonym_integer},
                 {"oid", pseudonym_integer},
                 {"numeric", pseudonym_numeric},
                 {"real", pseudonym_real},
                 {"double precision", pseudonym_double},
                 {"boolean", pseudonym_boolean},
                 {"text", pseudonym_text},
                 {"character varying", pseudonym_text},
                 {"character", pseudonym_text},
                 {"bpchar", pseudonym_text},
                 {"name", pseudonym_text},
                 {"bytea", pseudonym_bytes},
                 {"uuid", pseudonym_uuid},
                 {"json", pseudonym_json},
                 {"jsonb", pseudonym_json},
                 {"inet", pseudonym_address},
                 {"cidr", pseudonym_network},
                 {"macaddr", pseudonym_mac},
                 {"bit", pseudonym_bits},
                 {"bit varying", pseudonym_bits},
                 {"date", pseudonym_date},
                 {"timestamp without time zone", pseudonym_timestamp},
                 {"timestamp with time zone", pseudonym_timestamptz},
                 {"time without time zone", pseudonym_time},
                 {"time with time zone", pseudonym_timetz},
                 {"interval", pseudonym_interval}};
    if (has_odd_scale(type))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (type_is(type, slice_of(types[i].name)))
            return types[i].pseudonym;
    return NULL;
}
