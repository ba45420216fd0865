/* The views whose text has to be fetched or worked out. */
#ifndef CDCSCOPE_UI_VIEWS_REPORTS_H
#define CDCSCOPE_UI_VIEWS_REPORTS_H

#include "ui/app/app.h"

/* `log` is a subscriber's error. */
View *explain_view_create(App *app, Attachment *attachment, const char *log);

#endif
