#include "ui/widgets/sides.h"

#include "base/text.h"

enum {
    WIDEST_TITLE = 1000,
    MARK_WIDTH = 3,
    GAP = 2,
    NARROWEST_NAME = 8,
    WIDEST_SIDE = 48, /* unless a value needs more, so that the eye need not travel */
    SHORTEST_SPLIT = 6,
    AMPLE_HEIGHT = 14
};

static bool is_hidden(const Sides *sides, const SideRow *row)
{
    return sides->hides_unchanged && row->pair.difference == DIFFERENCE_NONE && !row->is_key;
}

static void lay_out(Sides *sides, int width)
{
    sides->is_stacked = width < SIDE_BY_SIDE_WIDTH || sides->has_one_side;
    sides->lines.count = 0;
    sides->name_width = NARROWEST_NAME;
    sides->type_width = 0;
    for (size_t i = 0; i < sides->rows.count; i++) {
        const SideRow *row = &sides->rows.items[i];
        sides->name_width = MAX(sides->name_width, text_width(row->name, width / 4));
        if (!sides->is_stacked && row->type.length)
            sides->type_width = MAX(sides->type_width, MAX(text_width(row->type, width / 6), 4));
        bool is_shared =
            !sides->is_stacked || sides->has_one_side || row->pair.difference == DIFFERENCE_NONE;
        for (int side = is_shared; side < 2 && !is_hidden(sides, row); side++)
            if (is_shared || row->has[side])
                ARRAY_PUSH(sides->lines, (SideLine){row, (Side)side, is_shared});
    }
    sides->list.count = sides->lines.count + (size_t)prose_wrap(&sides->notes, width);
}

static void add_field(Line *line, Style style, Slice text, int width)
{
    if (width == 0)
        return;
    int limit = line_open_field(line, width);
    line_add_data(line, style, text);
    line_close_field(line, limit);
    line_pad(line, line->width + GAP);
}

static void add_divider(Line *line, int column)
{
    line_pad(line, column);
    line_add(line, STYLE_QUIET, " │ ");
}

static int divider_column(const Sides *sides, const Line *line)
{
    int half = (line->limit - line->width - 3) / 2;
    bool is_long = false;
    for (size_t i = 0; i < sides->rows.count && !is_long; i++)
        is_long = sides->rows.items[i].pair.values[SIDE_BEFORE].text.length > WIDEST_SIDE - 3;
    return line->width + (is_long ? half : MIN(half, WIDEST_SIDE));
}

static void add_mark(Line *line, const SideRow *row)
{
    Style style = STYLE_UPDATE;
    if (row->mark == '+')
        style = STYLE_INSERT;
    else if (row->mark == '-')
        style = STYLE_DELETE;
    const char *key_mark = " *";
    if (!row->is_key)
        key_mark = " ";
    else if (row->mark)
        key_mark = "*";
    line_add(line, STYLE_NAME, "%s", key_mark);
    if (row->mark)
        line_add(line, style, "%c", row->mark);
}

static void render_row(const Sides *sides, const SideLine *entry, Line *line)
{
    const SideRow *row = entry->row;
    bool is_second = !entry->is_shared && entry->side == SIDE_AFTER && row->has[SIDE_BEFORE];
    if (!is_second)
        add_mark(line, row);
    line_pad(line, MARK_WIDTH);
    add_field(line, row->mark ? STYLE_TITLE : STYLE_PLAIN, is_second ? slice_of("") : row->name,
              sides->name_width);
    add_field(line, STYLE_QUIET, row->type, sides->type_width);
    if (!sides->is_stacked) {
        int divider = divider_column(sides, line);
        if (row->has[SIDE_BEFORE])
            value_text_add(line, &row->pair, SIDE_BEFORE, divider - line->width);
        add_divider(line, divider);
    } else if (entry->is_shared) {
        line_pad(line, line->width + 2);
    } else {
        line_add(line, entry->side == SIDE_BEFORE ? STYLE_DELETE : STYLE_INSERT,
                 entry->side == SIDE_BEFORE ? "- " : "+ ");
    }
    if (row->has[entry->side])
        value_text_add(line, &row->pair, entry->side, line->limit - line->width);
}

static void render(List *list, size_t index, Line *line)
{
    const Sides *sides = CONTAINER_OF(list, Sides, list);
    if (index < sides->lines.count)
        render_row(sides, &sides->lines.items[index], line);
    else
        prose_render(&sides->notes, index - sides->lines.count, line);
}

static bool holds(List *list, size_t index, const char *text)
{
    const Sides *sides = CONTAINER_OF(list, Sides, list);
    if (index >= sides->lines.count)
        return text_search(sides->notes.rows.items[index - sides->lines.count].text,
                           slice_of(text)) != SIZE_MAX;
    const SideRow *row = sides->lines.items[index].row;
    return text_search(row->name, slice_of(text)) != SIZE_MAX ||
           text_search(row->pair.values[SIDE_BEFORE].text, slice_of(text)) != SIZE_MAX ||
           text_search(row->pair.values[SIDE_AFTER].text, slice_of(text)) != SIZE_MAX;
}

