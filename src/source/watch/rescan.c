#include "source/watch/rescan.h"

#include "base/wire.h"
#include "source/watch/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEADER_BYTES = 100,
    CHUNK_BYTES = 256 << 10,
    CHUNKS_BETWEEN_LOOKS = 16
};

typedef enum Journal {
    JOURNAL_ABSENT,
    JOURNAL_COLD,
    JOURNAL_HOT
} Journal;

/* SQLite writes the file only while its journal starts with a header. */
static Journal journal_of(const char *path)
{
    char *journal_path = xformat("%s-journal", path);
    int journal = open(journal_path, O_RDONLY | O_CLOEXEC);
    free(journal_path);
    if (journal < 0)
        return JOURNAL_ABSENT;
    char first = 0;
    bool is_hot = pread(journal, &first, 1, 0) == 1 && first;
    close(journal);
    return is_hot ? JOURNAL_HOT : JOURNAL_COLD;
}

/* What keeps the file from being whole just now, or NULL. */
static const char *find_obstacle(Rescan *rescan)
{
    int file = rescan->state.file;
    if (file < 0)
        return "the file is missing";
    bool was_exclusive = lock_is_held(file, LOCK_EXCLUSIVE_RANGE);
    Journal journal = journal_of(rescan->path);
    bool is_reserved = lock_is_held(file, LOCK_RESERVED_BYTE);
    bool is_exclusive = was_exclusive || lock_is_held(file, LOCK_EXCLUSIVE_RANGE);
    /* A writer that keeps its lock counts only its first commit. */
    rescan->counts_commits &= !is_exclusive;
    if (journal == JOURNAL_HOT && !is_reserved && !is_exclusive)
        return "a writer left a transaction unfinished, which the next one rolls back";
    if (is_exclusive &&
        (journal == JOURNAL_HOT || (journal == JOURNAL_ABSENT && !rescan->state.has_wal)))
        return "a writer is in the middle of a commit";
    return NULL;
}

static uint32_t field_at(const char *header, size_t offset, size_t size)
{
    return (uint32_t)wire_number(&(Wire){.rest = {header + offset, size}}, size);
}

static RescanResult disturbed(Rescan *rescan, const char *obstacle)
{
    rescan->obstacle = obstacle;
    return RESCAN_DISTURBED;
}

static RescanResult check_undisturbed(Rescan *rescan, Error *error)
{
    uint64_t breaks = rescan->state.breaks;
    const char *obstacle = find_obstacle(rescan);
    if (!tail_state(rescan->tail, true, &rescan->state, error))
        return RESCAN_FAILED;
    if (rescan->state.breaks != breaks)
        return disturbed(rescan, "it is written more often than it can be read whole");
    return obstacle ? disturbed(rescan, obstacle) : RESCAN_DONE;
}

/* `size` is 0 if the header is none of SQLite's. */
static void read_header(Rescan *rescan, const char *header, uint32_t *size, uint32_t *count)
{
    static const char magic[] = "SQLite format 3";
    uint32_t stated = field_at(header, 16, 2) == 1 ? 65536 : field_at(header, 16, 2);
    bool is_valid =
        memcmp(header, magic, sizeof magic) == 0 && stated >= 512 && !(stated & (stated - 1));
    *size = is_valid ? stated : 0;
    rescan->is_wal = header[18] == 2;
    rescan->counter = field_at(header, 24, 4);
    rescan->counts_commits &= !rescan->is_wal;
    *count = field_at(header, 92, 4) == rescan->counter ? field_at(header, 28, 4) : 0;
}

static RescanResult stage_pages(Rescan *rescan, uint32_t page_size, uint32_t *count, Error *error)
{
    uint32_t pages_at_once = CHUNK_BYTES / page_size;
    uint64_t breaks = rescan->state.breaks;
    char *chunk = xrealloc(NULL, CHUNK_BYTES);
    bool sound = image_set_page_size(rescan->image, page_size, error);
    uint32_t done = 0;
    for (uint32_t chunks = 1, got = pages_at_once;
         sound && got == pages_at_once && rescan->state.breaks == breaks; chunks++) {
        ssize_t length = pread(rescan->state.file, chunk, CHUNK_BYTES, (off_t)done * page_size);
        if (length < 0)
            sound = FAIL(error, "could not read file \"%s\": %s", rescan->path, strerror(errno));
        got = (uint32_t)MAX(length, 0) / page_size;
        sound = sound && image_stage_changed(rescan->image, done + 1,
                                             (Slice){chunk, (size_t)got * page_size}, error);
        done += got;
        if (sound && chunks % CHUNKS_BETWEEN_LOOKS == 0)
            sound = (rescan->pace(rescan, (double)done / MAX(*count, done)) ||
                     error_cancelled(error)) &&
                    tail_state(rescan->tail, false, &rescan->state, error);
    }
    free(chunk);
    *count = done;
    if (sound && rescan->state.breaks != breaks)
        return disturbed(rescan, "it is written more often than it can be read whole");
    return sound ? RESCAN_DONE : RESCAN_FAILED;
}

bool rescan_refuse_file(const char *path, Error *error)
{
    return FAIL(error, "file \"%s\" is not a SQLite database, or is encrypted", path);
}

RescanResult rescan_run(Rescan *rescan, Error *error)
{
    rescan->counts_commits = true;
    rescan->is_empty = false;
    if (!tail_state(rescan->tail, true, &rescan->state, error))
        return RESCAN_FAILED;
    const char *obstacle = find_obstacle(rescan);
    if (obstacle)
        return disturbed(rescan, obstacle);
    char header[HEADER_BYTES] = {0};
    ssize_t length = pread(rescan->state.file, header, sizeof header, 0);
    uint32_t page_size;
    uint32_t stated_count;
    read_header(rescan, header, &page_size, &stated_count);
    uint32_t count = page_size ? stated_count : 0;
    RescanResult result = page_size ? stage_pages(rescan, page_size, &count, error) : RESCAN_DONE;
    if (result == RESCAN_DONE)
        result = check_undisturbed(rescan, error);
    if (result != RESCAN_DONE)
        return result;
    rescan->is_empty = length == 0;
    if (length && !page_size) {
        rescan_refuse_file(rescan->path, error);
        return RESCAN_FAILED;
    }
    /* A checkpoint writes the header before the pages that it counts, and the log has those. */
    if (count < stated_count && page_size && rescan->state.published == rescan->state.last_break)
        return disturbed(rescan, "the file is shorter than its header says");
    rescan->image->page_counts[AGE_NEW] = count;
    return RESCAN_DONE;
}
