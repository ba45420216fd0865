/* Every table's versions on a timeline, any two of them compared. */
#ifndef CDCSCOPE_UI_VIEWS_SCHEMA_SCHEMA_H
#define CDCSCOPE_UI_VIEWS_SCHEMA_SCHEMA_H

#include "ui/app.h"

View *schema_view_create(App *app);

#endif
