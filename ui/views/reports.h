/* The views whose text has to be fetched or worked out. */
#ifndef CDCSCOPE_UI_VIEWS_REPORTS_H
#define CDCSCOPE_UI_VIEWS_REPORTS_H

#include "ui/app.h"

View *backlog_view_create(App *app);
View *slots_view_create(App *app);
View *doctor_view_create(App *app);
/* `log` is a subscriber's error. */
View *explain_view_create(App *app, const char *log);

#endif
