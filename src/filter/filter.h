/* The filter language. A filter caches what it learns about relations, so it serves one thread and
 * one stream. */
#ifndef CDCSCOPE_FILTER_FILTER_H
#define CDCSCOPE_FILTER_FILTER_H

#include "base/error.h"
#include "filter/pattern.h"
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
/* MATCH_UNKNOWN: a term needs a value that was neither sent nor recalled. */
Match filter_judge(Filter *filter, const Transaction *transaction, const Event *event);
/* Whether any change to this relation could match. */
bool filter_admits_relation(Filter *filter, const Relation *relation);
/* Whether its table: terms let this table through. These four accept a NULL filter. */
bool filter_admits_table(const Filter *filter, Slice schema, Slice name);
size_t filter_count_value_terms(const Filter *filter);
/* Whether it has a term about the change, such as op:, and not about the table or the row. */
bool filter_picks_events(const Filter *filter);
bool filter_reads_column(const Filter *filter, Slice name);
/* Judges one row by the value terms. MATCH_UNKNOWN: they need a value that is not known. */
Match filter_judge_row(Filter *filter, const Relation *relation, Value *row);
/* For each table and column that the filter names and none of the relations has, adds a phrase
 * such as: no table "product"; the nearest is "products" */
void filter_find_unknown_names(const Filter *filter, RelationSet *relations, StringList *phrases);
/* For its owner to fill in, so that a match on a huge value can be broken off. */
Interruption *filter_interruption(Filter *filter);
/* Whether only events that name a table can match. */
bool filter_needs_table(const Filter *filter);
bool filter_needs_recall(const Filter *filter);
bool filter_needs_time(const Filter *filter);

/* A term that matches exactly this table. The caller frees it. */
NEVER_NULL char *filter_term_for_table(const Relation *relation);
/* Adds a name or a value, in quotes where a filter needs them. */
void filter_add_word(Buffer *out, Slice word);
/* Whether `word` occurs in a value, a message or a reason. */
bool event_contains(const Event *event, Slice word);

#endif
