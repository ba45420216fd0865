#include "source/watch/wal.h"

#include "base/file_status.h"
#include "base/wire.h"
#include "source/watch/locks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WAL_HEADER_BYTES = 32,
    FRAME_HEADER_BYTES = 24,
    WAL_MAGIC = 0x377f0682,
    READ_BYTES = 256 << 10,
    /* SQLite checkpoints at 1,000, and starts the WAL anew if nobody holds it. What we have not
     * read by then survives until the new one is as long. */
    UNPINNED_FROM_FRAMES = 700,
    LONG_READ_FRAMES = 200,
    ATTEMPTS = 20
};

/* The header of the -shm file, in this machine's byte order. */
typedef struct IndexHeader {
    uint32_t version;
    uint32_t unused;
    uint32_t commits;
    uint8_t is_initialised;
    uint8_t is_big_endian;
    uint16_t page_size;
    uint32_t frames;
    uint32_t page_count;
    uint32_t frame_checksum[2];
    uint32_t salts[2];
    uint32_t checksum[2];
} IndexHeader;

typedef struct WalIndex {
    IndexHeader copies[2];
    uint32_t checkpointed; /* frames */
} WalIndex;

bool wal_open(Wal *wal, const char *path, const char *shm_path)
{
    *wal = (Wal){path, shm_path, open(path, O_RDONLY | O_CLOEXEC), -1, .knows_commits = true};
    return wal->file >= 0;
}

void wal_close(Wal *wal)
{
    if (wal->file >= 0)
        close(wal->file);
    if (wal->shm >= 0)
        close(wal->shm);
    buffer_free(&wal->frames);
    *wal = (Wal){.file = -1, .shm = -1};
}

bool wal_is_deleted(const Wal *wal)
{
    return !file_is_at(wal->file, wal->path);
}

bool wal_is_exposed(const Wal *wal)
{
    return !wal->is_pinned && wal->place.frames < UNPINNED_FROM_FRAMES;
}

void wal_rewind(Wal *wal)
{
    wal->place = (WalPlace){0};
    wal->knows_commits = false;
    wal->is_rewound = true;
}

static void set_pin(Wal *wal, bool is_pinned)
{
    is_pinned &= !wal->may_not_pin;
    if (wal->shm >= 0 && wal->is_pinned != is_pinned && lock_pin_wal(wal->shm, is_pinned))
        wal->is_pinned = is_pinned;
}

void wal_unpin(Wal *wal)
{
    set_pin(wal, false);
}

/* The -shm file is made after the WAL and deleted before it, so one that is opened while our WAL is
 * there is ours. */
static void open_index(Wal *wal)
{
    if (wal->shm >= 0 && file_is_at(wal->shm, wal->shm_path))
        return;
    int shm = open(wal->shm_path, O_RDONLY | O_CLOEXEC);
    if (shm < 0)
        return;
    bool is_ours = !wal_is_deleted(wal);
    int unwanted = is_ours ? wal->shm : shm;
    if (is_ours) {
        wal->knows_commits &= wal->shm < 0;
        wal->shm = shm;
        wal->is_pinned = false;
    }
    if (unwanted >= 0)
        close(unwanted);
}

/* A writer changes one copy and then the other. */
static bool read_index(const Wal *wal, WalIndex *index)
{
    for (int attempt = 0; wal->shm >= 0 && attempt < ATTEMPTS; attempt++) {
        if (pread(wal->shm, index, sizeof *index, 0) != sizeof *index)
            return false;
        if (memcmp(&index->copies[0], &index->copies[1], sizeof(IndexHeader)) == 0)
            return index->copies[0].is_initialised;
    }
    return false;
}

static uint32_t big_endian_at(const char *bytes)
{
    return (uint32_t)wire_number(&(Wire){.rest = {bytes, 4}}, 4);
}

static uint32_t word_at(const char *bytes, bool is_big_endian)
{
    uint32_t word = big_endian_at(bytes);
    return is_big_endian ? word : __builtin_bswap32(word);
}

