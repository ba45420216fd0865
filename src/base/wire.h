/* Big-endian fields, as PostgreSQL sends them. A read past the end gives zero and sets `overrun`,
 * so a message is read whole and checked once. */
#ifndef CDCSCOPE_BASE_WIRE_H
#define CDCSCOPE_BASE_WIRE_H

#include "base/buffer.h"

typedef struct Wire {
    Slice rest;
    bool overrun;
} Wire;

static inline Slice wire_bytes(Wire *wire, size_t length)
{
    if (length > wire->rest.length) {
        *wire = (Wire){.rest = {"", 0}, .overrun = true};
        return wire->rest;
    }
    Slice bytes = {wire->rest.data, length};
    wire->rest = slice_from(wire->rest, length);
    return bytes;
}

static inline uint64_t wire_number(Wire *wire, size_t size)
{
    Slice bytes = wire_bytes(wire, size);
    uint64_t number = 0;
    if (bytes.length != size)
        return 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return number;
}

/* A NUL-terminated string, without the NUL. */
static inline Slice wire_string(Wire *wire)
{
    size_t length = wire->rest.length ? strnlen(wire->rest.data, wire->rest.length) : 0;
    return slice_head(wire_bytes(wire, length + 1), length);
}

/* Bytes behind a four-byte length. */
static inline Slice wire_counted(Wire *wire)
{
    return wire_bytes(wire, wire_number(wire, 4));
}

static inline void wire_put_number(Buffer *buffer, uint64_t number, size_t size)
{
    char *at = buffer_reserve(buffer, size);
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        at[i] = (char)(number >> (8 * (size - 1 - i)));
    buffer->length += size;
}

static inline void wire_put_counted(Buffer *buffer, Slice bytes)
{
    wire_put_number(buffer, bytes.length, 4);
    buffer_add_slice(buffer, bytes);
}

#endif
