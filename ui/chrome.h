/* A whole frame: the header, the tabs, the view in front and the footer. */
#ifndef CDCSCOPE_UI_CHROME_H
#define CDCSCOPE_UI_CHROME_H

#include "ui/app/app.h"

void chrome_draw(App *app);
/* NULL if there is no tab at that point. */
const ViewKind *chrome_tab_at(const App *app, int y, int x);

#endif
