/* The bytes that arrived for an event, field by field, and the same as a Debezium event. */
#ifndef CDCSCOPE_UI_VIEWS_RAW_H
#define CDCSCOPE_UI_VIEWS_RAW_H

#include "ui/app/app.h"

View *raw_view_create(App *app, Attachment *attachment, StoreOffset offset);

#endif
