/* Tells in what order a database file was written and its WAL came and went. One thread at a time
 * uses it. */
#ifndef CDCSCOPE_SOURCE_WATCH_NOTIFIER_H
#define CDCSCOPE_SOURCE_WATCH_NOTIFIER_H

#include "base/alloc.h"

typedef struct Notifier Notifier;

typedef enum FileEvent {
    FILE_EVENT_NONE,
    FILE_WRITTEN, /* the database itself */
    FILE_WAL_CREATED,
    FILE_WAL_DELETED,
    FILE_EVENTS_LOST
} FileEvent;

/* `path` is the database's real one. A WAL that is there already is reported as created. */
NEVER_NULL Notifier *notifier_create(const char *path);
/* Accepts NULL. */
void notifier_free(Notifier *notifier);
/* Never waits. */
FileEvent notifier_next(Notifier *notifier);
/* Readable when there may be an event; -1 where one must ask often instead. */
int notifier_descriptor(const Notifier *notifier);

#endif
