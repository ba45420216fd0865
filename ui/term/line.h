/* One line of styled text. Everything that is drawn goes through here, to be measured, cut and
 * made harmless. A line owns its cells. */
#ifndef CDCSCOPE_UI_TERM_LINE_H
#define CDCSCOPE_UI_TERM_LINE_H

#include "base/slice.h"
#include "ui/term/style.h"

#include <wchar.h>

typedef struct Cell {
    wchar_t character;
    char ascii; /* what stands in for a symbol of ours; 0 for anything else */
    uint8_t width;
    uint8_t style;
} Cell;

typedef struct Line {
    ARRAY(Cell) cells;
    int width;
    int limit;
    bool is_cut; /* it ends in an ellipsis, and takes no more */
} Line;

static inline Line line_start(int limit)
{
    return (Line){.limit = MAX(limit, 0)};
}

/* Our own words and symbols. */
void line_add(Line *line, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void line_add_words(Line *line, Style style, Slice words);
/* Text from a source, of any length, which no ASCII fallback may alter. */
void line_add_data(Line *line, Style style, Slice text);
/* The same, but it spells out blanks and accents that would leave a difference unseen. */
void line_add_difference(Line *line, Style style, Slice text);
/* Repeats `symbol` up to `column`. */
void line_fill(Line *line, Style style, const char *symbol, int column);
void line_pad(Line *line, int column);
void line_add_line(Line *line, const Line *part);
/* Adds `part` at the right edge if it fits there, and frees it. */
void line_end_with(Line *line, Line *part);

/* Until line_close_field(), which takes the result and pads the field, text is cut at `width`. */
int line_open_field(Line *line, int width);
void line_close_field(Line *line, int outer_limit);

/* Restyles each occurrence of `needle`, in any case unless it has a capital. */
bool line_highlight(Line *line, const char *needle);
void line_drop_columns(Line *line, int columns);
void line_free(Line *line);

/* Columns that `text` takes, counted no further than `limit`. */
int text_width(Slice text, int limit);
/* Bytes of `text` that fit in `width` columns; at least one character. */
size_t text_fit(Slice text, int width, bool as_difference);

#endif
