/* The filter language. A filter caches what it learns about relations, so it serves one thread and
 * one stream. */
#ifndef CDCSCOPE_MODEL_FILTER_H
#define CDCSCOPE_MODEL_FILTER_H

#include "base/error.h"
#include "model/relation_set.h"
#include "model/transaction.h"

typedef struct Filter Filter;

typedef enum Match {
    MATCH_NO,
    MATCH_UNKNOWN,
    MATCH_YES
} Match;

/* On a mistake the result is NULL, and `mistake_at`, unless NULL, gets its offset in `text`. */
Filter *filter_parse(const char *text, size_t *mistake_at, Error *error);
void filter_free(Filter *filter);

/* Judges an event by its kind, relation and position alone. MATCH_UNKNOWN asks for the rest. */
Match filter_prejudge(Filter *filter, const Transaction *transaction, const Event *outline);
/* MATCH_UNKNOWN: `changed:` needs an old value that was neither sent nor recalled. */
Match filter_judge(Filter *filter, const Transaction *transaction, const Event *event);
/* Whether any change to this relation could match. */
bool filter_admits_relation(Filter *filter, const Relation *relation);
/* The first column that the filter names and none of the relations has, or an empty slice. */
Slice filter_unknown_column(Filter *filter, RelationSet *relations);
/* Whether only events that name a table can match. */
bool filter_needs_table(const Filter *filter);
bool filter_needs_recall(const Filter *filter);
bool filter_needs_time(const Filter *filter);

/* A term that matches exactly this table. The caller frees it. */
NEVER_NULL char *filter_term_for_table(const Relation *relation);
/* Whether `word` occurs in a value, a message or a reason. */
bool event_contains(const Event *event, Slice word);

#endif
