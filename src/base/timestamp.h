/* Moments, as microseconds since 1970, and a clock for deadlines. */
#ifndef CDCSCOPE_BASE_TIMESTAMP_H
#define CDCSCOPE_BASE_TIMESTAMP_H

#include "base/units.h"

typedef int64_t Timestamp;

#define TIMESTAMP_NONE 0
#define MICROSECONDS INT64_C(1000000)
/* PostgreSQL's protocols count from 2000. */
#define POSTGRES_EPOCH (INT64_C(946684800) * MICROSECONDS)

Timestamp timestamp_now(void);
/* Milliseconds on a clock that never jumps. */
int64_t clock_ms(void);
int64_t clock_us(void);

/* 2026-08-14T14:02:11.204000Z */
Label timestamp_iso(Timestamp time);
/* 14:02:11.204, in local time. */
Label timestamp_clock(Timestamp time);
/* 2026-08-14 14:02:11, in local time. */
Label timestamp_local(Timestamp time);

typedef enum DefaultZone {
    ZONE_UTC,
    ZONE_LOCAL
} DefaultZone;

/* YYYY-MM-DD[ HH:MM[:SS[.ffffff]]][Z|+HH[:MM]] */
bool timestamp_parse(Slice text, DefaultZone zone, Timestamp *time);
/* What a user types: the above in local time, HH:MM[:SS] today, or an age such as 10m. */
bool timestamp_parse_typed(Slice text, Timestamp now, Timestamp *time);

#endif
