/* The lower pane of the stream and of a history: the selected event in full. It owns its cursor. */
#ifndef CDCSCOPE_UI_VIEWS_DETAIL_H
#define CDCSCOPE_UI_VIEWS_DETAIL_H

#include "store/recall.h"
#include "ui/app/app.h"
#include "ui/views/panes.h"
#include "ui/widgets/sides.h"

typedef struct Detail {
    Sides sides;
    Cursor *cursor;
    Recall *recall;
    StoreOffset offset; /* OFFSET_NONE while it shows nothing */
    StoreOffset transaction_end;
    Label ordinal;
} Detail;

Detail detail_create(Store *store);
/* A BEGIN or a COMMIT stands for its transaction, and for the `run` of empty ones that it ends. */
void detail_show(Detail *detail, StoreOffset offset, const Transaction *transaction, uint64_t run);
/* For an event that no store has. The pane borrows from it. */
void detail_fill_sides(Sides *sides, const StreamInfo *info, const Event *event);
void detail_draw(Detail *detail, View *view, Rect *area, size_t upper_rows);
/* The column under the cursor, or without the focus the one that is likeliest to be wanted.
 * SIZE_MAX if there is none. */
size_t detail_column(const Detail *detail, const View *view);
/* Opens the value, or the raw bytes. False for any other action. */
bool detail_act(Detail *detail, View *view, Action action);
void detail_free(Detail *detail);

#endif
