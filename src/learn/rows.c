#include "learn/rows.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"

enum {
    ROWS_SHOWN = 20,
    LONGEST_CELL = 72
};

bool rows_say_true(const Rows *rows)
{
    Slice first = slice_of(rows->cells.count ? rows->cells.items[0] : NULL);
    return slice_is(first, "1") || slice_is(first, "t");
}

/* Line 0 is the heading. */
static Slice text_at(const Rows *rows, size_t line, size_t column)
{
    const char *text = line ? rows_cell(rows, line - 1, column) : rows->columns.items[column];
    return slice_of(text ? text : "NULL");
}

static size_t add_cell(Buffer *out, Slice text)
{
    size_t start = out->length;
    bool is_cut = text.length > LONGEST_CELL;
    text_add_visible(out, utf8_head(text, LONGEST_CELL));
    buffer_add(out, is_cut ? "..." : "");
    size_t characters = 0;
    for (size_t i = start; i < out->length; i++)
        characters += (out->data[i] & 0xc0) != 0x80;
    return characters;
}

void rows_describe(const Rows *rows, Report *report)
{
    if (!rows->columns.count) {
        if (rows->counts_changes)
            report_add(report, TONE_NOTE, "%s changed", label_plural(rows->total, "row").text);
        return;
    }
    size_t count = MIN(rows->count, (size_t)ROWS_SHOWN) + 1;
    Buffer lines[ROWS_SHOWN + 1] = {0};
    size_t widths[ROWS_SHOWN + 1] = {0};
    size_t widest = 0;
    for (size_t column = 0; column < rows->columns.count; column++) {
        size_t start = column ? widest + 2 : 0;
        for (size_t i = 0; i < count; i++) {
            buffer_printf(&lines[i], "%*s", (int)(start - widths[i]), "");
            widths[i] = start + add_cell(&lines[i], text_at(rows, i, column));
            widest = MAX(widest, widths[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        report_add(report, TONE_ROW, "%s", buffer_string(&lines[i]));
        buffer_free(&lines[i]);
    }
    if (!rows->total || rows->total > ROWS_SHOWN)
        report_add(report, TONE_NOTE, "(%s)", label_plural(rows->total, "row").text);
}

void rows_free(Rows *rows)
{
    string_list_free(&rows->columns);
    string_list_free(&rows->cells);
    *rows = (Rows){0};
}
