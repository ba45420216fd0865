/* What the owner of some long work is told on the way, and how it ends that work. */
#ifndef CDCSCOPE_BASE_OBSERVER_H
#define CDCSCOPE_BASE_OBSERVER_H

#include "base/alloc.h"
#include "base/wakeup.h"

/* Either function may be NULL. */
typedef struct Observer {
    void (*notice)(struct Observer *observer, const char *text);
    /* Before each wait. `activity` may be NULL. */
    void (*waiting)(struct Observer *observer, const char *activity);
    Wakeup *cancel;
    int64_t last_shown; /* for `waiting` to pace itself by */
} Observer;

/* Accepts a NULL observer. */
void observer_notice(Observer *observer, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
