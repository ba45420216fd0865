#include "diagnose/verify/encoding.h"

#include "base/wire.h"

#include <assert.h>

enum {
    JSON_FLAG = 0x10,
    LONG_TEXT = 0xff
};

static uint64_t take_number(Slice *bytes, size_t size)
{
    assert(bytes->length >= size);
    Wire wire = {.rest = *bytes};
    uint64_t number = wire_number(&wire, size);
    *bytes = wire.rest;
    return number;
}

static void encode_value(Buffer *out, Value value)
{
    buffer_add_char(out, (char)(value.state | (value.is_json ? JSON_FLAG : 0)));
    if (value.state != VALUE_SENT)
        return;
    buffer_add_char(out, (char)MIN(value.text.length, LONG_TEXT));
    if (value.text.length >= LONG_TEXT)
        wire_put_number(out, value.text.length, 4);
    buffer_add_slice(out, value.text);
}

static Value decode_value(Slice *bytes)
{
    uint64_t tag = take_number(bytes, 1);
    Value value = {.state = (ValueState)(tag & ~JSON_FLAG), .is_json = tag & JSON_FLAG};
    if (value.state != VALUE_SENT)
        return value;
    uint64_t length = take_number(bytes, 1);
    if (length == LONG_TEXT)
        length = take_number(bytes, 4);
    value.text = slice_head(*bytes, length);
    *bytes = slice_from(*bytes, length);
    return value;
}

void encode_values(Buffer *out, const Value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        encode_value(out, values[i]);
}

Value *decode_values(Arena *arena, Slice *bytes, size_t count)
{
    Value *values = arena_alloc(arena, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = decode_value(bytes);
    return values;
}

void encode_key(Buffer *out, const TablePair *pair, const Value *row)
{
    for (size_t i = 0; i < pair->key_count; i++)
        encode_value(out, row[pair->key[i]]);
}

Value *decode_key(Arena *arena, Slice *bytes, const TablePair *pair)
{
    Value *row = arena_alloc(arena, pair->column_count * sizeof *row);
    for (size_t i = 0; i < pair->key_count; i++)
        row[pair->key[i]] = decode_value(bytes);
    return row;
}

/* It starts with how many forms of the row follow. */
void encode_source_row(Buffer *out, const TablePair *pair, SourceRow row)
{
    bool is_converted = row.as_read != row.values;
    buffer_add_char(out, (char)((row.values != NULL) + is_converted));
    if (row.values)
        encode_values(out, row.values, pair->column_count);
    if (is_converted)
        encode_values(out, row.as_read, pair->column_count);
}

SourceRow decode_source_row(Arena *arena, Slice *bytes, const TablePair *pair)
{
    uint64_t forms = take_number(bytes, 1);
    SourceRow row = {0};
    if (forms > 0)
        row.values = row.as_read = decode_values(arena, bytes, pair->column_count);
    if (forms > 1)
        row.as_read = decode_values(arena, bytes, pair->column_count);
    return row;
}

void encode_comparison(Buffer *out, const TablePair *pair, const RowComparison *difference)
{
    wire_put_number(out, difference->kind, 1);
    wire_put_number(out, difference->twins, 4);
    wire_put_number(out, difference->must_wait, 1);
    encode_source_row(out, pair, difference->source);
    encode_source_row(out, pair, (SourceRow){difference->target, difference->target});
}

RowComparison decode_comparison(Arena *arena, Slice *bytes, const TablePair *pair)
{
    RowComparison difference = {.kind = (RowState)take_number(bytes, 1)};
    difference.twins = take_number(bytes, 4);
    difference.must_wait = take_number(bytes, 1);
    difference.source = decode_source_row(arena, bytes, pair);
    difference.target = decode_source_row(arena, bytes, pair).values;
    return difference;
}
