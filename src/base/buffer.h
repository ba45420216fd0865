/* A growing run of bytes. It starts zeroed and owns its memory until freed or taken. */
#ifndef CDCSCOPE_BASE_BUFFER_H
#define CDCSCOPE_BASE_BUFFER_H

#include "base/slice.h"

typedef struct Buffer {
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);

/* Room for `extra` bytes at the end; add to `length` what was written there. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra)
{
    if (!buffer->data || buffer->capacity - buffer->length <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void buffer_add_bytes(Buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

static inline void buffer_add_slice(Buffer *buffer, Slice slice)
{
    buffer_add_bytes(buffer, slice.data, slice.length);
}

static inline void buffer_add(Buffer *buffer, const char *text)
{
    buffer_add_bytes(buffer, text, strlen(text));
}

static inline void buffer_add_char(Buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

static inline Slice buffer_slice(const Buffer *buffer)
{
    return (Slice){buffer->data ? buffer->data : "", buffer->length};
}

void buffer_add_number(Buffer *buffer, uint64_t number);
void buffer_add_hex(Buffer *buffer, Slice bytes);
/* Adds `text` between two `quote`s, doubling those inside, as SQL does. */
void buffer_add_quoted(Buffer *buffer, Slice text, char quote);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a string, borrowed until the buffer next changes. */
NEVER_NULL const char *buffer_string(Buffer *buffer);
/* The contents as a string for the caller to free. Leaves the buffer empty. */
NEVER_NULL char *buffer_take(Buffer *buffer);
/* Empties the buffer, and gives back the memory if one huge value swelled it. */
void buffer_clear(Buffer *buffer);
void buffer_free(Buffer *buffer);

#endif
