/* Every version of one row. */
#ifndef CDCSCOPE_UI_VIEWS_HISTORY_H
#define CDCSCOPE_UI_VIEWS_HISTORY_H

#include "ui/app/app.h"

/* For the event that the cursor is on. Says why not, if that has no history. */
void history_view_open(App *app, Attachment *attachment, Cursor *cursor);

#endif
