/* Tells lag from damage for one key, from its rows at both ends and its changes in the stream. It
 * does no I/O. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_JUDGE_H
#define CDCSCOPE_DIAGNOSE_VERIFY_JUDGE_H

#include "base/arena.h"
#include "diagnose/verify/pair.h"

/* Where the stream stood just before the rows were read. */
typedef struct Marks {
    Position source;  /* it had committed everything through here */
    Position applied; /* the consumer had taken everything through here */
    bool is_exact;    /* and the target had it too, with no queue between them */
    Position reached; /* it had nothing later, even after the reading; 0 if that is not known */
} Marks;

/* One change to the row with a key. An update that moves a row is one for each of its keys. */
typedef struct RowChange {
    Position position;
    SourceRow before; /* what was not sent of either is unknown */
    SourceRow after;
    SourceRow moved; /* where the row gets another key: itself, with what it will have then */
    bool is_update;
    bool may_replace; /* an insert that would not mention a row in its way */
} RowChange;

typedef enum RowVerdict {
    JUDGED_UNKNOWN,
    JUDGED_EQUAL,
    JUDGED_BEHIND,
    /* Behind, as far as can be told: the stream does not show what the row was before its change.
     */
    JUDGED_AWAITED,
    JUDGED_DIFFERS
} RowVerdict;

/* The rows that have one key. In a table with no key only the first of each end is kept. */
typedef struct Sighting {
    ARRAY(SourceRow) sources;
    ARRAY(Value *) targets;
    uint64_t counts[ENDS];
} Sighting;

typedef enum Likeness {
    LIKENESS_UNKNOWN,
    LIKENESS_SAME,
    LIKENESS_OTHER
} Likeness;

/* It borrows the first three, and its other parts live in the arena. */
typedef struct Judge {
    Arena *arena;
    const TablePair *pair;
    const Sighting *sighting;
    Marks marks;
    uint64_t changes;
    Position first_pending; /* 0 if none is */
    bool is_updated;        /* since the target's position */

    /* With a key: the version that the changes have led to, beside the target's row. */
    bool exists;
    Likeness *likeness;
    bool *is_untouched; /* by any change that the target may lack */
    bool was_expected;  /* to exist, at the consumer's position */
    bool has_match;
    bool may_be_original;
    /* The target is known to lack the changes from the first pending one on. */
    bool lacks_all;
    bool blocks_insert; /* by having the very row already */
    SourceRow lost;     /* that is due to get another key, and is not there */

    /* Without: how the count of such rows has moved, and its range as each end may have seen it. */
    int64_t net;
    int64_t least[ENDS];
    int64_t most[ENDS];
} Judge;

typedef ARRAY(RowComparison) RowComparisons;

Judge judge_start(Arena *arena, const TablePair *pair, const Sighting *sighting, Marks marks);
/* Takes the key's changes, oldest first. */
void judge_take(Judge *judge, const RowChange *change);
/* With no key: how much of the target's surplus of rows, which may be negative, no lag explains. */
int64_t judge_unexplained(const Judge *judge, int64_t surplus);
/* Adds the differences for JUDGED_DIFFERS, and those that JUDGED_AWAITED leaves open. */
RowVerdict judge_finish(const Judge *judge, RowComparisons *differences);

#endif
