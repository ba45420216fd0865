#include "ui/signals.h"

#include "base/alloc.h"

#include <pthread.h>
#include <signal.h>

struct Signals {
    pthread_t thread;
    sigset_t watched;
    sigset_t previous_mask;
    Wakeup *wakeup;
    _Atomic uint64_t pending;
    atomic_bool is_released;
};

static void *watch(void *argument)
{
    Signals *signals = argument;
    for (int number; sigwait(&signals->watched, &number) == 0 && !signals->is_released;) {
        signals->pending |= UINT64_C(1) << number;
        wakeup_raise(signals->wakeup);
    }
    return NULL;
}

Signals *signals_watch(Wakeup *wakeup)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH};
    Signals *signals = xcalloc(1, sizeof *signals);
    signals->wakeup = wakeup;
    sigemptyset(&signals->watched);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals->watched, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &signals->watched, &signals->previous_mask);
    if (pthread_create(&signals->thread, NULL, watch, signals) != 0)
        out_of_memory();
    return signals;
}

bool signals_take(Signals *signals, int number)
{
    uint64_t bit = UINT64_C(1) << number;
    return atomic_fetch_and(&signals->pending, ~bit) & bit;
}

void signals_suspend_process(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

void signals_release(Signals *signals)
{
    signals->is_released = true;
    pthread_kill(signals->thread, SIGWINCH);
    pthread_join(signals->thread, NULL);
    /* Curses leaves its handlers behind. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGTSTP, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &signals->previous_mask, NULL);
    free(signals);
}
