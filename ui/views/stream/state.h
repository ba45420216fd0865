/* What the stream view says about itself, around and in place of its rows. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_STATE_H
#define CDCSCOPE_UI_VIEWS_STREAM_STATE_H

#include "store/matches.h"
#include "ui/app/app.h"

/* Takes a row from the top of `area` if there are `matches`. */
void stream_state_draw_filter(View *view, const Matches *matches, Rect *area);
/* Why there are no rows, and what to do next. */
void stream_state_draw_empty(View *view, bool is_filtering, Rect area);
/* Following, new arrivals and the rate. */
void stream_state_add_status(View *view, uint64_t seen_changes);
/* For a scan that has come as far as `offset`. */
void stream_state_show_progress(View *view, int64_t since, const char *doing, StoreOffset offset);

#endif
