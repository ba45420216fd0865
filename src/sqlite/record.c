#include "sqlite/record.h"

#include "base/text.h"
#include "base/wire.h"
#include "model/relation.h"
#include "sqlite/values.h"

#include <math.h>

enum {
    TYPE_NULL = 0,
    TYPE_REAL = 7,
    TYPE_ZERO = 8,
    TYPE_ONE = 9,
    TYPE_FIRST_STRING = 12
};

bool varint_take(Slice *bytes, uint64_t *number)
{
    enum {
        LONGEST = 9
    };
    *number = 0;
    for (size_t i = 0; i < bytes->length; i++) {
        unsigned char byte = (unsigned char)bytes->data[i];
        bool is_last = i + 1 == LONGEST;
        *number = is_last ? *number << 8 | byte : *number << 7 | (byte & 0x7f);
        if (is_last || byte < 0x80) {
            *bytes = slice_from(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

static uint64_t length_of(uint64_t type)
{
    static const uint8_t lengths[TYPE_FIRST_STRING] = {0, 1, 2, 3, 4, 6, 8, 8};
    return type < TYPE_FIRST_STRING ? lengths[type] : (type - TYPE_FIRST_STRING) / 2;
}

bool record_split(Slice record, StoredValues *values)
{
    Slice rest = record;
    uint64_t header_length;
    values->count = 0;
    if (!varint_take(&rest, &header_length) || header_length > record.length ||
        header_length < record.length - rest.length)
        return false;
    Slice types = slice_head(rest, header_length - (record.length - rest.length));
    Slice body = slice_from(record, header_length);
    for (uint64_t type; types.length; body = slice_from(body, length_of(type))) {
        if (!varint_take(&types, &type) || length_of(type) > body.length ||
            values->count > MAX_COLUMNS)
            return false;
        ARRAY_PUSH(*values, (StoredValue){type, slice_head(body, length_of(type))});
    }
    return true;
}

static uint64_t big_endian(Slice bytes)
{
    return wire_number(&(Wire){.rest = bytes}, bytes.length);
}

bool stored_value_integer(StoredValue value, int64_t *number)
{
    if (value.type == TYPE_ZERO || value.type == TYPE_ONE) {
        *number = value.type == TYPE_ONE;
        return true;
    }
    if (value.type == TYPE_NULL || value.type >= TYPE_REAL || !value.bytes.length)
        return false;
    uint64_t sign = UINT64_C(1) << (8 * value.bytes.length - 1);
    *number = (int64_t)((big_endian(value.bytes) ^ sign) - sign);
    return true;
}

static bool is_text(StoredValue value)
{
    return value.type >= TYPE_FIRST_STRING && value.type % 2;
}

static uint32_t unit_at(Slice bytes, size_t offset, TextEncoding encoding)
{
    uint32_t first = (unsigned char)bytes.data[offset];
    uint32_t second = (unsigned char)bytes.data[offset + 1];
    return encoding == TEXT_UTF16_BIG ? first << 8 | second : second << 8 | first;
}

/* Not by iconv, which refuses the lone surrogates that SQLite lets through. */
static void add_utf16(Buffer *out, Slice bytes, TextEncoding encoding)
{
    for (size_t at = 0; at + 1 < bytes.length; at += 2) {
        uint32_t unit = unit_at(bytes, at, encoding);
        uint32_t next = at + 3 < bytes.length ? unit_at(bytes, at + 2, encoding) : 0;
        bool is_pair = (unit & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00;
        utf8_encode(out, is_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (next & 0x3ff)) : unit);
        at += is_pair ? 2 : 0;
    }
}

void stored_value_add_text(Buffer *out, StoredValue value, TextEncoding encoding)
{
    if (is_text(value) && encoding == TEXT_UTF8)
        buffer_add_slice(out, value.bytes);
    else if (is_text(value))
        add_utf16(out, value.bytes, encoding);
}

static void add_real(Buffer *out, double number)
{
    buffer_add(out, isnan(number) ? "null" : real_label(number).text);
}

void stored_value_add_json(Buffer *out, StoredValue value, TextEncoding encoding, bool is_real)
{
    int64_t integer;
    if (stored_value_integer(value, &integer) && is_real) {
        add_real(out, (double)integer);
    } else if (stored_value_integer(value, &integer)) {
        buffer_add(out, integer < 0 ? "-" : "");
        buffer_add_number(out, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
    } else if (value.type == TYPE_REAL) {
        uint64_t bits = big_endian(value.bytes);
        double real;
        memcpy(&real, &bits, sizeof real);
        add_real(out, real);
    } else if (value.type < TYPE_FIRST_STRING) {
        buffer_add(out, "null");
    } else if (!is_text(value)) {
        json_add_blob(out, value.bytes);
    } else if (encoding == TEXT_UTF8) {
        json_add_text(out, value.bytes);
    } else {
        Buffer text = {0};
        add_utf16(&text, value.bytes, encoding);
        json_add_text(out, buffer_slice(&text));
        buffer_free(&text);
    }
}
