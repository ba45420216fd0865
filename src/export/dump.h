/* Writes the transactions of a walk out: as text in some format, or as a recording. */
#ifndef CDCSCOPE_EXPORT_DUMP_H
#define CDCSCOPE_EXPORT_DUMP_H

#include "export/export.h"
#include "export/mask/mask.h"
#include "export/sql_guard.h"
#include "filter/filter.h"
#include "source/walk.h"

#include <stdio.h>

typedef struct DumpOptions {
    const ExportFormat *format;
    Filter *filter; /* borrowed; may be NULL */
    MaskOptions mask;
    bool recall;
    bool replaces; /* a recording takes the place of the file that is there */
    bool has_limit;
    uint64_t limit;   /* transactions written */
    SqlGuard *guard;  /* borrowed; may be NULL */
    StoreOffset only; /* the one event to write; OFFSET_NONE for all */
} DumpOptions;

typedef struct DumpCounts {
    uint64_t transactions;
    uint64_t unjudged;     /* rows that the filter could not judge */
    uint64_t unreplayable; /* changes that SQL cannot express */
    uint64_t holes;        /* gaps and undecodable records, which not every format can show */
    uint64_t left_out;     /* transactions that have not committed */
    uint64_t unused_names; /* among those to unmask */
} DumpCounts;

bool dump_needs_recall(const DumpOptions *options);
/* Stops early if the walk does, which walk_finish() then reports. SQL that follows a source stops
 * at the first change that it cannot replay. */
bool dump_text(Walk *walk, const DumpOptions *options, FILE *file, DumpCounts *counts,
               Error *error);
/* Creates the file. What it holds at any moment is whole transactions. */
bool dump_recording(Walk *walk, const DumpOptions *options, const char *path, DumpCounts *counts,
                    Error *error);

#endif
