#include "ui/widgets/sides.h"

#include "base/text.h"
#include "ui/widgets/name_text.h"

enum {
    WIDEST_TITLE = 1000,
    MARK_WIDTH = 3,
    GAP = 2,
    NARROWEST_NAME = 8,
    LONG_NAME = 16,
    ROOM_FOR_TYPES = 100,
    NARROWEST_SIDE = 12
};

static bool is_hidden(const Sides *sides, const SideRow *row)
{
    return sides->hides_unchanged && row->pair.difference == DIFFERENCE_NONE && !row->is_key;
}

static void measure(Sides *sides, int width)
{
    sides->name_width = NARROWEST_NAME;
    sides->type_width = 0;
    sides->has[SIDE_BEFORE] = sides->has[SIDE_AFTER] = false;
    for (Side side = 0; side < 2; side++)
        sides->value_widths[side] =
            MAX(NARROWEST_SIDE, text_width(slice_of(sides->headings[side].text), width));
    for (size_t i = 0; i < sides->rows.count; i++) {
        const SideRow *row = &sides->rows.items[i];
        sides->name_width = MAX(sides->name_width, text_width(row->name, 3 * width / 10));
        if (!sides->is_stacked && row->type.length)
            sides->type_width = MAX(sides->type_width, MAX(text_width(row->type, width / 6), 4));
        for (Side side = 0; side < 2; side++) {
            /* With room for quotes and a mark. */
            int value_width = text_width(row->pair.values[side].text, width) + 3;
            sides->value_widths[side] =
                MAX(sides->value_widths[side],
                    value_width + row->pair.values[side].may_be_padding * NARROWEST_SIDE);
            sides->has[side] |= row->has[side];
        }
    }
    if (width < ROOM_FOR_TYPES && sides->name_width > LONG_NAME && sides->has[SIDE_BEFORE] &&
        sides->has[SIDE_AFTER])
        sides->type_width = 0;
}

static void lay_out(Sides *sides, int width)
{
    sides->is_stacked = width < SIDE_BY_SIDE_WIDTH || sides->has_one_side;
    sides->lines.count = 0;
    measure(sides, width);
    for (size_t i = 0; i < sides->rows.count; i++) {
        const SideRow *row = &sides->rows.items[i];
        bool is_shared =
            !sides->is_stacked || sides->has_one_side || row->pair.difference == DIFFERENCE_NONE;
        for (int side = is_shared; side < 2 && !is_hidden(sides, row); side++)
            if (is_shared || row->has[side])
                ARRAY_PUSH(sides->lines, (SideLine){row, (Side)side, is_shared});
    }
    sides->list.count = sides->lines.count + (size_t)prose_wrap(&sides->notes, width);
}

static bool has_headings(const Sides *sides)
{
    return !sides->is_stacked && sides->lines.count;
}

int sides_height(Sides *sides, int width)
{
    lay_out(sides, width);
    return (int)MIN(sides->list.count, (size_t)WIDEST_TITLE) + 1 + has_headings(sides);
}

static void add_name(const Sides *sides, Line *line, const SideRow *row)
{
    size_t alike = 0;
    int end = line->width + sides->name_width + GAP;
    for (size_t i = 0; row->name.length > (size_t)sides->name_width && i < sides->rows.count; i++)
        alike = name_likeness(row->name, sides->rows.items[i].name, alike);
    name_text_add(line, row->mark ? STYLE_TITLE : STYLE_PLAIN, row->name, alike, sides->name_width);
    line_pad(line, end);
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

static void add_divider(const Sides *sides, Line *line, int column)
{
    if (!sides->has[SIDE_AFTER])
        return;
    line_pad(line, column);
    line_add(line, STYLE_QUIET, " │ ");
}

static int divider_column(const Sides *sides, const Line *line)
{
    int room = line->limit - line->width - 3;
    if (!sides->has[SIDE_AFTER])
        return line->limit;
    return line->width + MIN(sides->value_widths[SIDE_BEFORE],
                             MAX(room / 2, room - sides->value_widths[SIDE_AFTER]));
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
    if (is_second)
        line_pad(line, line->width + sides->name_width + GAP);
    else
        add_name(sides, line, row);
    add_field(line, STYLE_QUIET, row->type, sides->type_width);
    if (!sides->is_stacked && sides->has[SIDE_BEFORE]) {
        int divider = divider_column(sides, line);
        if (row->has[SIDE_BEFORE])
            value_text_add(line, &row->pair, SIDE_BEFORE, divider - line->width);
        add_divider(sides, line, divider);
    } else if (entry->is_shared) {
        line_pad(line, line->width + 2 * sides->is_stacked);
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
    if (sides->has[SIDE_BEFORE]) {
        int divider = divider_column(sides, &line);
        line_add(&line, STYLE_QUIET, "%s", sides->headings[SIDE_BEFORE].text);
        add_divider(sides, &line, divider);
    }
    if (sides->has[SIDE_AFTER])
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

void sides_draw(Sides *sides, const Screen *screen, Rect pane, const char *location, bool has_focus)
{
    lay_out(sides, pane.width);
    Rect title = rect_take_top(&pane, 1);
    if (has_headings(sides) && pane.height > 3)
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
