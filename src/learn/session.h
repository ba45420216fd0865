/* A connection that runs a learner's or a lesson's SQL in the sandbox, as typed. */
#ifndef CDCSCOPE_LEARN_SESSION_H
#define CDCSCOPE_LEARN_SESSION_H

#include "base/wakeup.h"
#include "learn/rows.h"
#include "source/options.h"

enum {
    SESSION_TIME_LIMIT_MS = 10000
};

typedef struct Session Session;

struct Session {
    /* Runs one or more statements. `rows` takes the answer of the last. */
    bool (*run)(Session *session, const char *sql, Rows *rows, Error *error);
    bool (*in_transaction)(const Session *session);
    void (*close)(Session *session);
    Wakeup *cancel; /* may be NULL */
    /* For SQLite: mark each transaction in the changelog, and renew the triggers after DDL. */
    bool is_tracked;
};

Session *session_open_sqlite(const char *path, Error *error);
Session *session_open_postgres(const ConnectionOptions *options, Error *error);

#endif
