#include "learn/sandbox.h"

#include "learn/server.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#if !HAVE_DECL_ENVIRON
extern char **environ;
#endif

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *where)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *directory)
{
    enum {
        OPEN_DIRECTORIES = 8
    };
    nftw(directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

/* It leaves the terminal and our output, so that neither a Ctrl-C nor a pipe's reader meets it. */
static _Noreturn void keep_watch(const Sandbox *sandbox, int lifeline)
{
    static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    setsid();
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    int nothing = open("/dev/null", O_RDWR);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        dup2(nothing, descriptor);
    pid_t server = 0;
    char outcome =
        (char)(sandbox->socket_directory ? server_start(sandbox->socket_directory, &server)
                                         : SERVER_RUNS);
    if (write(lifeline, &outcome, 1) == 1)
        while (read(lifeline, &outcome, 1) < 0 && errno == EINTR)
            continue;
    server_stop(server);
    remove_tree(sandbox->directory);
    _exit(0);
}

static bool start_watchdog(Sandbox *sandbox, Error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return FAIL(error, "could not create a socket: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    sandbox->lifeline = ends[0];
    sandbox->watchdog = fork();
    if (sandbox->watchdog == 0) {
        close(ends[0]);
        keep_watch(sandbox, ends[1]);
    }
    if (sandbox->watchdog < 0)
        error_set(error, ERROR_FAILED, "could not start a process: %s", strerror(errno));
    close(ends[1]);
    char outcome = SERVER_FAILED;
    while (read(sandbox->lifeline, &outcome, 1) < 0 && errno == EINTR)
        continue;
    if (outcome != SERVER_RUNS && !error->message)
        server_explain(sandbox->socket_directory, (ServerOutcome)outcome, error);
    return outcome == SERVER_RUNS;
}

/* PGHOSTADDR or PGSERVICE would send the sandbox's SQL to somebody's real server. */
static void forget_postgres_variables(void)
{
    StringList names = {0};
    for (char **entry = environ; *entry; entry++) {
        Slice rest = slice_of(*entry);
        if (slice_starts(rest, "PG") && !slice_starts(rest, "PG_"))
            string_list_add(&names, slice_dup(slice_split(&rest, '=')));
    }
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.items[i]);
    string_list_free(&names);
}

static char *make_directory(Error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *pattern = xformat("%s/cdcscope-demo-XXXXXX", parent);
    char *directory = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!directory) {
        error_set(error, ERROR_FAILED, "could not create a directory in \"%s\": %s", parent,
                  strerror(errno));
        error_hint(error, "Set TMPDIR to a directory that you can write to.");
    }
    free(pattern);
    return directory;
}

Sandbox *sandbox_open(bool with_server, Error *error)
{
    char *directory = make_directory(error);
    if (!directory)
        return NULL;
    forget_postgres_variables();
    Sandbox *sandbox = xcalloc(1, sizeof *sandbox);
    *sandbox = (Sandbox){directory, with_server ? directory : NULL, .lifeline = -1};
    if (start_watchdog(sandbox, error))
        return sandbox;
    sandbox_close(sandbox);
    return NULL;
}

void sandbox_close(Sandbox *sandbox)
{
    if (!sandbox)
        return;
    close(sandbox->lifeline);
    if (sandbox->watchdog <= 0)
        remove_tree(sandbox->directory);
    while (sandbox->watchdog > 0 && waitpid(sandbox->watchdog, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(sandbox->directory);
    free(sandbox);
}
