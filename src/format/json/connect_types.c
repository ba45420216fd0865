#include "format/json/connect_types.h"

#include "base/base64.h"
#include "base/pg_text.h"
#include "base/units.h"
#include "format/json/row.h"

enum {
    /* Room for a numeric of the 1,000 digits that a declaration allows, many times over. */
    MAX_DECIMAL_BYTES = 8192,
    MAX_SCALE = 16383,
    MAX_BITS = 1 << 24,
    IS_ARRAY = 1 << 8
};

typedef enum Logical {
    PLAIN,
    DECIMAL,
    VARIABLE_DECIMAL,
    DATE,
    TIME,
    ZONED_TIME,
    TIMESTAMP,
    ZONED_TIMESTAMP,
    DURATION,
    BYTES,
    BITS,
    POINT
} Logical;

/* Recordings hold an index into this table, and IS_ARRAY, as a column's type_oid: add at the end
 * only. Without `per_second`, a time is in ISO 8601. */
static const struct {
    const char *name;
    const char *type;
    Logical logical;
    int64_t per_second;
} logical_types[] = {
    {"", "", PLAIN, 0},
    {"org.apache.kafka.connect.data.Decimal", "decimal", DECIMAL, 0},
    {"io.debezium.data.VariableScaleDecimal", "decimal", VARIABLE_DECIMAL, 0},
    {"io.debezium.time.Date", "date", DATE, 1},
    {"org.apache.kafka.connect.data.Date", "date", DATE, 1},
    {"io.debezium.time.Time", "time", TIME, 1000},
    {"org.apache.kafka.connect.data.Time", "time", TIME, 1000},
    {"io.debezium.time.MicroTime", "time", TIME, 1000000},
    {"io.debezium.time.NanoTime", "time", TIME, 1000000000},
    {"io.debezium.time.Timestamp", "timestamp", TIMESTAMP, 1000},
    {"org.apache.kafka.connect.data.Timestamp", "timestamp", TIMESTAMP, 1000},
    {"io.debezium.time.MicroTimestamp", "timestamp", TIMESTAMP, 1000000},
    {"io.debezium.time.NanoTimestamp", "timestamp", TIMESTAMP, 1000000000},
    {"bytes", "bytes", BYTES, 0},
    {"io.debezium.data.Bits", "bits", BITS, 0},
    {"io.debezium.time.MicroDuration", "interval", DURATION, 1000000},
    {"io.debezium.time.Interval", "interval", DURATION, 0},
    {"io.debezium.time.IsoDate", "date", DATE, 0},
    {"io.debezium.time.IsoTime", "time", TIME, 0},
    {"io.debezium.time.IsoTimestamp", "timestamp", TIMESTAMP, 0},
    {"io.debezium.time.ZonedTime", "time with time zone", ZONED_TIME, 0},
    {"io.debezium.time.ZonedTimestamp", "timestamp with time zone", ZONED_TIMESTAMP, 0},
    {"io.debezium.data.geometry.Point", "point", POINT, 0},
};

static bool parse_integer(Slice text, int64_t *number)
{
    bool negative = slice_skip(&text, "-");
    uint64_t size;
    if (!slice_to_number(text, &size) || size - (negative && size) > INT64_MAX)
        return false;
    *number = (int64_t)(negative ? -size : size);
    return true;
}

Column connect_column(Arena *arena, Slice field)
{
    enum {
        FIELD,
        TYPE,
        NAME,
        PARAMETERS,
        ITEMS,
        PARTS
    };
    static const char *const names[] = {"field", "type", "name", "parameters", "items"};
    Slice parts[PARTS];
    json_pick(field, names, parts, PARTS);
    Column column = {.name = json_text_of(arena, parts[FIELD])};
    bool is_array = parts[ITEMS].length;
    if (is_array)
        json_pick(parts[ITEMS], names, parts, PARTS);
    Slice type = json_text_of(arena, parts[TYPE]);
    Slice name = parts[NAME].length ? json_text_of(arena, parts[NAME]) : type;
    for (uint32_t i = 1; i < COUNT_OF(logical_types); i++)
        if (slice_is(name, logical_types[i].name)) {
            column.type_oid = i;
            type = slice_of(logical_types[i].type);
        }
    Logical logical = logical_types[column.type_oid].logical;
    Slice text;
    int64_t number = 0;
    json_pick(parts[PARAMETERS], (const char *const[]){logical == BITS ? "length" : "scale"}, &text,
              1);
    bool has_modifier = (logical == DECIMAL || logical == BITS) &&
                        parse_integer(json_text_of(arena, text), &number);
    column.type_modifier = (int32_t)number;
    Label modifier = has_modifier && logical == DECIMAL
                         ? label_format("(*,%d)", column.type_modifier)
                         : (Label){""};
    char *spelled = xformat("%.*s%s%s", SLICE_ARGS(type), modifier.text, is_array ? "[]" : "");
    column.type = arena_copy(arena, slice_of(spelled));
    column.type_oid |= is_array ? IS_ARRAY : 0;
    free(spelled);
    return column;
}

static size_t index_of(const Column *column)
{
    size_t index = column->type_oid & ~(uint32_t)IS_ARRAY;
    return index < COUNT_OF(logical_types) ? index : 0;
}

