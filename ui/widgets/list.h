/* Rows that scroll, of which only those in sight are ever made. A list owns nothing. */
#ifndef CDCSCOPE_UI_WIDGETS_LIST_H
#define CDCSCOPE_UI_WIDGETS_LIST_H

#include "ui/keys/actions.h"
#include "ui/term/screen.h"

typedef struct List {
    void (*render)(struct List *list, size_t row, Line *line);
    /* Whether a row holds the text. If this is NULL, the row as drawn is searched. */
    bool (*holds)(struct List *list, size_t row, const char *text);
    size_t count;
    size_t top;
    size_t selected;
    bool has_cursor; /* otherwise keys scroll, and `selected` is only where a search stands */
    int shift;       /* columns scrolled out on the left */
    Rect area;       /* where it was last drawn */
} List;

void list_draw(List *list, const Screen *screen, Rect area, Backdrop selection);
/* False for an action that is no movement. */
bool list_move(List *list, Action action);
/* Selects the row, and scrolls to it with some room above. */
void list_reveal(List *list, size_t row);
/* False if there is no row at that point. */
bool list_click(List *list, int y, int x);
/* Selects the next row that holds the text, going round at the end. */
bool list_find(List *list, const char *text, bool backward);
/* "3 of 20", "40%", or nothing if all is in sight; for a list that will have `height` rows. */
Label list_location(const List *list, int height);

#endif
