/* Writing a filter with less typing. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_FILTERING_H
#define CDCSCOPE_UI_VIEWS_STREAM_FILTERING_H

#include "ui/app/app.h"

/* Completes the word before the prompt's cursor, or lists what it could be. */
void filtering_complete(App *app, RelationSet *relations);
/* Filters to the event's table or row, or hides its table. */
void filtering_narrow(View *view, const Event *event, Action action);

#endif
