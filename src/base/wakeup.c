#include "base/wakeup.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

void wakeup_init(Wakeup *wakeup)
{
    if (pipe(wakeup->pipe) != 0)
        die("could not create a pipe", strerror(errno));
    for (int i = 0; i < 2; i++) {
        fcntl(wakeup->pipe[i], F_SETFL, O_NONBLOCK);
        fcntl(wakeup->pipe[i], F_SETFD, FD_CLOEXEC);
    }
    atomic_init(&wakeup->raised, false);
}

void wakeup_raise(Wakeup *wakeup)
{
    if (!atomic_exchange(&wakeup->raised, true) && write(wakeup->pipe[1], "", 1) != 1)
        atomic_store(&wakeup->raised, false);
}

void wakeup_lower(Wakeup *wakeup)
{
    /* One byte stands for one raising. If it is still on its way, the flag stays up for it. */
    char byte;
    if (atomic_load(&wakeup->raised) && read(wakeup->pipe[0], &byte, 1) == 1)
        atomic_store(&wakeup->raised, false);
}

bool wakeup_is_raised(Wakeup *wakeup)
{
    return wakeup && atomic_load(&wakeup->raised);
}

int wakeup_descriptor(const Wakeup *wakeup)
{
    return wakeup ? wakeup->pipe[0] : -1;
}

void wakeup_wait(Wakeup *first, Wakeup *second, int timeout_ms)
{
    struct pollfd waits[] = {{.fd = wakeup_descriptor(first), .events = POLLIN},
                             {.fd = wakeup_descriptor(second), .events = POLLIN}};
    poll(waits, 2, timeout_ms);
}

void wakeup_destroy(Wakeup *wakeup)
{
    close(wakeup->pipe[0]);
    close(wakeup->pipe[1]);
}
