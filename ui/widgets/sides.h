/* A pane that shows before and after, row by row, with notes below. It starts zeroed, borrows
 * what its rows point to, and owns the rest. */
#ifndef CDCSCOPE_UI_WIDGETS_SIDES_H
#define CDCSCOPE_UI_WIDGETS_SIDES_H

#include "base/arena.h"
#include "ui/widgets/list.h"
#include "ui/widgets/prose.h"
#include "ui/widgets/value_text.h"

enum {
    SIDE_BY_SIDE_WIDTH = 80
};

typedef struct SideRow {
    Slice name;
    Slice type;
    ValuePair pair;
    bool has[2]; /* by Side */
    bool is_key;
    char mark; /* 0 if the row is no difference */
    size_t column;
} SideRow;

typedef struct SideLine {
    const SideRow *row;
    Side side; /* where the sides are stacked */
    bool is_shared;
} SideLine;

typedef struct Sides {
    List list;
    Line title;
    Label headings[2];
    ARRAY(SideRow) rows;
    Prose notes;
    Arena arena; /* for text that the rows need */
    bool hides_unchanged;
    bool has_one_side; /* the rows are no comparison */

    ARRAY(SideLine) lines;
    bool is_stacked;
    int name_width;
    int type_width;
    int value_widths[2];
    bool has[2]; /* in any row */
    int tallest; /* content so far, so that the pane does not jump with the selection */
} Sides;

/* Empties the pane for new content. */
void sides_start(Sides *sides);
/* The rows that would show all of it. */
int sides_height(Sides *sides, int width);
/* `location` ends the title. */
void sides_draw(Sides *sides, const Screen *screen, Rect pane, const char *location,
                bool has_focus);
/* The row under the cursor, or NULL. */
const SideRow *sides_selected(const Sides *sides);
void sides_free(Sides *sides);

#endif
