/* The byte locks by which SQLite's processes take turns. We only ever ask about them, but for one
 * that no writer needs. */
#ifndef CDCSCOPE_SOURCE_WATCH_LOCKS_H
#define CDCSCOPE_SOURCE_WATCH_LOCKS_H

#include <stdbool.h>

typedef enum SqliteLock {
    LOCK_RESERVED_BYTE, /* these two are on the database */
    LOCK_EXCLUSIVE_RANGE,
    LOCK_CHECKPOINT, /* and these on its -shm file */
    LOCK_CONNECTED
} SqliteLock;

bool lock_is_held(int descriptor, SqliteLock lock);
/* Keeps the WAL from being started anew, or lets it. Checkpoints and writes go on. */
bool lock_pin_wal(int shm, bool is_pinned);

#endif
