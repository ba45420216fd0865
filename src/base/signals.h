/* Signals taken by a thread of their own, so that no handler and no global is needed. */
#ifndef CDCSCOPE_BASE_SIGNALS_H
#define CDCSCOPE_BASE_SIGNALS_H

#include "base/wakeup.h"

typedef struct Signals Signals;

/* Blocks the signals of a list that ends in 0, and raises `wakeup` for each that comes. Call it and
 * signals_release() on the main thread. */
Signals *signals_watch(const int *numbers, Wakeup *wakeup);
/* Whether that signal came since it was last taken. */
bool signals_take(Signals *signals, int number);
void signals_release(Signals *signals);

#endif
