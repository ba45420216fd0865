#include "base/thread.h"

#include <signal.h>
#include <string.h>

struct Job {
    pthread_t thread;
    JobFunction *function;
    void *argument;
    Wakeup cancel;
    Wakeup *done_wakeup;
    atomic_bool done;
};

pthread_t thread_start(void *(*function)(void *), void *argument)
{
    /* Signals are the main thread's business; the new thread inherits this mask. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, function, argument);
    if (failure)
        die("could not start a thread", strerror(failure));
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return thread;
}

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
    job->thread = thread_start(run, job);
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
