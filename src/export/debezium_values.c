#include "export/debezium_values.h"

#include "base/base64.h"
#include "base/json_text.h"
#include "base/pg_text.h"
#include "base/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#define PLACEHOLDER "__debezium_unavailable_value"

/* False if the text is not of the type. `type` has any modifier. */
typedef bool Encoder(Buffer *out, Slice type, Slice text);

typedef struct Encoding {
    const char *type;
    Encoder *encoder;
    const char *padding;     /* for NOT NULL */
    const char *placeholder; /* for an unchanged element of an array */
} Encoding;

static void add_base64(Buffer *out, Slice bytes)
{
    buffer_add_char(out, '"');
    base64_add(out, bytes);
    buffer_add_char(out, '"');
}

/* -1 if there is none. */
static int64_t modifier_of(Slice type, size_t index)
{
    uint64_t number = 0;
    slice_split(&type, '(');
    if (index)
        slice_split(&type, ',');
    return slice_take_number(&type, &number) ? (int64_t)number : -1;
}

static bool add_number(Buffer *out, Slice type, Slice text)
{
    return json_is_valid(text) && (text.data[0] == '-' || isdigit((unsigned char)text.data[0])) &&
           json_add_compact(out, text);
}

static bool add_boolean(Buffer *out, Slice type, Slice text)
{
    buffer_add(out, slice_starts(text, "t") || slice_is(text, "1") ? "true" : "false");
    return true;
}

typedef ARRAY(uint32_t) Limbs; /* lowest first */

static void multiply_and_add(Limbs *number, uint64_t factor, uint64_t carry)
{
    for (size_t i = 0; i < number->count; i++, carry >>= 32U) {
        carry += number->items[i] * factor;
        number->items[i] = (uint32_t)carry;
    }
    if (carry)
        ARRAY_PUSH(*number, (uint32_t)carry);
}

/* Nine digits at a time, since a numeric may have 147,455. */
static Limbs read_digits(Slice text)
{
    Limbs number = {0};
    for (size_t i = 0; i < text.length;) {
        uint64_t factor = 1;
        uint64_t group = 0;
        for (; i < text.length && factor < 1000000000; i++)
            if (isdigit((unsigned char)text.data[i])) {
                factor *= 10;
                group = group * 10 + (uint64_t)(text.data[i] - '0');
            }
        multiply_and_add(&number, factor, group);
    }
    return number;
}

/* Its digits, as a big-endian two's complement integer in the fewest bytes. */
static void add_unscaled(Buffer *out, Slice text)
{
    Limbs number = read_digits(text);
    size_t size = 4 * number.count + 1;
    unsigned char *bytes = xcalloc(size, 1);
    for (size_t i = 0; i < size - 1; i++)
        bytes[size - 1 - i] = (unsigned char)(number.items[i / 4] >> 8 * (i % 4));
    free(number.items);
    for (size_t at = size, carry = 1; slice_starts(text, "-") && at-- > 0; carry >>= 8U) {
        carry += (unsigned char)~bytes[at];
        bytes[at] = (unsigned char)carry;
    }
    size_t first = 0;
    while (first + 1 < size && bytes[first] == (bytes[first + 1] & 0x80 ? 0xff : 0))
        first++;
    add_base64(out, (Slice){(const char *)bytes + first, size - first});
    free(bytes);
}

static bool add_money(Buffer *out, Slice type, Slice text)
{
    add_unscaled(out, text);
    return true;
}

static bool add_numeric(Buffer *out, Slice type, Slice text)
{
    if (!text.length || !isdigit((unsigned char)text.data[text.length - 1])) {
        buffer_add(out, "null");
        return true;
    }
    if (modifier_of(type, 0) >= 0)
        return add_money(out, type, text);
    size_t point = MIN(slice_find(text, slice_of(".")), text.length);
    while (text.length > point && (text.data[text.length - 1] == '0' || text.length == point + 1))
        text.length--;
    buffer_printf(out,
                  "{\"scale\":%zu,\"value\":", text.length > point ? text.length - point - 1 : 0);
    add_unscaled(out, text);
    buffer_add_char(out, '}');
    return true;
}

