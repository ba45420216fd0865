/* The source beside its target: every table in the Verify tab, or the row of one change. */
#ifndef CDCSCOPE_UI_VIEWS_VERIFY_VERIFY_H
#define CDCSCOPE_UI_VIEWS_VERIFY_VERIFY_H

#include "ui/app/app.h"

/* Before each frame: takes in the result of the tab's verification, and announces it elsewhere. */
void verify_tend(App *app);
/* For the event that the cursor is on. Says why not, if that is about no row. */
void verify_view_open_row(App *app, Attachment *attachment, Cursor *cursor);

#endif
