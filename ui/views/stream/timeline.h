/* The upper pane of the stream: a window on an outline, with a selection. It owns its parts. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_TIMELINE_H
#define CDCSCOPE_UI_VIEWS_STREAM_TIMELINE_H

#include "store/recall.h"
#include "ui/keys/actions.h"
#include "ui/term/screen.h"
#include "ui/views/stream/outline.h"

typedef struct ShownRow {
    Row row;
    int y;
    Line line; /* kept between frames, as a value may take long to decode */
} ShownRow;

typedef ARRAY(ShownRow) ShownRows;

typedef struct Timeline {
    Outline outline;
    Recall *recall;
    StoreOffset top;
    StoreOffset
        selected; /* what the user chose; a fold or the filter may show another row for it */
    bool is_placed;
    uint64_t seen_changes; /* how many there were when the end was last in sight */
    Rect area;
    int name_width;
    ShownRows shown;
} Timeline;

Timeline timeline_create(const Attachment *attachment);
/* As outline_refresh(). With `follows`, it selects the newest change. */
bool timeline_refresh(Timeline *timeline, int64_t deadline, bool follows);
/* Moves from a BEGIN or a COMMIT to the event beside it. */
void timeline_prefer_change(Timeline *timeline);
/* False if there are no rows. */
bool timeline_selection(Timeline *timeline, Row *row);
/* Selects the offset, unfolding and scrolling as needed. */
void timeline_reveal(Timeline *timeline, StoreOffset offset);
/* The same for a row of a transaction that has just committed; past its rows, for its BEGIN. False
 * if it has not come. */
bool timeline_reveal_committed(Timeline *timeline, Xid xid, uint64_t row);
/* Counts little further than `most`. */
int timeline_count_rows(Timeline *timeline, int most);
bool timeline_is_at_end(Timeline *timeline);
/* False for an action that is no movement. */
bool timeline_move(Timeline *timeline, Action action);
bool timeline_click(Timeline *timeline, int y, int x);
void timeline_draw(Timeline *timeline, const Screen *screen, Rect area, Backdrop selection);
void timeline_free(Timeline *timeline);

#endif