static bool add_bytes(Buffer *out, Slice type, Slice text)
{
    Arena arena = {0};
    bool is_hex = slice_skip(&text, "\\x");
    if (is_hex)
        add_base64(out, arena_unhex(&arena, text));
    arena_free(&arena);
    return is_hex;
}

static bool add_bits(Buffer *out, Slice type, Slice text)
{
    if (modifier_of(type, 0) == 1)
        return add_boolean(out, type, text);
    size_t size = 0;
    char *bytes = xcalloc(text.length / 8 + 1, 1);
    for (size_t i = 0; i < text.length; i++)
        if (text.data[text.length - 1 - i] == '1') {
            bytes[i / 8] = (char)((unsigned char)bytes[i / 8] | 1U << i % 8);
            size = i / 8 + 1;
        }
    add_base64(out, (Slice){bytes, size});
    free(bytes);
    return true;
}

static bool add_infinity(Buffer *out, Slice text, const char *future, const char *past)
{
    bool is_past = slice_skip(&text, "-");
    if (slice_is(text, "infinity"))
        buffer_add(out, is_past ? past : future);
    return slice_is(text, "infinity");
}

static bool add_date(Buffer *out, Slice type, Slice text)
{
    Moment moment;
    if (!pg_text_read_moment(text, &moment))
        return add_infinity(out, text, "-2147472692", "-2147472691");
    buffer_printf(out, "%" PRId64, moment.seconds / DAY_SECONDS);
    return true;
}

/* In milliseconds where the column holds no more. */
static bool add_count(Buffer *out, Slice type, Slice text)
{
    bool is_coarse = modifier_of(type, 0) >= 0 && modifier_of(type, 0) <= 3;
    Moment moment;
    if (!pg_text_read_moment(text, &moment))
        return is_coarse ? add_infinity(out, text, "9223372036825200", "-9223372036832400")
                         : add_infinity(out, text, "9223372036825200000", "-9223372036832400000");
    uint64_t per_second = is_coarse ? 1000 : MICROSECONDS;
    buffer_printf(out, "%" PRId64,
                  (int64_t)((uint64_t)moment.seconds * per_second +
                            (uint64_t)moment.nanoseconds / (1000000000 / per_second)));
    return true;
}

static bool add_zoned_time(Buffer *out, Slice type, Slice text)
{
    Moment moment;
    if (!pg_text_read_moment(text, &moment))
        return false;
    moment.seconds = (moment.seconds % DAY_SECONDS + DAY_SECONDS) % DAY_SECONDS;
    buffer_add_char(out, '"');
    pg_text_add_time(out, moment);
    buffer_add(out, "Z\"");
    return true;
}

static bool add_zoned_timestamp(Buffer *out, Slice type, Slice text)
{
    Moment moment;
    struct tm parts;
    if (!pg_text_read_moment(text, &moment) || !gmtime_r(&(time_t){(time_t)moment.seconds}, &parts))
        return false;
    int year = parts.tm_year + 1900;
    buffer_printf(out, "\"%s%s%04d-%02d-%02dT%02d:%02d:%02d", year < 0 ? "-" : "",
                  year > 9999 ? "+" : "", abs(year), parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
                  parts.tm_min, parts.tm_sec);
    int places = modifier_of(type, 0) < 0 ? 6 : (int)MIN(modifier_of(type, 0), 6);
    buffer_printf(out, "%.*sZ\"", places ? places + 1 : 0,
                  label_format(".%09d", moment.nanoseconds).text);
    return true;
}

/* A month counts as a twelfth of 365.25 days. */
static bool add_duration(Buffer *out, Slice type, Slice text)
{
    Interval interval;
    if (!pg_text_read_interval(text, &interval))
        return false;
    uint64_t seconds = (uint64_t)interval.months * 2629800 + (uint64_t)interval.days * DAY_SECONDS;
    buffer_printf(out, "%" PRId64,
                  (int64_t)(seconds * MICROSECONDS + (uint64_t)interval.microseconds));
    return true;
}

