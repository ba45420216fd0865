#include "base/job.h"

#include "base/alloc.h"

#include <pthread.h>
#include <signal.h>

struct Job {
    pthread_t thread;
    JobFunction *function;
    void *argument;
    Wakeup cancel;
    Wakeup *done_wakeup;
    atomic_bool done;
};

static void *run(void *argument)
{
    Job *job = argument;
    job->function(job->argument, &job->cancel);
    atomic_store(&job->done, true);
    if (job->done_wakeup)
        wakeup_raise(job->done_wakeup);
    return NULL;
}

Job *job_start(JobFunction *function, void *argument, Wakeup *done)
{
    Job *job = xcalloc(1, sizeof *job);
    job->function = function;
    job->argument = argument;
    job->done_wakeup = done;
    wakeup_init(&job->cancel);

    /* Signals are the main thread's business; the new thread inherits this mask. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&job->thread, NULL, run, job) != 0)
        out_of_memory();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return job;
}

bool job_is_done(Job *job)
{
    return atomic_load(&job->done);
}

void job_finish(Job *job)
{
    if (!job)
        return;
    wakeup_raise(&job->cancel);
    pthread_join(job->thread, NULL);
    wakeup_destroy(&job->cancel);
    free(job);
}