void sides_start(Sides *sides)
{
    line_free(&sides->title);
    report_free(&sides->notes.report);
    arena_reset(&sides->arena);
    sides->title = line_start(WIDEST_TITLE);
    sides->headings[SIDE_BEFORE] = (Label){"before"};
    sides->headings[SIDE_AFTER] = (Label){"after"};
    sides->rows.count = sides->lines.count = 0;
    sides->has_one_side = false;
    sides->list = (List){render, holds, .has_cursor = true, .area = sides->list.area};
}

static void draw_headings(const Sides *sides, const Screen *screen, Rect area)
{
    Line line = line_start(area.width);
    line_pad(&line, MARK_WIDTH);
    add_field(&line, STYLE_QUIET, slice_of("column"), sides->name_width);
    add_field(&line, STYLE_QUIET, slice_of("type"), sides->type_width);
    int divider = divider_column(sides, &line);
    line_add(&line, STYLE_QUIET, "%s", sides->headings[SIDE_BEFORE].text);
    add_divider(&line, divider);
    line_add(&line, STYLE_QUIET, "%s", sides->headings[SIDE_AFTER].text);
    screen_put(screen, area, 0, &line, BACKDROP_NONE);
}

static void draw_title(const Sides *sides, const Screen *screen, Rect area, const char *location,
                       bool has_focus)
{
    Line title = line_start(area.width);
    line_add_line(&title, &sides->title);
    size_t hidden = 0;
    for (size_t i = 0; i < sides->rows.count; i++)
        hidden += is_hidden(sides, &sides->rows.items[i]);
    if (hidden)
        line_add(&title, STYLE_UPDATE, " · %s unchanged hidden", label_count(hidden).text);
    screen_put_title(screen, area, &title, location, has_focus);
}

/* Says what is out of sight, with the start of the first note, which explains the rows above. */
static void draw_overflow(const Sides *sides, const Screen *screen, Rect area)
{
    const List *list = &sides->list;
    Line line = line_start(area.width);
    line_add(&line, STYLE_QUIET, " Tab shows %s more",
             label_count(list->count - (size_t)list->area.height).text);
    if (sides->notes.rows.count && list->top + (size_t)list->area.height <= sides->lines.count)
        line_add(&line, STYLE_QUIET, " · %s", sides->notes.report.items[0].text);
    screen_put(screen, area, 0, &line, BACKDROP_NONE);
}

static void scroll_to_first_difference(Sides *sides, int height)
{
    size_t first = 0;
    while (first < sides->lines.count && !sides->lines.items[first].row->mark)
        first++;
    bool is_out_of_sight =
        first < sides->lines.count && first + sides->is_stacked >= (size_t)height;
    sides->list.top = sides->list.selected = is_out_of_sight ? first : 0;
}

void sides_draw(Sides *sides, const Screen *screen, Rect *area, const char *location,
                bool has_focus)
{
    lay_out(sides, area->width);
    bool has_headings = !sides->is_stacked && sides->lines.count;
    int height = area->height < SHORTEST_SPLIT
                     ? 0
                     : MIN((area->height + 1) / 2, MAX(AMPLE_HEIGHT, 2 * area->height / 5));
    if (has_focus && sides->list.count + 1 + has_headings > (size_t)height)
        height = area->height - area->height / 5;
    Rect pane = rect_take_bottom(area, height);
    Rect title = rect_take_top(&pane, 1);
    if (has_headings && pane.height > 3)
        draw_headings(sides, screen, rect_take_top(&pane, 1));
    bool overflows = !has_focus && pane.height > 3 && sides->list.count > (size_t)pane.height;
    Rect last = rect_take_bottom(&pane, overflows);
    if (!has_focus)
        scroll_to_first_difference(sides, pane.height);
    list_draw(&sides->list, screen, pane, has_focus ? BACKDROP_SELECTED : BACKDROP_NONE);
    if (overflows)
        draw_overflow(sides, screen, last);
    Label own_offset = list_location(&sides->list, pane.height);
    draw_title(sides, screen, title, has_focus && *own_offset.text ? own_offset.text : location,
               has_focus);
}

const SideRow *sides_selected(const Sides *sides)
{
    return sides->list.selected < sides->lines.count ? sides->lines.items[sides->list.selected].row
                                                     : NULL;
}

void sides_free(Sides *sides)
{
    line_free(&sides->title);
    prose_free(&sides->notes);
    arena_free(&sides->arena);
    free(sides->rows.items);
    free(sides->lines.items);
}
