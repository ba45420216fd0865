#include "base/suspension.h"

#include "base/timestamp.h"

#include <pthread.h>
#include <signal.h>

enum {
    PATIENCE_MS = 3000,
    POLL_MS = 2
};

struct Suspension {
    pthread_mutex_t lock;
    pthread_cond_t continued;
    ARRAY(Wakeup *) holders;
    bool is_stopping;
};

Suspension *suspension_create(void)
{
    Suspension *suspension = xcalloc(1, sizeof *suspension);
    pthread_mutex_init(&suspension->lock, NULL);
    pthread_cond_init(&suspension->continued, NULL);
    return suspension;
}

void suspension_free(Suspension *suspension)
{
    if (!suspension)
        return;
    pthread_mutex_destroy(&suspension->lock);
    pthread_cond_destroy(&suspension->continued);
    free(suspension->holders.items);
    free(suspension);
}

static void remove_holder(Suspension *suspension, const Wakeup *interrupt)
{
    for (size_t i = 0; i < suspension->holders.count; i++)
        if (suspension->holders.items[i] == interrupt) {
            suspension->holders.items[i] = ARRAY_LAST(suspension->holders);
            suspension->holders.count--;
            return;
        }
}

void suspension_hold(Suspension *suspension, Wakeup *interrupt)
{
    if (!suspension)
        return;
    pthread_mutex_lock(&suspension->lock);
    remove_holder(suspension, interrupt);
    ARRAY_PUSH(suspension->holders, interrupt);
    if (suspension->is_stopping)
        wakeup_raise(interrupt);
    pthread_mutex_unlock(&suspension->lock);
}

void suspension_release(Suspension *suspension, Wakeup *interrupt)
{
    if (!suspension)
        return;
    pthread_mutex_lock(&suspension->lock);
    remove_holder(suspension, interrupt);
    pthread_mutex_unlock(&suspension->lock);
}

void suspension_sit_out(Suspension *suspension)
{
    if (!suspension)
        return;
    pthread_mutex_lock(&suspension->lock);
    while (suspension->is_stopping)
        pthread_cond_wait(&suspension->continued, &suspension->lock);
    pthread_mutex_unlock(&suspension->lock);
}

static void interrupt_holders(Suspension *suspension)
{
    pthread_mutex_lock(&suspension->lock);
    suspension->is_stopping = true;
    for (size_t i = 0; i < suspension->holders.count; i++)
        wakeup_raise(suspension->holders.items[i]);
    for (int64_t end = clock_ms() + PATIENCE_MS; suspension->holders.count && clock_ms() < end;) {
        pthread_mutex_unlock(&suspension->lock);
        wakeup_wait(NULL, NULL, POLL_MS);
        pthread_mutex_lock(&suspension->lock);
    }
    pthread_mutex_unlock(&suspension->lock);
}

static void resume_holders(Suspension *suspension)
{
    pthread_mutex_lock(&suspension->lock);
    suspension->is_stopping = false;
    pthread_cond_broadcast(&suspension->continued);
    pthread_mutex_unlock(&suspension->lock);
}

void suspension_stop_process(Suspension *suspension)
{
    if (suspension)
        interrupt_holders(suspension);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    void (*handler)(int) = signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    signal(SIGTSTP, handler);
    if (suspension)
        resume_holders(suspension);
}
