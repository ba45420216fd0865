/* What a statement answered. It starts zeroed and owns its strings. */
#ifndef CDCSCOPE_LEARN_ROWS_H
#define CDCSCOPE_LEARN_ROWS_H

#include "report/report.h"

enum {
    MAX_ROWS_KEPT = 2000
};

typedef struct Rows {
    StringList columns;
    StringList cells; /* row after row; NULL for an SQL NULL */
    size_t count;     /* rows in `cells` */
    uint64_t total;   /* rows returned, or else changed */
    bool counts_changes;
} Rows;

static inline const char *rows_cell(const Rows *rows, size_t row, size_t column)
{
    return rows->cells.items[row * rows->columns.count + column];
}

/* Whether the first value is SQLite's or PostgreSQL's true. */
bool rows_say_true(const Rows *rows);
/* A small table, or the number of rows changed. */
void rows_describe(const Rows *rows, Report *report);
void rows_free(Rows *rows);

#endif
