#include "source/watch/locks.h"

#include <fcntl.h>

/* An ordinary lock would go whenever any part of this process closes the file. */
#if defined F_OFD_SETLK && defined __linux__
#define GET_LOCK F_OFD_GETLK
#define SET_LOCK F_OFD_SETLK
#else
#define GET_LOCK F_GETLK
#define SET_LOCK F_SETLK
#endif

enum {
    PENDING_BYTE = 0x40000000,
    SHM_LOCKS = 120,
    /* Readers take this slot last. */
    LAST_READER = SHM_LOCKS + 7
};

bool lock_is_held(int descriptor, SqliteLock lock)
{
    /* Asking as a reader finds only writers' locks. */
    static const struct flock probes[] = {
        [LOCK_RESERVED_BYTE] = {.l_type = F_RDLCK, .l_start = PENDING_BYTE + 1, .l_len = 1},
        [LOCK_EXCLUSIVE_RANGE] = {.l_type = F_RDLCK, .l_start = PENDING_BYTE + 2, .l_len = 510},
        [LOCK_CHECKPOINT] = {.l_type = F_RDLCK, .l_start = SHM_LOCKS + 1, .l_len = 1},
        [LOCK_CONNECTED] = {.l_type = F_WRLCK, .l_start = SHM_LOCKS + 8, .l_len = 1}};
    struct flock probe = probes[lock];
    return fcntl(descriptor, GET_LOCK, &probe) == 0 && probe.l_type != F_UNLCK;
}

bool lock_pin_wal(int shm, bool is_pinned)
{
    struct flock lock = {
        .l_type = is_pinned ? F_RDLCK : F_UNLCK, .l_start = LAST_READER, .l_len = 1};
    return fcntl(shm, SET_LOCK, &lock) == 0;
}
