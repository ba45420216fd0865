/* Values as PostgreSQL prints them, in ISO style and UTC. */
#ifndef CDCSCOPE_BASE_PG_TEXT_H
#define CDCSCOPE_BASE_PG_TEXT_H

#include "base/buffer.h"

enum {
    DAY_SECONDS = 86400
};

/* A point in time. A year before 1 is written with BC. */
typedef struct Moment {
    int64_t seconds; /* since 1970 */
    int32_t nanoseconds;
} Moment;

typedef struct Interval {
    int64_t months;
    int64_t days;
    int64_t microseconds;
} Interval;

Moment moment_of_count(int64_t count, int64_t per_second);
/* These two fail on a year that is out of all range. */
bool pg_text_add_date(Buffer *out, int64_t days);
bool pg_text_add_timestamp(Buffer *out, Moment moment, bool has_zone);
/* Of any number of hours. */
void pg_text_add_time(Buffer *out, Moment since_midnight);
void pg_text_add_interval(Buffer *out, Interval interval);
/* With the fewest digits that restore it. */
void pg_text_add_float(Buffer *out, double number, bool is_single);
/* In quotes where an array needs them. */
void pg_text_add_element(Buffer *out, Slice text);

/* A date, a time or both, as PostgreSQL or ISO 8601 writes them, with any zone taken off. */
bool pg_text_read_moment(Slice text, Moment *moment);
/* Also as ISO 8601 writes it. */
bool pg_text_read_interval(Slice text, Interval *interval);

/* Takes the next part of an array: it gives {, } or a comma, N for a NULL, E for an element, whose
 * text it puts in `element`, or 0 at the end. Bounds before the array are passed over. */
char pg_text_take_array_part(Slice *rest, Buffer *element);

#endif
