/* How the user named a server. The options borrow their strings, each of which may be NULL. */
#ifndef CDCSCOPE_PG_OPTIONS_H
#define CDCSCOPE_PG_OPTIONS_H

typedef struct ConnectionOptions {
    const char *database; /* a name, a conninfo string or a URI */
    const char *host;
    const char *port;
    const char *user;
    const char *password;
} ConnectionOptions;

#endif
