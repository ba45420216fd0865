/* Work that the screen must not wait for. A task starts zeroed inside its owner, and until it
 * is collected the main thread leaves alone whatever the work touches. */
#ifndef CDCSCOPE_UI_APP_TASK_H
#define CDCSCOPE_UI_APP_TASK_H

#include "base/thread.h"
#include "source/walk.h"

typedef struct ViewTask {
    bool (*work)(struct ViewTask *task);
    Thread *thread; /* NULL unless it is running or not yet collected */
    Observer observer;
    Error error;
    bool succeeded;
    int64_t started;
} ViewTask;

/* Cancels any earlier work first. `done` is raised at the end. */
void task_start(ViewTask *task, bool (*work)(ViewTask *task), Wakeup *done);
/* True once, when the work has ended. */
bool task_collect(ViewTask *task);
/* Stops the work, and keeps its outcome. */
void task_interrupt(ViewTask *task);
/* Stops the work and frees the error. */
void task_cancel(ViewTask *task);

#endif
