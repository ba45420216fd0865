/* Kafka Connect's logical types: decimals as base64, dates and times as counts. */
#include "format/json/debezium.h"

#include "base/base64.h"
#include "format/json/row.h"

#include <inttypes.h>

/* Room for a numeric of the 1,000 digits that a declaration allows, many times over. */
enum {
    MAX_DECIMAL_BYTES = 8192,
    MAX_SCALE = 16383
};

typedef enum Logical {
    PLAIN,
    DECIMAL,
    VARIABLE_DECIMAL,
    DATE,
    TIME,
    TIMESTAMP
} Logical;

/* Recordings hold an index into this table as a column's type_oid: add at the end only. */
static const struct {
    const char *name;
    const char *type;
    Logical logical;
    int64_t per_second;
} logical_types[] = {
    {"", "", PLAIN, 0},
    {"org.apache.kafka.connect.data.Decimal", "decimal", DECIMAL, 0},
    {"io.debezium.data.VariableScaleDecimal", "decimal", VARIABLE_DECIMAL, 0},
    {"io.debezium.time.Date", "date", DATE, 0},
    {"org.apache.kafka.connect.data.Date", "date", DATE, 0},
    {"io.debezium.time.Time", "time", TIME, 1000},
    {"org.apache.kafka.connect.data.Time", "time", TIME, 1000},
    {"io.debezium.time.MicroTime", "time", TIME, 1000000},
    {"io.debezium.time.NanoTime", "time", TIME, 1000000000},
    {"io.debezium.time.Timestamp", "timestamp", TIMESTAMP, 1000},
    {"org.apache.kafka.connect.data.Timestamp", "timestamp", TIMESTAMP, 1000},
    {"io.debezium.time.MicroTimestamp", "timestamp", TIMESTAMP, 1000000},
    {"io.debezium.time.NanoTimestamp", "timestamp", TIMESTAMP, 1000000000},
};

static bool parse_integer(Slice text, int64_t *number)
{
    bool negative = slice_skip(&text, "-");
    uint64_t size;
    if (!slice_to_number(text, &size) || size > INT64_MAX)
        return false;
    *number = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

Column debezium_column(Arena *arena, Slice field)
{
    Slice parts[4];
    json_pick(field, (const char *const[]){"field", "type", "name", "parameters"}, parts, 4);
    Column column = {.name = json_text_of(arena, parts[0]), .type = json_text_of(arena, parts[1])};
    Slice name = json_text_of(arena, parts[2]);
    for (uint32_t i = 1; i < COUNT_OF(logical_types); i++)
        if (slice_is(name, logical_types[i].name)) {
            column.type_oid = i;
            column.type = slice_of(logical_types[i].type);
        }
    Slice scale_text;
    int64_t scale = 0;
    json_pick(parts[3], (const char *const[]){"scale"}, &scale_text, 1);
    if (logical_types[column.type_oid].logical == DECIMAL &&
        parse_integer(json_text_of(arena, scale_text), &scale)) {
        column.type_modifier = (int32_t)scale;
        column.type =
            arena_copy(arena, slice_of(label_format("decimal(*,%d)", column.type_modifier).text));
    }
    return column;
}

/* `bytes` is a big-endian two's complement integer. The digits come out lowest first. */
static void add_reversed_digits(Buffer *digits, Slice bytes, bool negative)
{
    unsigned char *size = (unsigned char *)slice_dup(bytes);
    for (size_t i = bytes.length, carry = 1; negative && i-- > 0; carry >>= 8) {
        carry += (unsigned char)~size[i];
        size[i] = (unsigned char)carry;
    }
    for (size_t first = 0;;) {
        while (first < bytes.length && size[first] == 0)
            first++;
        if (first == bytes.length)
            break;
        unsigned remainder = 0;
        for (size_t i = first; i < bytes.length; i++) {
            remainder = remainder << 8 | size[i];
            size[i] = (unsigned char)(remainder / 10);
            remainder %= 10;
        }
        buffer_add_char(digits, (char)('0' + remainder));
    }
    free(size);
}

static bool add_decimal(Buffer *out, Arena *arena, Slice base64, int64_t scale)
{
    Slice bytes;
    if (!base64_decode(arena, base64, &bytes) || !bytes.length ||
        bytes.length > MAX_DECIMAL_BYTES || llabs(scale) > MAX_SCALE)
        return false;
    bool negative = bytes.data[0] & 0x80;
    Buffer digits = {0};
    add_reversed_digits(&digits, bytes, negative);
    buffer_add(out, negative ? "-" : "");
    int64_t count = (int64_t)digits.length;
    for (int64_t offset = MAX(count - 1, scale); offset >= MIN(scale, 0); offset--) {
        buffer_add(out, offset == scale - 1 ? "." : "");
        buffer_add_char(out, (char)(offset >= 0 && offset < count ? digits.data[offset] : '0'));
    }
    buffer_free(&digits);
    return true;
}

static bool add_moment(Buffer *out, Logical logical, int64_t per_second, int64_t count)
{
    const int64_t year_1 = INT64_C(-62135596800);
    const int64_t year_10000 = INT64_C(253402300800);
    if (logical == DATE && llabs(count) > INT32_MAX)
        return false;
    int64_t fraction = logical == DATE ? 0 : (count % per_second + per_second) % per_second;
    int64_t seconds =
        logical == DATE ? count * 86400 : count / per_second - (count % per_second < 0);
    if (seconds < year_1 || seconds >= year_10000 ||
        (logical == TIME && (seconds < 0 || seconds >= 86400)))
        return false;
    Label iso = timestamp_iso(seconds * MICROSECONDS);
    iso.text[10] = ' ';
    int length = 19;
    if (logical == DATE)
        length = 10;
    else if (logical == TIME)
        length = 8;
    buffer_printf(out, "%.*s", length, iso.text + (logical == TIME ? 11 : 0));
    buffer_add(out, fraction ? "." : "");
    for (int64_t unit = per_second / 10; fraction && unit; fraction %= unit, unit /= 10)
        buffer_add_char(out, (char)('0' + fraction / unit));
    return true;
}

static bool add_logical(Buffer *out, Arena *arena, const Column *column, Value value)
{
    Logical logical = logical_types[column->type_oid].logical;
    int64_t number;
    Slice parts[2];
    if (logical == DECIMAL)
        return !value.is_json && add_decimal(out, arena, value.text, column->type_modifier);
    if (logical == VARIABLE_DECIMAL)
        return json_pick(value.text, (const char *const[]){"scale", "value"}, parts, 2) &&
               parse_integer(parts[0], &number) &&
               add_decimal(out, arena, json_text_of(arena, parts[1]), number);
    return logical != PLAIN && parse_integer(value.text, &number) &&
           add_moment(out, logical, logical_types[column->type_oid].per_second, number);
}

Value debezium_logical_value(Arena *arena, const Column *column, Value value)
{
    Slice bytes;
    if (!column)
        return base64_decode(arena, value.text, &bytes)
                   ? (Value){.state = VALUE_SENT, .text = bytes}
                   : value;
    Buffer text = {0};
    if (column->type_oid < COUNT_OF(logical_types) && add_logical(&text, arena, column, value))
        value = (Value){.state = VALUE_SENT, .text = arena_copy(arena, buffer_slice(&text))};
    buffer_free(&text);
    return value;
}
