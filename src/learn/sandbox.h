/* A private directory, and on request a PostgreSQL server in it. A watchdog process removes both
 * when this one ends, however it ends. */
#ifndef CDCSCOPE_LEARN_SANDBOX_H
#define CDCSCOPE_LEARN_SANDBOX_H

#include "base/error.h"

#include <sys/types.h>

typedef struct Sandbox {
    char *directory;
    char *socket_directory; /* NULL without a server */
    pid_t watchdog;
    int lifeline; /* the watchdog acts when this closes */
} Sandbox;

/* Forks and clears the PG* variables, so no other thread may be running. */
Sandbox *sandbox_open(bool with_server, Error *error);
/* Returns when everything is gone. Accepts NULL. */
void sandbox_close(Sandbox *sandbox);

#endif
