/* A parsed filter, shared by its parser and its judge. The filter's arena owns the operands. */
#ifndef CDCSCOPE_FILTER_TERMS_H
#define CDCSCOPE_FILTER_TERMS_H

#include "filter/filter.h"
#include "model/decimal.h"

typedef enum TermKind {
    TERM_TABLE,
    TERM_KIND,
    TERM_XID,
    TERM_SINCE,
    TERM_UNTIL,
    TERM_POSITION,
    TERM_CHANGED,
    TERM_COMPARE,
    TERM_REGEX,
    TERM_WORD,
} TermKind;

enum {
    ORDER_BELOW = 1,
    ORDER_EQUAL = 2,
    ORDER_ABOVE = 4
};

/* One of a term's alternatives. */
typedef struct Operand {
    Slice text; /* followed by a NUL */
    bool quoted;
    bool is_null;
    bool is_decimal;
    Decimal decimal;
    uint64_t number; /* an xid, a position, a time, or a bit for each EventKind */
    Pattern *pattern;
} Operand;

typedef struct Term {
    TermKind kind;
    bool negated;
    unsigned orders; /* the outcomes of a comparison that satisfy it */
    Slice column;
    ARRAY(Operand) operands;
    ARRAY(int32_t) by_relation; /* a table's match or a column's index, plus 2; 0 until known */
} Term;

struct Filter {
    Arena arena;
    ARRAY(Term) terms;
    Interruption interruption;
};

/* filter_judge.c */
bool operand_names_table(const Operand *operand, const Relation *relation);
/* In any letter case, unless one has exactly that name. -1 if there is none. */
int32_t filter_find_column(const Relation *relation, Slice name);

#endif
