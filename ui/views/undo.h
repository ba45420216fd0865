/* A preview of the SQL that takes changes back, to be copied or written. It runs nothing. */
#ifndef CDCSCOPE_UI_VIEWS_UNDO_H
#define CDCSCOPE_UI_VIEWS_UNDO_H

#include "ui/views/excerpt.h"

View *undo_view_create(App *app, Excerpt excerpt);

#endif
