#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_add(Buffer *out, Slice bytes)
{
    for (size_t at = 0; at < bytes.length; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < bytes.length ? (unsigned char)bytes.data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(
                out, (char)(at + i <= bytes.length ? digits[bits >> (18 - 6 * i) & 63] : '='));
    }
}

bool base64_decode(Arena *arena, Slice text, Slice *bytes)
{
    char *out = arena_alloc(arena, text.length);
    size_t length = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.length && text.data[i] != '='; i++) {
        const char *digit = text.data[i] ? strchr(digits, text.data[i]) : NULL;
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4)
            out[length++] = (char)(bits >> (6 - 2 * (i % 4)));
    }
    *bytes = (Slice){out, length};
    return text.length % 4 == 0;
}
