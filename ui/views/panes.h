/* The focus in a view that has a list above a Sides. */
#ifndef CDCSCOPE_UI_VIEWS_PANES_H
#define CDCSCOPE_UI_VIEWS_PANES_H

#include "ui/app/app.h"
#include "ui/widgets/sides.h"

/* `upper` may be NULL. False for other actions. */
bool panes_act(View *view, List *upper, Sides *lower, Action action);
void panes_point(View *view, List *upper, Sides *lower, int y, int x, bool selects);

#endif
