/* Goes through the rows of one table that were read together, key by key. What cannot be settled
 * yet becomes a suspect, to be read again. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_REVIEW_H
#define CDCSCOPE_DIAGNOSE_VERIFY_REVIEW_H

#include "diagnose/verify/changes.h"
#include "diagnose/verify/options.h"
#include "diagnose/verify/workspace.h"

/* One table's way to a conclusion. It starts zeroed apart from `pair`. */
typedef struct Review {
    TablePair *pair;
    Marks marks; /* from before `rows` were read */
    EntrySpan rows;
    EntrySpan suspects;
    bool is_piecewise; /* of the first reading, like the next */
    bool has_all;
    Position began_at; /* where the source stood then */
    uint64_t kept_equal;

    /* Of the last look. */
    uint64_t arrivals; /* rows that had differed, and no longer do */
    uint64_t restless; /* suspects that a further look may decide */
} Review;

/* What all reviews share. It borrows its parts. */
typedef struct Reviewer {
    const VerifyOptions *options;
    Workspace *workspace;
    Changes *changes;     /* NULL where there is no stream */
    bool is_first;        /* look */
    bool awaits_consumer; /* it is running, so a change on its way is worth waiting for */
    Position applied;     /* by now */
    /* Called now and then during a look. */
    void (*show_progress)(const struct Reviewer *reviewer, double share);
} Reviewer;

/* Before the first look: this row's key is to be judged, though the scan may not have brought it.
 * With `distrusts_scan`, it is read again in any case. */
bool review_add_suspect(const Reviewer *reviewer, Review *review, SourceRow row,
                        bool distrusts_scan, Error *error);
/* Judges `rows` and `suspects`, and leaves the suspects that remain. */
bool review_look(const Reviewer *reviewer, Review *review, Error *error);
/* Concludes on those. `is_quiet`: the target has stopped catching up. */
bool review_finish(const Reviewer *reviewer, Review *review, bool is_quiet, Error *error);

#endif
