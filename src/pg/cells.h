/* Reads the cells of one row of a result in their order. Text is copied into the arena. */
#ifndef CDCSCOPE_PG_CELLS_H
#define CDCSCOPE_PG_CELLS_H

#include "base/arena.h"
#include "pg/connection.h"

typedef struct Cells {
    const PGresult *result;
    Arena *arena;
    int row;
    int column;
} Cells;

static inline uint32_t take_number(Cells *cells)
{
    return (uint32_t)strtoll(PQgetvalue(cells->result, cells->row, cells->column++), NULL, 10);
}

static inline char take_letter(Cells *cells)
{
    return *PQgetvalue(cells->result, cells->row, cells->column++);
}

static inline bool take_truth(Cells *cells)
{
    return take_letter(cells) == 't';
}

static inline Slice take_text(Cells *cells)
{
    return arena_copy(cells->arena,
                      slice_of(cell_text(cells->result, cells->row, cells->column++)));
}

#endif
