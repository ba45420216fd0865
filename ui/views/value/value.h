/* One value on the whole screen: as JSON, text or hex, with its differences. */
#ifndef CDCSCOPE_UI_VIEWS_VALUE_VALUE_H
#define CDCSCOPE_UI_VIEWS_VALUE_VALUE_H

#include "ui/app/app.h"

/* `column` is below event_value_count() of the event at `offset`. */
View *value_view_create(App *app, Attachment *attachment, StoreOffset offset, size_t column);

#endif
