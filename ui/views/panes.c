#include "ui/views/panes.h"

enum {
    BESIDE_FROM_WIDTH = 150,
    SHORTEST_SPLIT = 6,
    SMALLEST_PANE = 3,
    COLUMNS_PER_STEP = 8,
    ROWS_PER_STEP = 2,
    MOST_STEPS = 12
};

static Rect take_right(const App *app, Rect *area)
{
    int least = area->width / 5;
    int width = MAX(area->width / 2, SIDE_BY_SIDE_WIDTH) + app->pane_steps * COLUMNS_PER_STEP;
    width = MIN(MAX(width, least), area->width - least);
    area->width -= width + 1;
    Rect rule = {area->y, area->x + area->width, area->height, 1};
    for (int row = 0; row < rule.height; row++) {
        Line line = line_start(1);
        line_add(&line, STYLE_QUIET, "│");
        screen_put(&app->screen, rule, row, &line, BACKDROP_NONE);
    }
    return (Rect){area->y, rule.x + 1, area->height, width};
}

/* Each pane leaves to the other what it does not need. */
static Rect take_bottom(const App *app, Sides *lower, Rect *area, size_t upper_rows, bool has_focus)
{
    int needed = sides_height(lower, area->width);
    lower->tallest = MAX(lower->tallest, needed);
    int share = has_focus ? MIN(needed, area->height - area->height / 5) : 0;
    share = MAX(share, MIN(lower->tallest, 9 * area->height / 20));
    int spare = area->height - (int)MIN(upper_rows, (size_t)area->height);
    int height = MAX(share, spare) + app->pane_steps * ROWS_PER_STEP;
    height = MIN(MAX(height, SMALLEST_PANE), area->height - SMALLEST_PANE + 1);
    return rect_take_bottom(area, area->height < SHORTEST_SPLIT ? 0 : height);
}

void panes_draw(View *view, Sides *lower, Rect *area, size_t upper_rows, const char *location)
{
    const App *app = view->app;
    bool has_focus = view->list == &lower->list;
    lower->hides_unchanged = app->hides_unchanged;
    Rect pane;
    if (app->is_zoomed)
        pane = rect_take_bottom(area, has_focus ? area->height : 0);
    else if (area->width >= BESIDE_FROM_WIDTH && (view->context & (IN_STREAM | IN_HISTORY)))
        pane = take_right(app, area);
    else
        pane = take_bottom(app, lower, area, upper_rows, has_focus);
    sides_draw(lower, &app->screen, pane, location, has_focus);
}

bool panes_act(View *view, List *upper, Sides *lower, Action action)
{
    bool is_below = view->list == &lower->list;
    if (action == ACTION_SWITCH_PANE || (action == ACTION_BACK && is_below))
        view->list = is_below ? upper : &lower->list;
    else if (action == ACTION_HIDE_UNCHANGED)
        view->app->hides_unchanged = !view->app->hides_unchanged;
    else if (action == ACTION_ZOOM)
        view->app->is_zoomed = !view->app->is_zoomed;
    else if (action == ACTION_GROW)
        view->app->pane_steps = MIN(view->app->pane_steps + 1, MOST_STEPS);
    else if (action == ACTION_SHRINK)
        view->app->pane_steps = MAX(view->app->pane_steps - 1, -MOST_STEPS);
    else
        return false;
    return true;
}

void panes_point(View *view, List *upper, Sides *lower, int y, int x, bool selects)
{
    view->list = rect_holds(lower->list.area, y, x) ? &lower->list : upper;
    if (selects && view->list)
        list_click(view->list, y, x);
}
