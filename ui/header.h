/* What is being viewed, and in what state it is. */
#ifndef CDCSCOPE_UI_HEADER_H
#define CDCSCOPE_UI_HEADER_H

#include "ui/app/app.h"

void header_draw(const App *app, Rect area);
/* Takes rows from the top of `area` if there is trouble to report. */
void header_draw_banner(const App *app, Rect *area);

#endif