static void add_to_checksum(WalPlace *place, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i += 8) {
        place->checksum[0] += word_at(bytes + i, place->is_big_endian) + place->checksum[1];
        place->checksum[1] += word_at(bytes + i + 4, place->is_big_endian) + place->checksum[0];
    }
}

static bool checksum_is(const WalPlace *place, const char *bytes)
{
    return place->checksum[0] == big_endian_at(bytes) &&
           place->checksum[1] == big_endian_at(bytes + 4);
}

static bool is_page_size(uint32_t size)
{
    return size >= 512 && size <= 65536 && !(size & (size - 1));
}

/* The start of the generation that the file's own header names. */
static bool read_header(const Wal *wal, WalPlace *start)
{
    char header[WAL_HEADER_BYTES];
    if (pread(wal->file, header, sizeof header, 0) != sizeof header ||
        (big_endian_at(header) & ~1U) != WAL_MAGIC)
        return false;
    *start = (WalPlace){.page_size = big_endian_at(header + 8),
                        .is_big_endian = big_endian_at(header) & 1};
    memcpy(start->salts, header + 16, sizeof start->salts);
    add_to_checksum(start, header, WAL_HEADER_BYTES - 8);
    return is_page_size(start->page_size) && checksum_is(start, header + WAL_HEADER_BYTES - 8);
}

static bool same_salts(const uint32_t a[2], const uint32_t b[2])
{
    return a[0] == b[0] && a[1] == b[1];
}

static bool passes_checks(WalPlace *place, const char *frame)
{
    if (memcmp(frame + 8, place->salts, sizeof place->salts) != 0)
        return false;
    add_to_checksum(place, frame, 8);
    add_to_checksum(place, frame + FRAME_HEADER_BYTES, place->page_size);
    return checksum_is(place, frame + 16);
}

/* Copies whole commits from `place` on, and moves it past them. Up to `last` they are taken on the
 * index's word, since some versions of SQLite leave committed frames without checksums. With 0,
 * they are taken while the checksums hold. */
static bool copy_commits(Wal *wal, WalPlace *place, uint32_t last, FrameLog *log, uint32_t *commits,
                         Error *error)
{
    size_t frame_bytes = FRAME_HEADER_BYTES + (size_t)place->page_size;
    WalPlace ahead = *place;
    uint64_t whole_end = log->end;
    Timestamp now = timestamp_now();
    bool sound = true;
    for (bool has_more = is_page_size(place->page_size);
         has_more && sound && (!last || ahead.frames < last);) {
        size_t wanted = last ? MIN(last - ahead.frames, READ_BYTES / frame_bytes) : 1;
        char *frames = buffer_reserve(&wal->frames, wanted * frame_bytes);
        ssize_t got = pread(wal->file, frames, wanted * frame_bytes,
                            WAL_HEADER_BYTES + (off_t)ahead.frames * (off_t)frame_bytes);
        has_more =
            got == (ssize_t)(wanted * frame_bytes) && (last || passes_checks(&ahead, frames));
        for (size_t i = 0; has_more && sound && i < wanted; i++) {
            const char *frame = frames + i * frame_bytes;
            LoggedFrame logged = {big_endian_at(frame), place->page_size, big_endian_at(frame + 4),
                                  now};
            sound = frame_log_add(log, &logged, frame + FRAME_HEADER_BYTES, error);
            ahead.frames++;
            if (!logged.page_count)
                continue;
            *place = ahead;
            whole_end = log->end;
            (*commits)++;
        }
    }
    frame_log_take_back(log, whole_end);
    return sound;
}

static WalPlace start_of(const IndexHeader *header)
{
    return (WalPlace){{header->salts[0], header->salts[1]},
                      .page_size = header->page_size == 1 ? 65536 : header->page_size,
                      .is_big_endian = header->is_big_endian};
}

