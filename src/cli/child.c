#include "cli/child.h"

#include "base/signals.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#if !HAVE_DECL_ENVIRON
extern char **environ;
#endif

enum {
    NOT_EXECUTABLE = 126,
    NOT_FOUND = 127,
    KILLED = 128
};

static int spawn(char *const *words, pid_t *child)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(child, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* A terminal sends its signals to the command too. The other two are passed on. */
static int wait_for(pid_t child, const int *watched)
{
    Wakeup signalled;
    wakeup_init(&signalled);
    Signals *signals = signals_watch(watched, &signalled);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        wakeup_wait(&signalled, NULL, -1);
        wakeup_lower(&signalled);
        if (signals_take(signals, SIGTERM))
            kill(child, SIGTERM);
        if (signals_take(signals, SIGHUP))
            kill(child, SIGHUP);
    }
    signals_release(signals);
    wakeup_destroy(&signalled);
    return WIFSIGNALED(status) ? KILLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_run(char *const *words, Error *error)
{
    static const int watched[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, 0};
    sigset_t blocked;
    sigset_t previous;
    sigemptyset(&blocked);
    for (const int *number = watched; *number; number++)
        sigaddset(&blocked, *number);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    pid_t child;
    int failure = spawn(words, &child);
    int status = failure == ENOENT ? NOT_FOUND : NOT_EXECUTABLE;
    if (failure)
        error_set(error, ERROR_FAILED, "could not run \"%s\": %s", words[0], strerror(failure));
    else
        status = wait_for(child, watched);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}
