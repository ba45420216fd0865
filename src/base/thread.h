/* Blocking work on a thread of its own. */
#ifndef CDCSCOPE_BASE_THREAD_H
#define CDCSCOPE_BASE_THREAD_H

#include "base/alloc.h"
#include "base/wakeup.h"

#include <pthread.h>

typedef struct Thread Thread;

/* The work should return soon after `cancel` is raised. */
typedef void ThreadFunction(void *argument, Wakeup *cancel);

/* `argument` belongs to the thread until it is done. `done`, unless NULL, is raised then. */
Thread *thread_start(ThreadFunction *function, void *argument, Wakeup *done);
bool thread_is_done(Thread *thread);
/* Cancels the thread if it still runs, waits for it and frees it. Accepts NULL. */
void thread_finish(Thread *thread);

/* A bare thread that receives no signals. The program ends if it cannot be started. */
pthread_t thread_spawn(void *(*function)(void *), void *argument);

#endif
