#include "ui/widgets/name_text.h"

#include "base/text.h"

size_t name_likeness(Slice name, Slice other, size_t most)
{
    size_t shared = 0;
    while (shared < MIN(name.length, other.length) && name.data[shared] == other.data[shared])
        shared++;
    return slice_equal(name, other) ? most : MAX(most, shared);
}

void name_text_add(Line *line, Style style, Slice name, size_t alike, int width)
{
    Line part = line_start(width);
    if (text_width(name, width + 1) > width && alike + 3 > (size_t)width / 2) {
        size_t head = text_fit(name, width / 4, false);
        size_t room = (size_t)MAX(width - width / 4 - 1, 1);
        size_t start =
            utf8_floor(name, MIN(name.length - MIN(room, name.length), alike - MIN(alike, 2)));
        if (start > head) {
            line_add_data(&part, style, slice_head(name, head));
            line_add(&part, STYLE_QUIET, "…");
            name = slice_from(name, start);
        }
    }
    line_add_data(&part, style, name);
    line_add_line(line, &part);
    line_free(&part);
}
