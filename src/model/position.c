#include "model/position.h"

#include <ctype.h>

static void add_half(Buffer *out, uint32_t half)
{
    size_t length = 1;
    for (uint32_t rest = half >> 4; rest; rest >>= 4)
        length++;
    char *digits = buffer_reserve(out, length);
    out->length += length;
    for (; length; half >>= 4)
        digits[--length] = "0123456789ABCDEF"[half & 15];
}

void position_add(Buffer *out, PositionStyle style, Position position)
{
    if (style == POSITION_SEQUENCE) {
        buffer_add_number(out, position);
        return;
    }
    add_half(out, (uint32_t)(position >> 32));
    buffer_add_char(out, '/');
    add_half(out, (uint32_t)position);
}

Label position_label(PositionStyle style, Position position)
{
    Buffer text = {0};
    position_add(&text, style, position);
    Label label = label_format("%s", buffer_string(&text));
    buffer_free(&text);
    return label;
}

static bool parse_half(Slice text, uint64_t *half)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isxdigit((unsigned char)text.data[i]))
            return false;
    if (text.length == 0 || text.length > 8)
        return false;
    *half = strtoull(label_format("%.*s", SLICE_ARGS(text)).text, NULL, 16);
    return true;
}

bool position_parse(Slice text, Position *position)
{
    text = slice_trim(text);
    if (slice_to_number(text, position))
        return true;
    uint64_t high;
    uint64_t low;
    if (!parse_half(slice_split(&text, '/'), &high) || !parse_half(text, &low))
        return false;
    *position = high << 32 | low;
    return true;
}
