#include "report/grid.h"

#include "base/text.h"

#include <wchar.h>

void grid_add(Grid *grid, const char *const *cells, char *link, double bar)
{
    GridRow row = {.link = link, .bar = bar};
    for (size_t i = 0; grid->align[i]; i++) {
        Buffer visible = {0};
        text_add_visible(&visible, slice_of(cells[i]));
        string_list_add(&row.cells, buffer_take(&visible));
    }
    ARRAY_PUSH(grid->rows, row);
}

static int width_of(const char *cell)
{
    int width = 0;
    for (Slice rest = slice_of(cell); rest.length;) {
        uint32_t code_point = 0;
        size_t length = utf8_decode(rest, &code_point);
        int cells = wcwidth((wchar_t)code_point);
        width += cells < 0 ? 1 : cells;
        rest = slice_from(rest, length ? length : 1);
    }
    return width;
}

static char *format_row(const Grid *grid, const GridRow *row, const int *widths)
{
    Buffer line = {0};
    for (size_t i = 0; i < row->cells.count; i++) {
        int padding = widths[i] - width_of(row->cells.items[i]);
        bool right = grid->align[i] == 'r';
        bool is_last = i + 1 == row->cells.count && row->bar <= 0;
        buffer_printf(&line, "%s%*s%s%*s", i ? "  " : "", right ? padding : 0, "",
                      row->cells.items[i], right || is_last ? 0 : padding, "");
    }
    return buffer_take(&line);
}

void grid_finish(Grid *grid, Report *report)
{
    int *widths = xcalloc(strlen(grid->align), sizeof *widths);
    for (size_t row = 0; row < grid->rows.count; row++)
        for (size_t i = 0; grid->align[i]; i++) {
            int width = width_of(grid->rows.items[row].cells.items[i]);
            widths[i] = MAX(widths[i], width);
        }
    for (size_t i = 0; i < grid->rows.count; i++) {
        GridRow *row = &grid->rows.items[i];
        char *text = format_row(grid, row, widths);
        ReportLine *line = report_add(report, TONE_ROW, "%s", text);
        line->link = row->link;
        line->bar = row->bar;
        free(text);
        string_list_free(&row->cells);
    }
    free(widths);
    free(grid->rows.items);
    *grid = (Grid){0};
}
