#include "store/spool.h"

#include "base/buffer.h"
#include "base/private_file.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
    FLUSH_SIZE = 256 << 10
};

struct Spool {
    pthread_mutex_t lock;
    uint64_t segment_size;
    ARRAY(int) segments; /* descriptors; -1 where there is no file */
    size_t first_segment;
    uint64_t start;
    uint64_t tail_start;
    Buffer tail;
};

Spool *spool_create(uint64_t segment_size)
{
    Spool *spool = xcalloc(1, sizeof *spool);
    pthread_mutex_init(&spool->lock, NULL);
    spool->segment_size = segment_size;
    return spool;
}

static void close_segments(Spool *spool, size_t from, size_t to)
{
    for (size_t i = from; i < MIN(to, spool->segments.count); i++) {
        if (spool->segments.items[i] >= 0)
            close(spool->segments.items[i]);
        spool->segments.items[i] = -1;
    }
}

void spool_free(Spool *spool)
{
    close_segments(spool, 0, SIZE_MAX);
    free(spool->segments.items);
    buffer_free(&spool->tail);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}

static int segment_for(Spool *spool, uint64_t offset)
{
    size_t index = offset / spool->segment_size;
    while (spool->segments.count <= index)
        ARRAY_PUSH(spool->segments, -1);
    int *segment = &spool->segments.items[index];
    if (*segment < 0)
        *segment = temporary_file_create();
    return *segment;
}

/* They follow what is on disk. */
static bool write_bytes(Spool *spool, Slice bytes)
{
    uint64_t end = spool->tail_start + bytes.length;
    for (uint64_t at = MAX(spool->start, spool->tail_start); at < end;) {
        uint64_t within = at % spool->segment_size;
        int segment = segment_for(spool, at);
        ssize_t written = segment < 0
                              ? -1
                              : pwrite(segment, bytes.data + (at - spool->tail_start),
                                       MIN(end - at, spool->segment_size - within), (off_t)within);
        if (written <= 0)
            return false;
        at += (uint64_t)written;
    }
    spool->tail_start = end;
    return true;
}

static bool write_tail(Spool *spool)
{
    bool written = write_bytes(spool, buffer_slice(&spool->tail));
    if (written)
        buffer_clear(&spool->tail);
    return written;
}

void spool_append(Spool *spool, const Slice *parts, size_t count)
{
    pthread_mutex_lock(&spool->lock);
    /* A huge value is not copied first. If it cannot be written, the next flush says why. */
    for (size_t i = 0; i < count; i++)
        if (parts[i].length < FLUSH_SIZE || !write_tail(spool) || !write_bytes(spool, parts[i]))
            buffer_add_slice(&spool->tail, parts[i]);
    pthread_mutex_unlock(&spool->lock);
}

bool spool_flush(Spool *spool, Error *error)
{
    pthread_mutex_lock(&spool->lock);
    bool flushed = spool->tail.length < FLUSH_SIZE || write_tail(spool);
    if (!flushed) {
        error_set(error, ERROR_FAILED, "could not write a temporary file in \"%s\": %s",
                  temporary_directory(), strerror(errno));
        error_hint(error, "Free some space there, or set TMPDIR to another directory.");
    }
    pthread_mutex_unlock(&spool->lock);
    return flushed;
}

static bool read_locked(Spool *spool, uint64_t offset, char *out, size_t length)
{
    uint64_t end = offset + length;
    if (offset < spool->start || end > spool->tail_start + spool->tail.length)
        return false;
    while (offset < MIN(end, spool->tail_start)) {
        uint64_t within = offset % spool->segment_size;
        size_t wanted = MIN(MIN(end, spool->tail_start) - offset, spool->segment_size - within);
        ssize_t got =
            pread(spool->segments.items[offset / spool->segment_size], out, wanted, (off_t)within);
        if (got <= 0)
            return false;
        offset += (uint64_t)got;
        out += got;
    }
    if (offset < end)
        memcpy(out, spool->tail.data + (offset - spool->tail_start), end - offset);
    return true;
}

bool spool_read(Spool *spool, uint64_t offset, void *out, size_t length)
{
    pthread_mutex_lock(&spool->lock);
    bool found = read_locked(spool, offset, out, length);
    pthread_mutex_unlock(&spool->lock);
    return found;
}

void spool_truncate(Spool *spool, uint64_t end)
{
    pthread_mutex_lock(&spool->lock);
    spool->tail_start = MIN(spool->tail_start, end);
    spool->tail.length = MIN(spool->tail.length, end - spool->tail_start);
    close_segments(spool, spool->tail_start / spool->segment_size + 1, SIZE_MAX);
    pthread_mutex_unlock(&spool->lock);
}

void spool_drop_before(Spool *spool, uint64_t offset)
{
    pthread_mutex_lock(&spool->lock);
    spool->start = MAX(spool->start, offset);
    close_segments(spool, spool->first_segment, spool->start / spool->segment_size);
    spool->first_segment = spool->start / spool->segment_size;
    pthread_mutex_unlock(&spool->lock);
}
