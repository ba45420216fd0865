/* What the stream view says about itself, around and in place of its rows. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_STATE_H
#define CDCSCOPE_UI_VIEWS_STREAM_STATE_H

#include "store/matches.h"
#include "ui/app.h"

/* Takes a row from the top of `area` if there are `matches`. */
void stream_state_draw_filter(App *app, const Matches *matches, Rect *area);
/* Why there are no rows, and what to do next. */
void stream_state_draw_empty(App *app, bool is_filtering, Rect area);
/* Following, new arrivals and the rate. */
void stream_state_add_status(App *app, uint64_t seen_changes);
/* For a scan that has come as far as `offset`. */
void stream_state_show_progress(App *app, int64_t since, const char *doing, StoreOffset offset);

#endif
