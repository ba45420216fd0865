/* A report wrapped to a width. It starts zeroed, and owns the report. */
#ifndef CDCSCOPE_UI_WIDGETS_PROSE_H
#define CDCSCOPE_UI_WIDGETS_PROSE_H

#include "report/report.h"
#include "ui/term/screen.h"

typedef struct ProseRow {
    size_t line; /* of the report */
    Slice text;
    int indent;
} ProseRow;

typedef struct Prose {
    Report report;
    ARRAY(ProseRow) rows;
} Prose;

/* Call it after any change to the report. Gives the number of rows. */
int prose_wrap(Prose *prose, int width);
void prose_render(const Prose *prose, size_t row, Line *line);
/* Wraps it, and draws as much as fits. */
void prose_draw(Prose *prose, const Screen *screen, Rect area, Backdrop backdrop);
void prose_free(Prose *prose);

#endif
