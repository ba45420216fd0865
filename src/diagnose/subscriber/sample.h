/* The publisher's values in the rows that the subscriber has already. DDL sends none of them. */
#ifndef CDCSCOPE_DIAGNOSE_SUBSCRIBER_SAMPLE_H
#define CDCSCOPE_DIAGNOSE_SUBSCRIBER_SAMPLE_H

#include "diagnose/subscriber/subscriber_private.h"

/* A column of the stream, as the publisher has it today. */
typedef struct SentColumn {
    const char *name; /* these two are the stream's */
    const char *type;
    bool is_key;
    const char *today; /* NULL if it has been dropped */
    const char *fill;  /* of the rows that are older than the column; may be NULL */
    bool is_touched;   /* by recent DDL */
    bool has_its_type;
} SentColumn;

/* It borrows the subscriber and the table, and owns the rest. */
typedef struct Sample {
    Subscriber *subscriber;
    const json_t *table;
    char *table_name;
    char *local; /* the table's identifier on the subscriber */
    PGresult *facts;
    ARRAY(SentColumn) columns; /* empty if the catalog cannot tell which is which */
    bool has_key;
    StringList conditions; /* each finds one of the rows that were last fetched */
    StringList values;     /* in SQL */
} Sample;

/* `subject` is the column that a fix is wanted for. Call sample_free() whatever the result. */
bool sample_start(Sample *sample, Subscriber *subscriber, const json_t *table, const char *subject);
const SentColumn *sample_column(const Sample *sample, const char *name);
/* Fetches the column's values in the older rows: all, or with `is_sparse` those that are not its
 * fill. */
bool sample_fetch(Sample *sample, const SentColumn *column, bool is_sparse);

typedef enum Likeness {
    LIKENESS_DIFFERS,
    LIKENESS_NO_ROWS,
    LIKENESS_SAME
} Likeness;

/* Compares what was fetched with `expression` on the subscriber. */
bool sample_compare(Sample *sample, const char *expression, Likeness *likeness);
/* False if what was fetched is not all of the rows, or does not say which they are. */
bool sample_add_updates(const Sample *sample, const SentColumn *column, Remedy *remedy);
void sample_free(Sample *sample);

#endif
