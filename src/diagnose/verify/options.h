/* What to verify. The options borrow all that they point to. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_OPTIONS_H
#define CDCSCOPE_DIAGNOSE_VERIFY_OPTIONS_H

#include "model/event.h"
#include "source/options.h"
#include "source/stream.h"

typedef struct VerifyOptions {
    const SourceOptions *source;
    StreamOptions stream;
    const char *target; /* a connection string, a URI or a file; NULL for the subscriber */
    StringList tables;  /* none for all */
    const char *map;    /* from=to, separated by commas; may be NULL like the next */
    const char *ignore;
    size_t jobs; /* connections to each server; 0 for one */

    /* For showing rows: how many of each table to keep beside its differences. */
    uint64_t kept_behind;
    uint64_t kept_equal;
    /* Only the row that has this key, which is in a row of that relation. Both may be NULL. */
    const Relation *row_relation;
    const Value *row;
} VerifyOptions;

#endif
