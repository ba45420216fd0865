/* A report to read, scroll and search. Where its lines have links, it has a cursor. */
#ifndef CDCSCOPE_UI_VIEWS_PAGER_H
#define CDCSCOPE_UI_VIEWS_PAGER_H

#include "ui/app/app.h"

/* A view that shows a report starts with this. It owns its title and its report. */
typedef struct Pager {
    View view;
    List list;
    char *title;
    Prose prose;
    int wrapped_width;
    char *wanted_link; /* to select once the report is drawn; may be NULL */
} Pager;

/* Takes ownership of the report. */
View *pager_create(App *app, const char *title, Report report);

/* For the views that are built on it. */
NEVER_NULL void *pager_allocate(size_t size, const ViewOps *ops, App *app, Attachment *attachment,
                                Context context, const char *title);
/* Takes ownership of the report, and keeps the position. */
void pager_show(Pager *pager, Report report);
/* Of the selected line, or NULL. */
const char *pager_link(const Pager *pager);
void pager_draw(View *view, Rect area);
bool pager_act(View *view, Action action);
void pager_close(View *view);

#endif
