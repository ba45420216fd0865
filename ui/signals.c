#include "ui/signals.h"

#include "base/alloc.h"

#include <pthread.h>
#include <signal.h>

static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH};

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

/* It never runs. Curses takes over any signal that has no handler, and then discards a pending
 * SIGTSTP at each refresh. */
static void keep_from_curses(int number)
{
}

static void handle_all(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        signal(numbers[i], handler);
}

Signals *signals_watch(Wakeup *wakeup)
{
    Signals *signals = xcalloc(1, sizeof *signals);
    signals->wakeup = wakeup;
    sigemptyset(&signals->watched);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals->watched, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &signals->watched, &signals->previous_mask);
    handle_all(keep_from_curses);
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
    signal(SIGTSTP, keep_from_curses);
}

void signals_release(Signals *signals)
{
    signals->is_released = true;
    pthread_kill(signals->thread, SIGWINCH);
    pthread_join(signals->thread, NULL);
    handle_all(SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &signals->previous_mask, NULL);
    free(signals);
}
