/* Blocking work on a thread of its own. */
#ifndef CDCSCOPE_BASE_THREAD_H
#define CDCSCOPE_BASE_THREAD_H

#include "base/alloc.h"
#include "base/wakeup.h"

#include <pthread.h>

typedef struct Job Job;

/* The work should return soon after `cancel` is raised. */
typedef void JobFunction(void *argument, Wakeup *cancel);

/* `argument` belongs to the job until it is done. `done`, unless NULL, is raised then. */
Job *job_start(JobFunction *function, void *argument, Wakeup *done);
bool job_is_done(Job *job);
/* Cancels the job if it still runs, waits for it and frees it. Accepts NULL. */
void job_finish(Job *job);

/* A bare thread that receives no signals. The program ends if it cannot be started. */
pthread_t thread_start(void *(*function)(void *), void *argument);

#endif
