/* Reads the database file whole, with no lock, and keeps the result only if nothing wrote to it
 * meanwhile. */
#ifndef CDCSCOPE_SOURCE_WATCH_RESCAN_H
#define CDCSCOPE_SOURCE_WATCH_RESCAN_H

#include "source/watch/image.h"
#include "source/watch/tail.h"

typedef enum RescanResult {
    RESCAN_DONE,
    RESCAN_DISTURBED, /* or the file is missing or half written */
    RESCAN_FAILED
} RescanResult;

/* It borrows the first three. */
typedef struct Rescan {
    const char *path;
    Tail *tail;
    Image *image;
    /* Called between two reads. False ends the work, as cancelled. */
    bool (*pace)(struct Rescan *rescan, double share);

    /* What it found. */
    TailState state;
    const char *obstacle; /* a constant that says what disturbed it */
    bool is_empty;
    bool is_wal;
    bool counts_commits; /* by `counter` */
    uint32_t counter;
} Rescan;

/* Stages the file's pages. The log from `state.last_break` to `state.published` completes them. */
RescanResult rescan_run(Rescan *rescan, Error *error);
/* For one that has no header of SQLite's. Always false. */
bool rescan_refuse_file(const char *path, Error *error);

#endif
