/* Below the committed stream: the uncommitted transactions, each with its latest rows or with all.
 * A pane owns its parts. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_OPEN_PANE_H
#define CDCSCOPE_UI_VIEWS_STREAM_OPEN_PANE_H

#include "ui/app/app.h"
#include "ui/views/stream/uncommitted.h"
#include "ui/widgets/sides.h"

#define ROW_HEADING UINT64_MAX

/* A line of the pane. */
typedef struct OpenPlace {
    Xid xid;
    uint64_t row;
} OpenPlace;

typedef struct OpenPane {
    List list;
    const Attachment *attachment; /* borrowed */
    UncommittedList transactions;
    ARRAY(Xid) unfolded;
    uint64_t rows_spared; /* of each transaction's latest, for lack of room */
    OpenPlace selected;   /* its xid is 0 while the selection is in the stream above */
    Sides sides;
    OpenPlace in_sides;
    Codec codecs[2]; /* for a line of the list, and for the sides */
    Buffer frames[2];
} OpenPane;

OpenPane open_pane_create(const Attachment *attachment);
/* Call it after each refresh of the attachment. If the selected transaction has gone, it gives its
 * place in `departed`. */
void open_pane_refresh(OpenPane *pane, OpenPlace *departed);
/* Selects the first line. False if there is none. */
bool open_pane_enter(OpenPane *pane);
void open_pane_select_newest(OpenPane *pane);
/* False for an action that is neither a movement nor a fold. Moving up from the top leaves the
 * pane. */
bool open_pane_act(OpenPane *pane, Action action);
bool open_pane_click(OpenPane *pane, int y, int x);
/* These take their room from the bottom of `area`. */
void open_pane_draw_selection(OpenPane *pane, View *view, Rect *area);
void open_pane_draw(OpenPane *pane, const Screen *screen, Rect *area, Backdrop selection);
void open_pane_free(OpenPane *pane);

#endif
