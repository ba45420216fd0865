/* The dialog that previews an advance, asks, and carries it out. */
#ifndef CDCSCOPE_UI_VIEWS_ADVANCE_H
#define CDCSCOPE_UI_VIEWS_ADVANCE_H

#include "ui/app/app.h"

/* Through the transaction, or in a batch through the event. With neither, as far as can be read. */
void advance_view_open(App *app, Attachment *attachment, const Transaction *transaction,
                       const Event *event);

#endif
