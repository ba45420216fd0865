/* A throwaway PostgreSQL from the installed binaries, reached only through a socket in its own
 * directory. */
#ifndef CDCSCOPE_LEARN_SERVER_H
#define CDCSCOPE_LEARN_SERVER_H

#include "base/error.h"

#include <sys/types.h>

#define SERVER_USER "postgres"
#define SERVER_PORT "5432"

typedef enum ServerOutcome {
    SERVER_RUNS,
    SERVER_NOT_INSTALLED,
    SERVER_FAILED
} ServerOutcome;

/* Returns when it accepts connections, with `server` set to its process. Under root, the directory
 * and the server are handed to "nobody". */
ServerOutcome server_start(const char *directory, pid_t *server);
/* Accepts 0. */
void server_stop(pid_t server);
/* Words a failure, from the log in the directory. */
void server_explain(const char *directory, ServerOutcome outcome, Error *error);

#endif
