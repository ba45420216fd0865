/* One reading of a table at both ends at once. Each connection has a thread, and each statement is
 * short. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_PASS_H
#define CDCSCOPE_DIAGNOSE_VERIFY_PASS_H

#include "base/map.h"
#include "base/suspension.h"
#include "diagnose/verify/converter.h"
#include "diagnose/verify/workspace.h"

/* What all passes use. It borrows its parts. */
typedef struct Readers {
    Endpoint **endpoints[ENDS];
    size_t counts[ENDS];
    Converter *converter;
    Workspace *workspace;
    Suspension *suspension;
    /* Called several times a second during a pass, on its caller's thread. */
    void (*show_progress)(struct Readers *readers, double share);
} Readers;

typedef struct Pass {
    Selection selections[ENDS]; /* with no pair, that end is not read */
    Extent extents[ENDS];       /* borrowed */
    Bucket *buckets[ENDS];      /* if set, the rows are added to these, and not kept */
    EntrySpan *rows;            /* gets them otherwise */
    const Map *keys;            /* if set, only rows with such a key are kept */

    /* What came of it. */
    uint64_t source_rows; /* that reached us */
    bool is_piecewise;    /* a row that moved between two statements may be missed or doubled */
    End failed_end;
} Pass;

/* Whether the servers do the hashing. */
bool readers_hash_remotely(const Readers *readers);
bool pass_run(Readers *readers, Pass *pass, Error *error);

#endif
