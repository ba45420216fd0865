/* The keys, from the actions table, and how to read and filter the stream. */
#ifndef CDCSCOPE_UI_VIEWS_HELP_H
#define CDCSCOPE_UI_VIEWS_HELP_H

#include "ui/app/app.h"

View *help_view_create(App *app);

#endif