static bool add_point(Buffer *out, Slice type, Slice text)
{
    slice_skip(&text, "(");
    Slice x = slice_split(&text, ',');
    Slice y = slice_split(&text, ')');
    if (!json_is_valid(x) || !json_is_valid(y))
        return false;
    Buffer wkb = {0};
    buffer_add_bytes(&wkb, "\1\1\0\0\0", 5);
    for (size_t i = 0; i < 2; i++) {
        char *digits = slice_dup(i ? y : x);
        double number = strtod(digits, NULL);
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        for (size_t byte = 0; byte < sizeof bits; byte++)
            buffer_add_char(&wkb, (char)(bits >> 8 * byte));
        free(digits);
    }
    buffer_printf(out, "{\"x\":%.*s,\"y\":%.*s,\"wkb\":", SLICE_ARGS(x), SLICE_ARGS(y));
    add_base64(out, buffer_slice(&wkb));
    buffer_add(out, ",\"srid\":null}");
    buffer_free(&wkb);
    return true;
}

static const Encoding *encoding_of(Slice type)
{
    static const char letters[] = "95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,"
                                  "108,97,98,108,101,95,118,97,108,117,101";
    static const Encoding encodings[] = {
        {"integer", add_number, "0", letters},
        {"bigint", add_number, "0", letters},
        {"smallint", add_number, "0"},
        {"oid", add_number, "0"},
        {"real", add_number, "0.0"},
        {"double precision", add_number, "0.0"},
        {"boolean", add_boolean, "false"},
        {"numeric", add_numeric, "\"AA==\""},
        {"money", add_money, "\"AA==\""},
        {"bytea", add_bytes, "\"\"", "\"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==\""},
        {"bit", add_bits, "\"\""},
        {"bit varying", add_bits, "\"\""},
        {"date", add_date, "0"},
        {"time without time zone", add_count, "0"},
        {"timestamp without time zone", add_count, "0"},
        {"time with time zone", add_zoned_time, "\"00:00:00Z\""},
        {"timestamp with time zone", add_zoned_timestamp, "\"1970-01-01T00:00:00Z\""},
        {"interval", add_duration, "0"},
        {"point", add_point, "null"},
        {"uuid", NULL, "\"\"", "\"b68a35a7-17ad-35b3-af2a-ae46edb4545a\""},
        {NULL, NULL, "\"\""}};
    const Encoding *encoding = encodings;
    while (encoding->type && !type_is(type, slice_of(encoding->type)))
        encoding++;
    return encoding;
}

static void add_text(Buffer *out, const Encoding *encoding, Slice type, Slice text)
{
    if (!encoding->encoder || !encoding->encoder(out, type, text))
        json_add_string(out, text);
}

static void add_array(Buffer *out, const Encoding *encoding, Slice type, Slice text)
{
    Buffer element = {0};
    for (char part; (part = pg_text_take_array_part(&text, &element));) {
        if (part == 'E')
            add_text(out, encoding, type, buffer_slice(&element));
        else if (part == 'N')
            buffer_add(out, "null");
        else if (part == ',')
            buffer_add_char(out, part);
        else
            buffer_add_char(out, part == '{' ? '[' : ']');
    }
    buffer_free(&element);
}

void debezium_add_value(Buffer *out, const Column *column, Value value)
{
    Slice type = column->type;
    bool is_array = type_take_element(&type);
    const Encoding *encoding = encoding_of(type);
    bool has_own_placeholder =
        encoding->placeholder && (is_array || encoding->encoder == add_bytes);
    if (value.state == VALUE_UNCHANGED)
        buffer_printf(out, is_array ? "[%s]" : "%s",
                      has_own_placeholder ? encoding->placeholder : "\"" PLACEHOLDER "\"");
    else if (value.state == VALUE_NOT_SENT && column->not_null)
        buffer_add(out, is_array ? "[]" : encoding->padding);
    else if (value.state != VALUE_SENT)
        buffer_add(out, "null");
    else if (value.is_json)
        json_add_compact(out, value.text);
    else if (value.is_encoded)
        json_add_string(out, value.text);
    else if (is_array && slice_find(value.text, slice_of("{")) != SIZE_MAX)
        add_array(out, encoding, type, value.text);
    else
        add_text(out, encoding, type, value.text);
}
