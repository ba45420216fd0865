#include "format/pgoutput/binary.h"

#include "base/pg_text.h"
#include "base/timestamp.h"
#include "base/wire.h"
#include "format/pgoutput/types.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/socket.h>

enum {
    MOST_DIMENSIONS = 6
};

typedef bool Reader(Buffer *out, Wire *wire);

static int64_t take_signed(Wire *wire, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((wire_number(wire, size) ^ sign) - sign);
}

static bool read_text(Buffer *out, Wire *wire)
{
    buffer_add_slice(out, wire_bytes(wire, wire->rest.length));
    return true;
}

static bool read_jsonb(Buffer *out, Wire *wire)
{
    return wire_number(wire, 1) == 1 && read_text(out, wire);
}

static bool read_boolean(Buffer *out, Wire *wire)
{
    buffer_add(out, wire_number(wire, 1) ? "t" : "f");
    return true;
}

static bool read_integer(Buffer *out, Wire *wire)
{
    size_t size = wire->rest.length;
    if (size != 2 && size != 4 && size != 8)
        return false;
    buffer_printf(out, "%" PRId64, take_signed(wire, size));
    return true;
}

static bool read_oid(Buffer *out, Wire *wire)
{
    buffer_add_number(out, wire_number(wire, 4));
    return true;
}

static bool read_real(Buffer *out, Wire *wire)
{
    uint32_t bits = (uint32_t)wire_number(wire, 4);
    float number;
    memcpy(&number, &bits, sizeof number);
    pg_text_add_float(out, number, true);
    return true;
}

static bool read_double(Buffer *out, Wire *wire)
{
    uint64_t bits = wire_number(wire, 8);
    double number;
    memcpy(&number, &bits, sizeof number);
    pg_text_add_float(out, number, false);
    return true;
}

static bool read_point(Buffer *out, Wire *wire)
{
    buffer_add_char(out, '(');
    read_double(out, wire);
    buffer_add_char(out, ',');
    read_double(out, wire);
    buffer_add_char(out, ')');
    return true;
}

/* Groups of four digits, of which the first stands `weight` groups before the point. */
static bool read_numeric(Buffer *out, Wire *wire)
{
    enum {
        NEGATIVE = 0x4000,
        NOT_A_NUMBER = 0xc000,
        PLUS_INFINITY = 0xd000
    };
    int64_t count = (int64_t)wire_number(wire, 2);
    int64_t weight = take_signed(wire, 2);
    uint64_t sign = wire_number(wire, 2);
    size_t scale = wire_number(wire, 2);
    if (sign >= NOT_A_NUMBER) {
        buffer_printf(out, "%s%s", sign > PLUS_INFINITY ? "-" : "",
                      sign == NOT_A_NUMBER ? "NaN" : "Infinity");
        return true;
    }
    buffer_printf(out, "%s%s", sign == NEGATIVE ? "-" : "", weight < 0 ? "0" : "");
    for (int64_t i = 0; i <= weight; i++)
        buffer_printf(out, i ? "%04u" : "%u", i < count ? (unsigned)wire_number(wire, 2) : 0);
    buffer_add(out, scale ? "." : "");
    size_t end = out->length + scale;
    for (int64_t i = weight + 1; out->length < end; i++)
        buffer_printf(out, "%04u", i >= 0 && i < count ? (unsigned)wire_number(wire, 2) : 0);
    out->length = end;
    return true;
}

static bool read_bytes(Buffer *out, Wire *wire)
{
    buffer_add(out, "\\x");
    buffer_add_hex(out, wire_bytes(wire, wire->rest.length));
    return true;
}

static bool read_uuid(Buffer *out, Wire *wire)
{
    static const size_t sizes[] = {4, 2, 2, 2, 6};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        buffer_add(out, i ? "-" : "");
        buffer_add_hex(out, wire_bytes(wire, sizes[i]));
    }
    return true;
}

static bool read_mac(Buffer *out, Wire *wire)
{
    for (const char *colon = ""; wire->rest.length; colon = ":")
        buffer_printf(out, "%s%02x", colon, (unsigned)wire_number(wire, 1));
    return true;
}

static bool read_address(Buffer *out, Wire *wire)
{
    wire_bytes(wire, 1);
    size_t bits = wire_number(wire, 1);
    bool is_network = wire_number(wire, 1);
    Slice address = wire_bytes(wire, wire_number(wire, 1));
    char text[INET6_ADDRSTRLEN];
    if ((address.length != 4 && address.length != 16) ||
        !inet_ntop(address.length == 4 ? AF_INET : AF_INET6, address.data, text, sizeof text))
        return false;
    buffer_add(out, text);
    if (is_network || bits != 8 * address.length)
        buffer_printf(out, "/%zu", bits);
    return true;
}

static bool read_bits(Buffer *out, Wire *wire)
{
    size_t count = wire_number(wire, 4);
    Slice bytes = wire_bytes(wire, (count + 7) / 8);
    for (size_t i = 0; i < MIN(count, 8 * bytes.length); i++)
        buffer_add_char(out, (unsigned char)bytes.data[i / 8] >> (7 - i % 8) & 1 ? '1' : '0');
    return true;
}

static bool add_infinity(Buffer *out, int64_t count, int64_t greatest)
{
    if (count != greatest && count != -greatest - 1)
        return false;
    buffer_add(out, count < 0 ? "-infinity" : "infinity");
    return true;
}

