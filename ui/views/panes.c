#include "ui/views/panes.h"

bool panes_act(View *view, List *upper, Sides *lower, Action action)
{
    bool is_below = view->list == &lower->list;
    if (action == ACTION_SWITCH_PANE || (action == ACTION_BACK && is_below))
        view->list = is_below ? upper : &lower->list;
    else if (action == ACTION_HIDE_UNCHANGED)
        view->app->hides_unchanged = !view->app->hides_unchanged;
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
