/* Puts lines on the terminal, in a theme. A screen owns nothing, and needs an open Terminal. */
#ifndef CDCSCOPE_UI_TERM_SCREEN_H
#define CDCSCOPE_UI_TERM_SCREEN_H

#include "ui/term/line.h"

typedef struct Rect {
    int y;
    int x;
    int height;
    int width;
} Rect;

typedef struct Screen {
    Theme theme;
    bool ascii;
    bool has_backdrops;    /* enough colours for them */
    const char *highlight; /* borrowed; what is being searched for, or NULL */
} Screen;

Screen screen_start(Theme theme, bool ascii);
/* Clears the frame, and gives its size. */
Rect screen_begin_frame(void);
/* Draws `line` over the whole of one row of `area`, and frees it. */
void screen_put(const Screen *screen, Rect area, int row, Line *line, Backdrop backdrop);
/* A pane's title on a rule, with `location` at its right end. Frees `title`. */
void screen_put_title(const Screen *screen, Rect area, Line *title, const char *location,
                      bool has_focus);
/* Sends what differs from the last frame. A negative `cursor_y` hides the cursor. */
void screen_end_frame(int cursor_y, int cursor_x);

/* Each cuts rows off `area`, and gives them. */
Rect rect_take_top(Rect *area, int rows);
Rect rect_take_bottom(Rect *area, int rows);
bool rect_holds(Rect area, int y, int x);

#endif
