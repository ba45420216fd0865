/* A flag that one thread raises and another can poll() for. */
#ifndef CDCSCOPE_BASE_WAKEUP_H
#define CDCSCOPE_BASE_WAKEUP_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct Wakeup {
    int pipe[2];
    atomic_bool raised;
} Wakeup;

void wakeup_init(Wakeup *wakeup);
void wakeup_raise(Wakeup *wakeup);
/* Lower the flag before looking at what it announces, or news can be missed. */
void wakeup_lower(Wakeup *wakeup);
/* A NULL wakeup is never raised, and its descriptor is one that poll() ignores. */
bool wakeup_is_raised(Wakeup *wakeup);
int wakeup_descriptor(const Wakeup *wakeup);
/* Sleeps until either is raised or the time is up; -1 waits for ever. */
void wakeup_wait(Wakeup *first, Wakeup *second, int timeout_ms);
void wakeup_destroy(Wakeup *wakeup);

#endif
