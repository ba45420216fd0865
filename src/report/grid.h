/* Rows of a report in aligned columns. A grid starts zeroed apart from `align`. */
#ifndef CDCSCOPE_REPORT_GRID_H
#define CDCSCOPE_REPORT_GRID_H

#include "report/report.h"

typedef struct GridRow {
    StringList cells;
    char *link;
    double bar;
} GridRow;

typedef struct Grid {
    const char *align; /* an l or an r for each column */
    ARRAY(GridRow) rows;
} Grid;

/* Copies one cell for each column, and takes ownership of `link`, which may be NULL. */
void grid_add(Grid *grid, const char *const *cells, char *link, double bar);
/* Adds the rows to the report, the first as their header, and frees them. */
void grid_finish(Grid *grid, Report *report);

#endif
