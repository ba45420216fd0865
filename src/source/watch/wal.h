/* One WAL file, from its creation to its deletion, read with no SQLite connection. So the
 * application's last close checkpoints and tidies up as it always does, and we read on in the
 * deleted file. */
#ifndef CDCSCOPE_SOURCE_WATCH_WAL_H
#define CDCSCOPE_SOURCE_WATCH_WAL_H

#include "source/watch/frame_log.h"

/* How far one generation of the WAL has been read. A restart begins the next. */
typedef struct WalPlace {
    uint32_t salts[2]; /* as the bytes lie in the file */
    uint32_t frames;
    uint32_t checksum[2];
    uint32_t page_size;
    bool is_big_endian; /* its checksums */
} WalPlace;

/* It owns its descriptors and its buffer, and borrows its paths. */
typedef struct Wal {
    const char *path;
    const char *shm_path;
    int file;
    int shm; /* -1 until there is one */
    WalPlace place;
    uint32_t commits; /* as the index counts them */
    bool knows_commits;
    bool is_rewound; /* so whatever generation is found is the right one */
    bool is_proven;  /* the index has confirmed that all was read */
    bool is_pinned;
    bool may_not_pin;
    bool is_in_use;        /* by some connection */
    bool is_checkpointing; /* perhaps waiting for us */
    Buffer frames;
} Wal;

typedef enum WalResult {
    WAL_READ,
    WAL_LOST_COMMITS,
    WAL_FAILED
} WalResult;

bool wal_open(Wal *wal, const char *path, const char *shm_path);
void wal_close(Wal *wal);
bool wal_is_deleted(const Wal *wal);
/* Whether a few more commits could overwrite one that has not been read. */
bool wal_is_exposed(const Wal *wal);
/* Adds and publishes the new commits, and then holds or lets go of the WAL as befits its size. */
WalResult wal_read(Wal *wal, FrameLog *log, Error *error);
/* Makes the next read start at the beginning of the current generation. */
void wal_rewind(Wal *wal);
void wal_unpin(Wal *wal);

#endif
