/* A table of the source, the table of the target that should equal it, and what came of comparing
 * them. A pair borrows from the arena of its plan. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_PAIR_H
#define CDCSCOPE_DIAGNOSE_VERIFY_PAIR_H

#include "base/error.h"
#include "model/event.h"
#include "model/stream_info.h"

typedef enum End {
    END_SOURCE,
    END_TARGET,
    ENDS
} End;

typedef struct IndexColumn {
    Slice name;
    Slice equals;  /* the operator that the index serves */
    size_t column; /* among those that are compared, once the index is chosen */
} IndexColumn;

typedef struct Index {
    IndexColumn *columns;
    size_t count;
    bool is_unique;
} Index;

/* A table at one end. */
typedef struct EndTable {
    Engine engine;
    Relation *relation; /* in a pair, it has the columns that are compared, in the same order */
    bool is_partitioned;
    bool is_view;       /* or anything else that has no storage to read in pieces */
    bool is_absent;     /* from a replica, where it may yet be made; it stands in as an empty one */
    const char *filter; /* SQL for the rows that count; NULL for all */
    Index *indexes;
    size_t index_count;
    Index lookup;             /* finds rows by the pair's key; it has no columns if there is none */
    const char *unreferenced; /* " AND ..." no foreign key refers to the row; NULL if none can */
    uint64_t ancestors;       /* tables that its own foreign keys lead to, however far */
} EndTable;

/* The differences come first, in the order in which a repair must go to free a unique value before
 * it uses it. */
typedef enum RowState {
    ROW_EXTRA,
    ROW_DIFFERENT,
    ROW_MISSING,
    ROW_BEHIND,
    ROW_EQUAL,
    ROW_ANY
} RowState;

enum {
    DIFFERENCE_KINDS = ROW_MISSING + 1
};

/* It owns its strings. */
typedef struct Outcome {
    uint64_t rows; /* of the source */
    uint64_t differences[DIFFERENCE_KINDS];
    uint64_t behind;
    uint64_t unsettled;
    StringList findings; /* what the target lacks: the table, or columns */
    StringList notes;
    Error error; /* why it could not be compared */
} Outcome;

typedef enum Agreement {
    AGREEMENT_PROVEN,
    AGREEMENT_UNKNOWN,
    AGREEMENT_REFUTED
} Agreement;

typedef struct TablePair {
    uint32_t number;
    Slice schema; /* the source's */
    Slice name;
    EndTable *ends[ENDS];    /* either is NULL if nothing can be compared */
    StringList stream_names; /* schema.name of each table whose changes are this one's */
    bool is_streamed;        /* its changes can be seen on their way */
    bool is_never_ahead;     /* the target has no change from past its position */
    size_t column_count;
    size_t *key; /* the columns that tell a row; all of them in a table with no key */
    size_t key_count;
    bool has_key;
    bool *converts; /* by column: the target would not store the source's text as it is */
    bool has_conversions;
    bool has_other_unique;   /* the target has a unique index beside the key */
    bool leaves_out_columns; /* that the user ignores */
    /* Why a row may differ in that way on purpose, or NULL. */
    const char *excuses[DIFFERENCE_KINDS];
    Outcome outcome;
} TablePair;

/* A row of the source. Both are NULL where there is no row. */
typedef struct SourceRow {
    Value *values;
    Value *as_read; /* by the target; the same as `values` where nothing converts */
} SourceRow;

typedef struct RowComparison {
    RowState kind;
    SourceRow source;
    Value *target;  /* NULL where it has no such row */
    uint64_t twins; /* rows of the target that look like this one, before it is repaired */
    bool must_wait; /* its repair could get in the way of the changes before it */
} RowComparison;

const char *row_state_name(RowState kind);
const char *end_name(End end);
/* schema.name. The caller frees it. */
NEVER_NULL char *pair_name(const TablePair *pair);
static inline Column *pair_column(const TablePair *pair, End end, size_t column)
{
    return &pair->ends[end]->relation->columns[column];
}
bool pair_is_comparable(const TablePair *pair);
/* Adds a note, unless the table has it already. */
void pair_note(TablePair *pair, const char *format, ...) PRINTF_LIKE(2, 3);
/* Takes the error as the table's own, and makes it name the table. */
void pair_fail(TablePair *pair, Error *error);
uint64_t outcome_count_differences(const Outcome *outcome);
Agreement outcome_agreement(const Outcome *outcome);
void pair_free(TablePair *pair);

/* Whether the target's value is the source's. */
bool column_agrees(SourceRow source, const Value *target, size_t column);
bool row_agrees(const TablePair *pair, SourceRow source, const Value *target);

#endif
