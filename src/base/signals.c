#include "base/signals.h"

#include "base/thread.h"

#include <pthread.h>
#include <signal.h>

struct Signals {
    pthread_t thread;
    const int *numbers;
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

static void handle_all(const Signals *signals, void (*handler)(int))
{
    for (const int *number = signals->numbers; *number; number++)
        signal(*number, handler);
}

Signals *signals_watch(const int *numbers, Wakeup *wakeup)
{
    Signals *signals = xcalloc(1, sizeof *signals);
    signals->numbers = numbers;
    signals->wakeup = wakeup;
    sigemptyset(&signals->watched);
    for (const int *number = numbers; *number; number++)
        sigaddset(&signals->watched, *number);
    pthread_sigmask(SIG_BLOCK, &signals->watched, &signals->previous_mask);
    handle_all(signals, keep_from_curses);
    signals->thread = thread_spawn(watch, signals);
    return signals;
}

bool signals_take(Signals *signals, int number)
{
    uint64_t bit = UINT64_C(1) << number;
    return atomic_fetch_and(&signals->pending, ~bit) & bit;
}

void signals_release(Signals *signals)
{
    signals->is_released = true;
    pthread_kill(signals->thread, signals->numbers[0]);
    pthread_join(signals->thread, NULL);
    handle_all(signals, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &signals->previous_mask, NULL);
    free(signals);
}