/* A bit string of varying length comes without its leading zeros. */
bool connect_column_is_decoded(const Column *column)
{
    Logical logical = logical_types[index_of(column)].logical;
    return logical != PLAIN && (logical != BITS || column->type_modifier <= MAX_BITS);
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

/* Lowest first, and without the highest bytes where they are zero. */
static bool add_bits(Buffer *out, Slice bytes, int32_t length)
{
    size_t count = (size_t)length;
    if (length < 0 || length > MAX_BITS)
        for (count = 8 * bytes.length;
             count && !((unsigned char)bytes.data[(count - 1) / 8] >> (count - 1) % 8);)
            count--;
    for (size_t i = count; i-- > 0;)
        buffer_add_char(out, i / 8 < bytes.length && ((unsigned char)bytes.data[i / 8] >> i % 8 & 1)
                                 ? '1'
                                 : '0');
    return true;
}

/* The connector sends PostgreSQL's infinities as the Java driver's extremes, or as what is left of
 * those after an overflow. */
static const char *find_infinity(Slice text)
{
    static const char *const forms[][2] = {
        {"-2147472692", "-2147472691"},
        {"9223372036825200", "-9223372036832400"},
        {"9223372036825200000", "-9223372036832400000"},
        {"9223372036854775807", "-9223372036854775808"},
        {"-5877611-06-21Z", "-5877611-06-22Z"},
        {"+294247-01-10T04:00:25.2Z", "-290308-12-21T19:59:27.6Z"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (slice_is(text, forms[i][0]) || slice_is(text, forms[i][1]))
            return slice_is(text, forms[i][0]) ? "infinity" : "-infinity";
    return NULL;
}

static bool add_moment(Buffer *out, Logical logical, int64_t per_second, Slice text)
{
    int64_t count = 0;
    Moment moment;
    bool is_clock = logical == TIME || logical == ZONED_TIME;
    const char *infinity = is_clock ? NULL : find_infinity(text);
    /* In milliseconds, the overflown days are a day in 1969. */
    if (infinity && (logical == DATE || text.length > strlen("-2147472692"))) {
        buffer_add(out, infinity);
        return true;
    }
    if (per_second ? !parse_integer(text, &count) : !pg_text_read_moment(text, &moment))
        return false;
    /* MySQL's time may be negative. */
    if (is_clock && count < 0 && count > INT64_MIN) {
        buffer_add_char(out, '-');
        count = -count;
    }
    if (per_second)
        moment = moment_of_count(count, per_second);
    if (logical == DATE)
        return pg_text_add_date(out, per_second ? count : moment.seconds / DAY_SECONDS);
    if (!is_clock)
        return pg_text_add_timestamp(out, moment, logical == ZONED_TIMESTAMP);
    pg_text_add_time(out, moment);
    buffer_add(out, logical == ZONED_TIME ? "+00" : "");
    return moment.seconds >= 0;
}

static bool add_duration(Buffer *out, int64_t per_second, Slice text)
{
    Interval interval = {0};
    if (per_second ? !parse_integer(text, &interval.microseconds)
                   : !pg_text_read_interval(text, &interval))
        return false;
    pg_text_add_interval(out, interval);
    return true;
}

static bool add_point(Buffer *out, Slice text)
{
    Slice parts[2];
    json_pick(text, (const char *const[]){"x", "y"}, parts, 2);
    for (size_t i = 0; i < 2; i++) {
        char *number = slice_dup(parts[i]);
        buffer_add_char(out, i ? ',' : '(');
        pg_text_add_float(out, strtod(number, NULL), false);
        free(number);
    }
    buffer_add_char(out, ')');
    return parts[0].length && parts[1].length && parts[0].data[0] != '"' && parts[1].data[0] != '"';
}

static bool add_logical(Buffer *out, Arena *arena, const Column *column, Value value)
{
    Logical logical = logical_types[index_of(column)].logical;
    int64_t per_second = logical_types[index_of(column)].per_second;
    int64_t number;
    Slice parts[2];
    switch (logical) {
    case PLAIN:
        return false;
    case DECIMAL:
        return !value.is_json && add_decimal(out, arena, value.text, column->type_modifier);
    case VARIABLE_DECIMAL:
        return json_pick(value.text, (const char *const[]){"scale", "value"}, parts, 2) &&
               parse_integer(parts[0], &number) &&
               add_decimal(out, arena, json_text_of(arena, parts[1]), number);
    case BYTES:
        if (!base64_decode(arena, value.text, parts))
            return false;
        buffer_add(out, "\\x");
        buffer_add_hex(out, parts[0]);
        return true;
    case BITS:
        return base64_decode(arena, value.text, parts) &&
               add_bits(out, parts[0], column->type_modifier);
    case DURATION:
        return add_duration(out, per_second, value.text);
    case POINT:
        return add_point(out, value.text);
    default:
        return add_moment(out, logical, per_second, value.text);
    }
}

static bool add_array(Buffer *out, Arena *arena, const Column *column, Slice array)
{
    JsonMembers members = json_members(array);
    Buffer text = {0};
    buffer_add_char(out, '{');
    const char *comma = "";
    for (Slice unused, json; members.closer == ']' && json_next_member(&members, &unused, &json);
         comma = ",") {
        Value element = json_row_value(arena, json);
        buffer_add(out, comma);
        buffer_clear(&text);
        if (element.state == VALUE_NULL)
            buffer_add(out, "NULL");
        else if (slice_is(column->type, "boolean[]"))
            buffer_add(out, slice_is(element.text, "true") ? "t" : "f");
        else if (add_logical(&text, arena, column, element))
            pg_text_add_element(out, buffer_slice(&text));
        else
            pg_text_add_element(out, element.text);
    }
    buffer_add_char(out, '}');
    buffer_free(&text);
    return members.closer == ']';
}

Value connect_value(Arena *arena, const Column *column, Value value)
{
    Buffer text = {0};
    bool is_array = column->type_oid & IS_ARRAY;
    if (is_array ? value.is_json && add_array(&text, arena, column, value.text)
                 : add_logical(&text, arena, column, value))
        value = (Value){.state = VALUE_SENT, .text = arena_copy(arena, buffer_slice(&text))};
    buffer_free(&text);
    return value;
}
