#include "base/thread.h"

#include <signal.h>
#include <string.h>

struct Thread {
    pthread_t thread;
    ThreadFunction *function;
    void *argument;
    Wakeup cancel;
    Wakeup *done_wakeup;
    atomic_bool done;
};

pthread_t thread_spawn(void *(*function)(void *), void *argument)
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
    Thread *thread = argument;
    thread->function(thread->argument, &thread->cancel);
    atomic_store(&thread->done, true);
    if (thread->done_wakeup)
        wakeup_raise(thread->done_wakeup);
    return NULL;
}

Thread *thread_start(ThreadFunction *function, void *argument, Wakeup *done)
{
    Thread *thread = xcalloc(1, sizeof *thread);
    thread->function = function;
    thread->argument = argument;
    thread->done_wakeup = done;
    wakeup_init(&thread->cancel);
    thread->thread = thread_spawn(run, thread);
    return thread;
}

bool thread_is_done(Thread *thread)
{
    return atomic_load(&thread->done);
}

void thread_finish(Thread *thread)
{
    if (!thread)
        return;
    wakeup_raise(&thread->cancel);
    pthread_join(thread->thread, NULL);
    wakeup_destroy(&thread->cancel);
    free(thread);
}
