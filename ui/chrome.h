/* A whole frame: the header, the tabs, the view in front and the footer. */
#ifndef CDCSCOPE_UI_CHROME_H
#define CDCSCOPE_UI_CHROME_H

#include "ui/app.h"

void chrome_draw(App *app);
/* The action of the tab at that point, if there is one. */
Action chrome_tab_at(const App *app, int y, int x);

#endif
