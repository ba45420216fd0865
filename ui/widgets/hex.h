/* Bytes as hex beside their ASCII. */
#ifndef CDCSCOPE_UI_WIDGETS_HEX_H
#define CDCSCOPE_UI_WIDGETS_HEX_H

#include "ui/term/line.h"

enum {
    HEX_OFFSET_WIDTH = 9
};

/* The most bytes a row, of 16, 8, 4 and 2, that fit in `width` columns without the offset. */
size_t hex_bytes_for_width(int width);
/* Bytes that differ from those of `other`, unless that is NULL, get the style `difference`. */
void hex_add(Line *line, Slice bytes, size_t row_length, const Slice *other, Style difference);

#endif
