/* Signals turned into something that poll() can wait for, with no global. */
#ifndef CDCSCOPE_UI_SIGNALS_H
#define CDCSCOPE_UI_SIGNALS_H

#include "base/wakeup.h"

typedef struct Signals Signals;

/* Blocks the signals that end, suspend or resize a program, and raises `wakeup` for each. Call it
 * before curses starts. */
Signals *signals_watch(Wakeup *wakeup);
/* Whether that signal came since it was last taken. */
bool signals_take(Signals *signals, int number);
/* Stops the process as Ctrl-Z does, and returns when it is continued. */
void signals_suspend_process(void);
void signals_release(Signals *signals);

#endif
