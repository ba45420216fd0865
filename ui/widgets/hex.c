#include "ui/widgets/hex.h"

size_t hex_bytes_for_width(int width)
{
    size_t bytes = 16;
    while (bytes > 2 && (int)(4 * bytes + 1) > width)
        bytes /= 2;
    return bytes;
}

static Style style_of(Slice bytes, size_t at, const Slice *other, Style difference, Style same)
{
    return other && (at >= other->length || other->data[at] != bytes.data[at]) ? difference : same;
}

void hex_add(Line *line, Slice bytes, size_t row_length, const Slice *other, Style difference)
{
    int start = line->width;
    bytes = slice_head(bytes, row_length);
    for (size_t i = 0; i < bytes.length; i++) {
        line_add(line, style_of(bytes, i, other, difference, STYLE_PLAIN), "%02x",
                 (unsigned char)bytes.data[i]);
        line_pad(line, line->width + 1);
    }
    line_pad(line, start + (int)(3 * row_length + 1));
    for (size_t i = 0; i < bytes.length; i++)
        line_add(line, style_of(bytes, i, other, difference, STYLE_QUIET), "%c",
                 bytes.data[i] >= ' ' && bytes.data[i] <= '~' ? bytes.data[i] : '.');
}
