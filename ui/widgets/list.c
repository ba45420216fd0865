#include "ui/widgets/list.h"

enum {
    SEARCHED_WIDTH = 2000
};

static size_t page_of(const List *list)
{
    return (size_t)MAX(list->area.height, 1);
}

static size_t last_top(const List *list)
{
    return list->count - MIN(list->count, page_of(list));
}

static void settle(List *list)
{
    list->selected = MIN(list->selected, list->count ? list->count - 1 : 0);
    if (list->has_cursor && list->selected >= list->top + page_of(list))
        list->top = list->selected + 1 - page_of(list);
    if (list->has_cursor)
        list->top = MIN(list->top, list->selected);
    list->top = MIN(list->top, last_top(list));
}

void list_draw(List *list, const Screen *screen, Rect area, Backdrop selection)
{
    list->area = area;
    settle(list);
    for (size_t row = list->top; row < MIN(list->count, list->top + page_of(list)); row++) {
        Line line = line_start(area.width + list->shift);
        list->render(list, row, &line);
        if (list->shift)
            line_drop_columns(&line, list->shift);
        screen_put(screen, area, (int)(row - list->top), &line,
                   list->has_cursor && row == list->selected ? selection : BACKDROP_NONE);
    }
}

bool list_move(List *list, Action action)
{
    bool is_down = action == ACTION_DOWN || action == ACTION_PAGE_DOWN || action == ACTION_LAST;
    if (!is_down && action != ACTION_UP && action != ACTION_PAGE_UP && action != ACTION_FIRST)
        return false;
    bool is_step = action == ACTION_DOWN || action == ACTION_UP;
    size_t distance = page_of(list);
    if (is_step)
        distance = 1;
    else if (action == ACTION_FIRST || action == ACTION_LAST)
        distance = list->count;
    list->selected =
        is_down ? list->selected + distance : list->selected - MIN(list->selected, distance);
    if (!is_step || !list->has_cursor)
        list->top = is_down ? list->top + distance : list->top - MIN(list->top, distance);
    settle(list);
    if (!list->has_cursor)
        list->selected = list->top;
    return true;
}

void list_reveal(List *list, size_t row)
{
    list->selected = row;
    if (row < list->top || row >= list->top + page_of(list))
        list->top = row - MIN(row, page_of(list) / 3);
}

bool list_click(List *list, int y, int x)
{
    if (!rect_holds(list->area, y, x) || list->top + (size_t)(y - list->area.y) >= list->count)
        return false;
    list->selected = list->top + (size_t)(y - list->area.y);
    return true;
}

static bool holds_as_drawn(List *list, size_t row, const char *text)
{
    Line line = line_start(SEARCHED_WIDTH);
    list->render(list, row, &line);
    bool found = line_highlight(&line, text);
    line_free(&line);
    return found;
}

bool list_find(List *list, const char *text, bool backward)
{
    for (size_t step = 1; step <= list->count; step++) {
        size_t row = (list->selected + (backward ? list->count - step : step)) % list->count;
        if ((list->holds ? list->holds : holds_as_drawn)(list, row, text)) {
            list_reveal(list, row);
            return true;
        }
    }
    return false;
}

Label list_location(const List *list, int height)
{
    if (list->count <= (size_t)MAX(height, 0))
        return (Label){""};
    if (list->has_cursor)
        return label_format("%s of %s", label_count(MIN(list->selected + 1, list->count)).text,
                            label_count(list->count).text);
    return label_format("%zu%%", MIN(list->top + (size_t)height, list->count) * 100 / list->count);
}
