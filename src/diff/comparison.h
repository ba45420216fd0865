/* Two long values laid side by side, line by line. A comparison owns what it holds. */
#ifndef CDCSCOPE_DIFF_COMPARISON_H
#define CDCSCOPE_DIFF_COMPARISON_H

#include "base/buffer.h"
#include "base/string_list.h"

typedef struct Span {
    uint32_t start; /* no value reaches 4 GB */
    uint32_t end;
} Span;

typedef struct LinePair {
    Span lines[2]; /* by Side */
    bool present[2];
    bool changed;
} LinePair;

typedef struct Comparison {
    Buffer texts[2];
    ARRAY(LinePair) pairs;
    ARRAY(Span) emphasis[2]; /* the words that differ, in order */
    StringList paths;        /* for JSON, the first of the paths that differ */
    size_t path_count;
    Slice first_values[2]; /* at the first of them; borrowed, and empty where there is none */
} Comparison;

/* By line, then by word. A side that is NULL is left empty, and nothing counts as changed. */
Comparison compare_text(const Slice *before, const Slice *after);
/* Valid JSON, pretty-printed and matched by path. */
Comparison compare_json(const Slice *before, const Slice *after);
/* Adds a pair of lines that are in `texts` already. */
void comparison_add_pair(Comparison *comparison, LinePair pair);
void comparison_free(Comparison *comparison);

/* What is left of each text without the start and the end that they share. */
void differing_middles(const Slice texts[2], Span middles[2]);

#endif