/* `is_stable` is cleared if the WAL was started anew meanwhile, and then nothing counts. */
static WalResult follow_index(Wal *wal, const IndexHeader *header, FrameLog *log, bool *is_stable,
                              Error *error)
{
    WalPlace place = wal->place;
    uint32_t commits = 0;
    bool goes_on = same_salts(place.salts, header->salts);
    if (goes_on && header->frames < place.frames)
        return wal->is_in_use ? WAL_LOST_COMMITS : WAL_READ;
    if (!goes_on && place.frames && !copy_commits(wal, &place, 0, log, &commits, error))
        return WAL_FAILED;
    if (!goes_on || !place.frames)
        place = start_of(header);
    if (header->frames > place.frames &&
        !copy_commits(wal, &place, header->frames, log, &commits, error))
        return WAL_FAILED;
    WalIndex after;
    *is_stable = read_index(wal, &after) && same_salts(after.copies[0].salts, header->salts);
    if (!*is_stable)
        return WAL_READ;
    bool has_all = goes_on || wal->is_rewound ||
                   (wal->knows_commits && wal->commits + commits == header->commits);
    if (!has_all || place.frames != header->frames)
        return WAL_LOST_COMMITS;
    memcpy(place.checksum, header->frame_checksum, sizeof place.checksum);
    wal->place = place;
    wal->commits = header->commits;
    wal->knows_commits = wal->is_proven = true;
    wal->is_rewound = false;
    log->published = log->end;
    return WAL_READ;
}

/* For a writer in exclusive locking mode, which keeps no index, and for a WAL that a crash left. */
static WalResult follow_checksums(Wal *wal, FrameLog *log, Error *error)
{
    WalPlace start;
    if (!read_header(wal, &start))
        return WAL_READ;
    bool goes_on = same_salts(start.salts, wal->place.salts);
    if (!goes_on && wal->place.frames)
        return WAL_LOST_COMMITS;
    if (!goes_on || !wal->place.frames)
        wal->place = start;
    uint32_t commits = 0;
    if (!copy_commits(wal, &wal->place, 0, log, &commits, error))
        return WAL_FAILED;
    wal->commits += commits;
    wal->is_proven &= !commits;
    wal->is_rewound &= !commits;
    log->published = log->end;
    return WAL_READ;
}

/* An index that nobody has open may be older than the WAL. */
static bool is_current(const Wal *wal, const IndexHeader *header, bool is_deleted)
{
    WalPlace start;
    return wal->is_in_use || is_deleted ||
           (read_header(wal, &start) && same_salts(start.salts, header->salts));
}

static void adjust_pin(Wal *wal, const WalIndex *index)
{
    wal->is_checkpointing = lock_is_held(wal->shm, LOCK_CHECKPOINT);
    bool wants_restart = wal->is_checkpointing || index->checkpointed ||
                         index->copies[0].frames >= UNPINNED_FROM_FRAMES;
    set_pin(wal, !wants_restart);
}

WalResult wal_read(Wal *wal, FrameLog *log, Error *error)
{
    bool is_deleted = wal_is_deleted(wal);
    open_index(wal);
    wal->is_in_use = wal->shm >= 0 && lock_is_held(wal->shm, LOCK_CONNECTED);
    wal->is_checkpointing = false;
    WalResult result = WAL_READ;
    WalIndex index;
    bool has_index = false;
    bool is_stable = false;
    for (int attempt = 0; result == WAL_READ && !is_stable && attempt < ATTEMPTS; attempt++) {
        has_index = read_index(wal, &index) && is_current(wal, &index.copies[0], is_deleted);
        if (!has_index)
            break;
        const IndexHeader *header = &index.copies[0];
        bool has_restarted = !same_salts(header->salts, wal->place.salts);
        if (wal->is_in_use &&
            (has_restarted || header->frames > wal->place.frames + LONG_READ_FRAMES))
            set_pin(wal, true);
        result = follow_index(wal, header, log, &is_stable, error);
        frame_log_take_back(log, log->published);
    }
    wal->is_proven &= is_stable;
    if (result == WAL_READ && !wal->is_in_use && !(is_deleted && has_index))
        result = follow_checksums(wal, log, error);
    if (has_index && wal->is_in_use && result != WAL_FAILED)
        adjust_pin(wal, &index);
    else
        wal_unpin(wal);
    return result;
}
