/* A lab's source beside its replica, with the rows that differ marked. */
#ifndef CDCSCOPE_UI_VIEWS_REPLICA_H
#define CDCSCOPE_UI_VIEWS_REPLICA_H

#include "learn/guide.h"
#include "ui/app/app.h"

/* Borrows the guide, and its view, which somebody else keeps fresh. */
View *replica_view_create(App *app, Guide *guide, const GuideView *state);

#endif
