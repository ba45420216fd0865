/* The layout and the focus of a view that has a list and a Sides, below or beside it. */
#ifndef CDCSCOPE_UI_VIEWS_PANES_H
#define CDCSCOPE_UI_VIEWS_PANES_H

#include "ui/app/app.h"
#include "ui/widgets/sides.h"

/* Draws `lower`, and leaves in `area` the room for a list that has `upper_rows`. */
void panes_draw(View *view, Sides *lower, Rect *area, size_t upper_rows, const char *location);
/* `upper` may be NULL. False for other actions. */
bool panes_act(View *view, List *upper, Sides *lower, Action action);
void panes_point(View *view, List *upper, Sides *lower, int y, int x, bool selects);

#endif
