/* Work that the screen must not wait for. An errand starts zeroed inside its owner, and until it
 * is collected the main thread leaves alone whatever the work touches. */
#ifndef CDCSCOPE_UI_TASK_H
#define CDCSCOPE_UI_TASK_H

#include "base/thread.h"
#include "source/walk.h"

typedef struct Errand {
    bool (*work)(struct Errand *errand);
    Job *job; /* NULL unless it is running or not yet collected */
    Observer observer;
    Error error;
    bool succeeded;
    int64_t started;
} Errand;

/* Cancels any earlier work first. `done` is raised at the end. */
void errand_start(Errand *errand, bool (*work)(Errand *errand), Wakeup *done);
/* True once, when the work has ended. */
bool errand_collect(Errand *errand);
/* Stops the work, and keeps its outcome. */
void errand_interrupt(Errand *errand);
/* Stops the work and frees the error. */
void errand_cancel(Errand *errand);

#endif
