#include "base/buffer.h"

enum {
    KEPT_CAPACITY = 4 << 20
};

void buffer_grow(Buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(buffer->length + extra + 64, buffer->capacity * 2);
    buffer->data = xrealloc(buffer->data, buffer->capacity);
}

void buffer_add_number(Buffer *buffer, uint64_t number)
{
    /* Not printf: this runs for every change that is printed. */
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    buffer_add_bytes(buffer, digits + start, sizeof digits - start);
}

void buffer_add_hex(Buffer *buffer, Slice bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        buffer_add_char(buffer, "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4]);
        buffer_add_char(buffer, "0123456789abcdef"[bytes.data[i] & 15]);
    }
}

void buffer_add_quoted(Buffer *buffer, Slice text, char quote)
{
    buffer_add_char(buffer, quote);
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == quote)
            buffer_add_char(buffer, quote);
        buffer_add_char(buffer, text.data[i]);
    }
    buffer_add_char(buffer, quote);
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    buffer_add(buffer, text);
    free(text);
}

const char *buffer_string(Buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

char *buffer_take(Buffer *buffer)
{
    buffer_string(buffer);
    char *text = buffer->data;
    *buffer = (Buffer){0};
    return text;
}

void buffer_clear(Buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
    buffer->length = 0;
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}
