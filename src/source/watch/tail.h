/* Keeps up with a database's files on a thread of its own, and takes no lock that a writer needs.
 * It logs the WAL's commits, and marks a break wherever the file has changed in some other way. */
#ifndef CDCSCOPE_SOURCE_WATCH_TAIL_H
#define CDCSCOPE_SOURCE_WATCH_TAIL_H

#include "base/suspension.h"
#include "source/watch/frame_log.h"

typedef struct Tail Tail;

typedef struct TailState {
    uint64_t published;   /* the end of the log */
    uint64_t breaks;      /* so far; there is one at the start */
    uint64_t first_break; /* where the log stood at the first that has not been mended */
    uint64_t last_break;  /* from here on, the log has all that the file itself lacks */
    bool is_broken;
    bool has_wal;
    uint64_t replacements; /* of the file by another, or by none */
    int file;              /* -1 while it is missing; valid until the next call */
} TailState;

/* `news` is raised when there are commits or a break. The arguments must outlive the tail. */
Tail *tail_start(const char *path, Suspension *suspension, Wakeup *news);
/* Accepts NULL. */
void tail_stop(Tail *tail);

/* With `looks`, it first takes in all that has happened by now. */
bool tail_state(Tail *tail, bool looks, TailState *state, Error *error);
/* Says that the file has been read as of that state. False if there has been a break since. */
bool tail_mend(Tail *tail, const TailState *state);
const FrameLog *tail_log(const Tail *tail);
/* Frees the log before that offset. */
void tail_release(Tail *tail, uint64_t offset);

#endif
