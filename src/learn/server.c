#include "learn/server.h"

#include "base/buffer.h"
#include "base/wakeup.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_FOUND = 127,
    PING_INTERVAL_MS = 20
};

/* Debian and Red Hat keep the server off PATH. The result ends in a slash, or is empty. */
static char *find_binaries(void)
{
    const char *chosen = getenv("PG_BINDIR");
    if (chosen && *chosen) {
        char *absolute = realpath(chosen, NULL);
        char *prefix = xformat("%s/", absolute ? absolute : chosen);
        free(absolute);
        return prefix;
    }
    glob_t found = {0};
    glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb", 0, NULL, &found);
    glob("/usr/pgsql-[1-9][0-9]/bin/initdb", GLOB_APPEND, NULL, &found);
    char *prefix = xstrdup(found.gl_pathc ? found.gl_pathv[found.gl_pathc - 1] : "initdb");
    prefix[strlen(prefix) - strlen("initdb")] = '\0';
    globfree(&found);
    return prefix;
}

static bool give_up_root(const char *directory)
{
    const struct passwd *owner = getpwnam("nobody");
    return owner && chown(directory, owner->pw_uid, owner->pw_gid) == 0 &&
           setgroups(0, NULL) == 0 && setgid(owner->pw_gid) == 0 && setuid(owner->pw_uid) == 0;
}

static pid_t spawn(const char *directory, const char *const *arguments)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    char *program = xformat("%s%s", find_binaries(), arguments[0]);
    int log = chdir(directory) == 0
                  ? open("log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW, 0644)
                  : -1;
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    if (log < 0 || (geteuid() == 0 && !give_up_root(directory))) {
        perror("could not become user \"nobody\"");
        _exit(1);
    }
    /* A subscription in a lesson then needs no more than a database's name. */
    setenv("PGHOST", directory, true);
    setenv("PGUSER", SERVER_USER, true);
    /* PostgreSQL finds its other files from argv[0]. */
    ARRAY(const char *) argv = {0};
    ARRAY_PUSH(argv, program);
    do
        ARRAY_PUSH(argv, *++arguments);
    while (*arguments);
    execvp(program, (char *const *)argv.items);
    int cause = errno;
    perror(program);
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : 1);
}

static bool answers(const char *directory)
{
    const char *const keywords[] = {"host", "port", "user", "dbname", NULL};
    const char *const values[] = {directory, SERVER_PORT, SERVER_USER, "postgres", NULL};
    return PQpingParams(keywords, values, false) == PQPING_OK;
}

ServerOutcome server_start(const char *directory, pid_t *server)
{
    /* Small WAL files let a lesson fill and free them in a moment. */
    const char *const initdb[] = {
        "initdb",    "--pgdata=data",   "--no-sync",  "--auth=trust",    "--username",
        SERVER_USER, "--encoding=UTF8", "--locale=C", "--wal-segsize=1", NULL};
    const char *const postgres[] = {"postgres",
                                    "-D",
                                    "data",
                                    "-k",
                                    directory,
                                    "-p",
                                    SERVER_PORT,
                                    "--listen_addresses=",
                                    "--wal_level=logical",
                                    "--fsync=off",
                                    "--shared_buffers=16MB",
                                    "--autovacuum=off",
                                    "--min_wal_size=2MB",
                                    "--max_wal_size=4MB",
                                    "--checkpoint_warning=0",
                                    "--wal_retrieve_retry_interval=500",
                                    NULL};
    int status = 0;
    pid_t child = spawn(directory, initdb);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND ? SERVER_NOT_INSTALLED
                                                                            : SERVER_FAILED;
    child = spawn(directory, postgres);
    for (; child > 0 && waitpid(child, NULL, WNOHANG) == 0;
         wakeup_wait(NULL, NULL, PING_INTERVAL_MS))
        if (answers(directory)) {
            *server = child;
            return SERVER_RUNS;
        }
    return SERVER_FAILED;
}

void server_stop(pid_t server)
{
    if (server > 0 && kill(server, SIGQUIT) == 0)
        waitpid(server, NULL, 0);
}

void server_explain(const char *directory, ServerOutcome outcome, Error *error)
{
    enum {
        LOG_SHOWN = 2000
    };
    if (outcome == SERVER_NOT_INSTALLED) {
        error_set(error, ERROR_FAILED,
                  "this needs PostgreSQL's server programs, and initdb was not found");
        error_hint(error, "Install the package postgresql (\"./bootstrap demo --postgres\" does), "
                          "or set PG_BINDIR to the directory that holds initdb.");
        return;
    }
    error_set(error, ERROR_FAILED, "could not start a throwaway PostgreSQL server");
    error_hint(error, "TMPDIR must be a short path. Under root, user \"nobody\" must be able to "
                      "reach it and the server's programs.");
    char *path = xformat("%s/log", directory);
    FILE *file = fopen(path, "r");
    free(path);
    if (!file)
        return;
    Buffer log = {0};
    char *room = buffer_reserve(&log, LOG_SHOWN);
    log.length = fread(room, 1, LOG_SHOWN, file);
    error_detail(error, "%.*s", SLICE_ARGS(slice_trim(buffer_slice(&log))));
    buffer_free(&log);
    fclose(file);
}
