/* Writes the SQL that takes changes back, newest first, or changes nothing. */
#ifndef CDCSCOPE_EXPORT_UNDO_UNDO_H
#define CDCSCOPE_EXPORT_UNDO_UNDO_H

#include "filter/filter.h"
#include "source/walk.h"

#include <stdio.h>

/* A change is taken back if it meets all that are set. */
typedef struct UndoOptions {
    Filter *filter; /* borrowed */
    bool has_xid;
    uint64_t xid;
    StoreOffset first; /* from here to before `end`, unless that is 0 */
    StoreOffset end;

    bool recall; /* the walk must index its rows */
    bool partial;
} UndoOptions;

typedef struct UndoCounts {
    uint64_t restored;
    uint64_t recalled; /* of those */
    uint64_t left;     /* that cannot be restored */
    uint64_t later;    /* changes to the same rows */
} UndoCounts;

/* Reads the walk to its end. It writes nothing if it fails for what is in that. */
bool undo_write(Walk *walk, const UndoOptions *options, FILE *file, UndoCounts *counts,
                Error *error);

#endif
