/* The stream: transactions above, the selected change below. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_STREAM_H
#define CDCSCOPE_UI_VIEWS_STREAM_STREAM_H

#include "ui/app.h"

View *stream_view_create(App *app);
/* These two close every other view. `filter` must be valid. */
void stream_view_reveal(App *app, StoreOffset offset);
void stream_view_filter(App *app, const char *filter);

#endif