static bool read_date(Buffer *out, Wire *wire)
{
    int64_t days = take_signed(wire, 4);
    return add_infinity(out, days, INT32_MAX) ||
           pg_text_add_date(out, days + POSTGRES_EPOCH / MICROSECONDS / DAY_SECONDS);
}

static bool add_timestamp(Buffer *out, int64_t count, bool has_zone)
{
    Moment moment = moment_of_count(count, MICROSECONDS);
    moment.seconds += POSTGRES_EPOCH / MICROSECONDS;
    return add_infinity(out, count, INT64_MAX) || pg_text_add_timestamp(out, moment, has_zone);
}

static bool read_timestamp(Buffer *out, Wire *wire)
{
    return add_timestamp(out, take_signed(wire, 8), false);
}

static bool read_timestamptz(Buffer *out, Wire *wire)
{
    return add_timestamp(out, take_signed(wire, 8), true);
}

static bool read_time(Buffer *out, Wire *wire)
{
    pg_text_add_time(out, moment_of_count(take_signed(wire, 8), MICROSECONDS));
    return true;
}

static bool read_timetz(Buffer *out, Wire *wire)
{
    read_time(out, wire);
    int64_t west = take_signed(wire, 4);
    buffer_add_char(out, west > 0 ? '-' : '+');
    pg_text_add_time(out, (Moment){llabs(west)});
    for (int64_t unit = 60; unit <= 3600 && west % unit == 0; unit *= 60)
        out->length -= strlen(":00");
    return true;
}

static bool read_interval(Buffer *out, Wire *wire)
{
    Interval interval = {.microseconds = take_signed(wire, 8)};
    interval.days = take_signed(wire, 4);
    interval.months = take_signed(wire, 4);
    bool is_endless = (interval.months == INT32_MAX || interval.months == INT32_MIN) &&
                      interval.days == interval.months;
    if (!is_endless || !add_infinity(out, interval.microseconds, INT64_MAX))
        pg_text_add_interval(out, interval);
    return true;
}

static Reader *reader_for(uint32_t oid)
{
    static const struct {
        const char *name;
        Reader *reader;
    } types[] = {{"int4", read_integer},      {"int8", read_integer},
                 {"text", read_text},         {"varchar", read_text},
                 {"bool", read_boolean},      {"timestamptz", read_timestamptz},
                 {"numeric", read_numeric},   {"uuid", read_uuid},
                 {"jsonb", read_jsonb},       {"int2", read_integer},
                 {"oid", read_oid},           {"float4", read_real},
                 {"float8", read_double},     {"bpchar", read_text},
                 {"name", read_text},         {"json", read_text},
                 {"xml", read_text},          {"bytea", read_bytes},
                 {"date", read_date},         {"time", read_time},
                 {"timetz", read_timetz},     {"timestamp", read_timestamp},
                 {"interval", read_interval}, {"inet", read_address},
                 {"cidr", read_address},      {"macaddr", read_mac},
                 {"macaddr8", read_mac},      {"bit", read_bits},
                 {"varbit", read_bits},       {"point", read_point}};
    const char *name = pg_type_internal_name(oid);
    for (size_t i = 0; name && i < COUNT_OF(types); i++)
        if (strcmp(name, types[i].name) == 0)
            return types[i].reader;
    return NULL;
}

static bool read_whole(Buffer *out, Reader *reader, Slice bytes)
{
    Wire wire = {bytes};
    return reader(out, &wire) && !wire.overrun && !wire.rest.length;
}

static bool add_element(Buffer *out, Reader *reader, Wire *wire)
{
    int64_t length = take_signed(wire, 4);
    if (length < 0) {
        buffer_add(out, "NULL");
        return true;
    }
    Buffer text = {0};
    bool is_valid = read_whole(&text, reader, wire_bytes(wire, (size_t)length));
    pg_text_add_element(out, buffer_slice(&text));
    buffer_free(&text);
    return is_valid && !wire->overrun;
}

static bool read_array(Buffer *out, Wire *wire)
{
    size_t dimensions = wire_number(wire, 4);
    wire_bytes(wire, 4);
    Reader *reader = reader_for((uint32_t)wire_number(wire, 4));
    if (!reader || dimensions > MOST_DIMENSIONS)
        return false;
    int64_t sizes[MOST_DIMENSIONS];
    int64_t places[MOST_DIMENSIONS] = {0};
    size_t start = out->length;
    bool shows_bounds = false;
    for (size_t i = 0; i < dimensions; i++) {
        sizes[i] = take_signed(wire, 4);
        int64_t lower = take_signed(wire, 4);
        buffer_printf(out, "[%" PRId64 ":%" PRId64 "]", lower, lower + sizes[i] - 1);
        shows_bounds |= lower != 1;
    }
    out->length = shows_bounds ? out->length : start;
    buffer_printf(out, "%s%s", shows_bounds ? "=" : "", dimensions ? "" : "{}");
    for (size_t depth = 0; dimensions;) {
        for (; depth < dimensions; depth++)
            buffer_add_char(out, '{');
        if (!add_element(out, reader, wire))
            return false;
        for (; depth && ++places[depth - 1] >= sizes[depth - 1]; places[--depth] = 0)
            buffer_add_char(out, '}');
        if (!depth)
            break;
        buffer_add_char(out, ',');
    }
    return true;
}

bool binary_add_text(Buffer *out, uint32_t type_oid, Slice bytes)
{
    Reader *reader = pg_type_is_array(type_oid) ? read_array : reader_for(type_oid);
    return reader && read_whole(out, reader, bytes);
}
