#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <wctype.h>

size_t utf8_decode(Slice text, uint32_t *code_point)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)text.data[0];
    *code_point = lead;
    if (lead < 0x80)
        return 1;
    size_t length = 2;
    if (lead >= 0xf0)
        length = 4;
    else if (lead >= 0xe0)
        length = 3;
    if (lead < 0xc2 || lead > 0xf4 || length > text.length)
        return 0;
    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text.data[i] & 0x3fU);
    }
    if (value < lowest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

void utf8_encode(Buffer *out, uint32_t code_point)
{
    static const unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned trailing = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_add_char(out, (char)(leads[trailing] | code_point >> (6 * trailing)));
    while (trailing--)
        buffer_add_char(out, (char)(0x80 | (code_point >> (6 * trailing) & 0x3f)));
}

bool utf8_valid(Slice text)
{
    while (text.length) {
        uint64_t word = UINT64_MAX;
        if (text.length >= sizeof word)
            memcpy(&word, text.data, sizeof word);
        uint32_t code_point;
        size_t length =
            word & UINT64_C(0x8080808080808080) ? utf8_decode(text, &code_point) : sizeof word;
        if (length == 0)
            return false;
        text = slice_from(text, length);
    }
    return true;
}

size_t utf8_floor(Slice text, size_t offset)
{
    for (int step = 0;
         step < 3 && offset > 0 && offset < text.length && (text.data[offset] & 0xc0) == 0x80;
         step++)
        offset--;
    return MIN(offset, text.length);
}

bool text_is_hidden(uint32_t code_point)
{
    static const uint32_t ranges[][2] = {
        {0x00, 0x1f},     {0x7f, 0xa0},     {0xad, 0xad},     {0x61c, 0x61c},     {0x200b, 0x200f},
        {0x2028, 0x202f}, {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xe0000, 0xe007f},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && code_point >= ranges[i][0]; i++)
        if (code_point <= ranges[i][1])
            return true;
    return false;
}

static bool is_pictograph(uint32_t code_point)
{
    return (code_point >= 0x2190 && code_point < 0x2c00) ||
           (code_point >= 0x1f000 && code_point < 0x1fb00);
}

bool text_joins_emoji(uint32_t previous, Slice rest)
{
    enum {
        EMOJI_STYLE = 0xfe0f
    };
    uint32_t next = 0;
    return (is_pictograph(previous) || previous == EMOJI_STYLE) &&
           slice_skip(&rest, "\xe2\x80\x8d") && rest.length && utf8_decode(rest, &next) &&
           is_pictograph(next);
}

Escape text_escape_byte(char byte)
{
    Escape escape;
    snprintf(escape.text, sizeof escape.text, "\\x%02x", (unsigned char)byte);
    return escape;
}

Escape text_escape_character(uint32_t code_point)
{
    switch (code_point) {
    case '\n':
        return (Escape){"\\n"};
    case '\r':
        return (Escape){"\\r"};
    case '\t':
        return (Escape){"\\t"};
    default:
        break;
    }
    if (code_point < 0x80)
        return text_escape_byte((char)code_point);
    Escape escape;
    snprintf(escape.text, sizeof escape.text, code_point > 0xffff ? "\\U%08x" : "\\u%04x",
             code_point);
    return escape;
}

static void add_visible(Buffer *out, Slice text, bool keep_line_breaks)
{
    for (uint32_t previous = 0; text.length;) {
        size_t plain = 0;
        while (plain < text.length && text.data[plain] >= ' ' && text.data[plain] <= '~')
            plain++;
        uint32_t code_point = ' ';
        size_t length = plain ? plain : utf8_decode(text, &code_point);
        if (length == 0)
            buffer_add(out, text_escape_byte(text.data[0]).text);
        else if (text_is_hidden(code_point) && !text_joins_emoji(previous, text) &&
                 !(keep_line_breaks && code_point == '\n'))
            buffer_add(out, text_escape_character(code_point).text);
        else
            buffer_add_bytes(out, text.data, length);
        previous = code_point;
        text = slice_from(text, MAX(length, 1));
    }
}

void text_add_visible(Buffer *out, Slice text)
{
    add_visible(out, text, false);
}

void text_add_visible_lines(Buffer *out, Slice text)
{
    add_visible(out, text, true);
}

static uint32_t take_character(Slice *text)
{
    uint32_t code_point;
    size_t length = utf8_decode(*text, &code_point);
    *text = slice_from(*text, MAX(length, 1));
    return code_point;
}

static bool starts_in_any_case(Slice text, Slice lower)
{
    while (lower.length)
        if (!text.length || (uint32_t)towlower(take_character(&text)) != take_character(&lower))
            return false;
    return true;
}

static bool has_capital(Slice text)
{
    while (text.length)
        if (iswupper(take_character(&text)))
            return true;
    return false;
}

size_t text_search(Slice haystack, Slice needle)
{
    if (needle.length == 0)
        return 0;
    bool ascii_start = (unsigned char)needle.data[0] < 0x80;
    for (size_t at = 0; at + needle.length <= haystack.length; at++) {
        if (ascii_start && (haystack.data[at] | 0x20) != (needle.data[0] | 0x20))
            continue;
        Slice rest = slice_from(haystack, at);
        if (slice_equal(slice_head(rest, needle.length), needle) ||
            (starts_in_any_case(rest, needle) && !has_capital(needle)))
            return at;
    }
    return SIZE_MAX;
}

char *shell_word(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    if (*text && !text[strspn(text, plain)])
        return xstrdup(text);
    Buffer word = {0};
    buffer_add_char(&word, '\'');
    for (; *text; text++)
        buffer_add_slice(&word, *text == '\'' ? slice_of("'\\''") : (Slice){text, 1});
    buffer_add_char(&word, '\'');
    return buffer_take(&word);
}

void text_add_on_one_line(Buffer *out, Slice text)
{
    bool is_after_space = false;
    for (size_t i = 0; i < text.length; i++) {
        bool is_space = isspace((unsigned char)text.data[i]);
        if (!is_space || !is_after_space)
            buffer_add_char(out, (char)(is_space ? ' ' : text.data[i]));
        is_after_space = is_space;
    }
}
