/* A lab's source and replica, row beside row. Rows are paired by their first column. */
#ifndef CDCSCOPE_LEARN_MIRROR_H
#define CDCSCOPE_LEARN_MIRROR_H

#include "learn/lab.h"

typedef struct MirrorRow {
    char *table;  /* set only where the row is a table's heading; the sides then name the columns */
    char *source; /* NULL where that side lacks the row */
    char *replica;
    bool differs;
} MirrorRow;

/* It starts zeroed and owns its strings. */
typedef struct Mirror {
    ARRAY(MirrorRow) rows;
    uint64_t differing;
    bool is_cut; /* a table has more than MAX_ROWS_KEPT rows */
} Mirror;

bool mirror_take(Lab *lab, Mirror *mirror, Error *error);
void mirror_free(Mirror *mirror);

#endif
