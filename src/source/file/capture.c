#include "source/file/capture.h"

#include "format/capture.h"
#include "format/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 128 << 10,
    GROWTH_POLL_MS = 40,
    PAUSE_MS = 1000
};

typedef struct CaptureSource {
    Source source;
    Sink sink;
    Catalog catalog;
    StringList key;
    Capture *capture;
    int file;
    bool is_regular;
    bool has_paused;
    off_t offset;
    int64_t last_arrival;
    Buffer bytes;
} CaptureSource;

/* A capture has no catalog but the user's --key. */
static Relation *describe_key(Catalog *catalog, Arena *arena, const Relation *wanted)
{
    const CaptureSource *self = CONTAINER_OF(catalog, CaptureSource, catalog);
    Relation *facts = arena_alloc(arena, sizeof *facts);
    facts->column_count = self->key.count;
    facts->columns = arena_alloc(arena, self->key.count * sizeof *facts->columns);
    for (size_t i = 0; i < self->key.count; i++)
        facts->columns[i] = (Column){.name = slice_of(self->key.items[i]), .key = true};
    return facts;
}

static void put(Sink *sink, const Frame *frame, const Event *event)
{
    CaptureSource *self = CONTAINER_OF(sink, CaptureSource, sink);
    if (event->kind == EVENT_BEGIN && capture_is_masked(self->capture))
        self->source.info.is_masked = true;
    if (capture_uses_sequence(self->capture)) {
        self->source.info.positions = POSITION_SEQUENCE;
        self->source.info.engine = ENGINE_SQLITE;
    }
    self->source.feed->sink.put(&self->source.feed->sink, frame, event);
}

static bool attach(Source *source, Error *error)
{
    return true;
}

static ReadResult finish(CaptureSource *self, Error *error)
{
    return capture_finish(self->capture, error) ? READ_END : READ_FAILED;
}

/* pg_recvlogical goes on in a new file of the same name after a SIGHUP. */
static bool follow_rotation(CaptureSource *self)
{
    const char *path = self->source.options.path;
    struct stat named;
    struct stat opened;
    if (stat(path, &named) != 0 || fstat(self->file, &opened) != 0 ||
        named.st_ino == opened.st_ino || named.st_size == 0 || opened.st_size > self->offset)
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    close(self->file);
    self->file = file;
    self->offset = 0;
    source_notice(&self->source, "file \"%s\" was replaced; reading on in the new one", path);
    return true;
}

static void idle(CaptureSource *self)
{
    self->has_paused = clock_ms() - self->last_arrival >= PAUSE_MS;
    if (self->has_paused)
        capture_pause(self->capture);
    self->source.status.caught_up = true;
}

static ReadResult at_end_of_file(CaptureSource *self, Error *error)
{
    struct stat file;
    if (!self->is_regular || !self->source.options.follow)
        return finish(self, error);
    if (!capture_may_go_on(self->capture, error))
        return READ_FAILED;
    if (fstat(self->file, &file) == 0 && file.st_size < self->offset) {
        capture_finish(self->capture, error);
        error_set(error, ERROR_FAILED, "file \"%s\" was truncated while it was being read",
                  self->source.options.path);
        error_hint(error, "Open it again to read what it holds now.");
        return READ_FAILED;
    }
    if (follow_rotation(self))
        return READ_MORE;
    bool was_caught_up = self->source.status.caught_up;
    idle(self);
    if (was_caught_up)
        wakeup_wait(self->source.cancel, NULL, GROWTH_POLL_MS);
    return READ_MORE;
}

static ReadResult read_bytes(CaptureSource *self, Error *error)
{
    Source *source = &self->source;
    struct pollfd waits[] = {{.fd = self->file, .events = POLLIN},
                             {.fd = wakeup_descriptor(source->cancel), .events = POLLIN}};
    int timeout_ms = PAUSE_MS;
    if (!source->status.caught_up)
        timeout_ms = GROWTH_POLL_MS;
    else if (self->has_paused)
        timeout_ms = -1;
    if (poll(waits, 2, timeout_ms) <= 0 || !waits[0].revents) {
        idle(self);
        return READ_MORE;
    }
    ssize_t length = read(self->file, buffer_reserve(&self->bytes, READ_SIZE), READ_SIZE);
    if (length == 0)
        return at_end_of_file(self, error);
    if (length < 0 && errno != EAGAIN) {
        error_set(error, ERROR_FAILED, "could not read file \"%s\": %s", source->options.path,
                  strerror(errno));
        return READ_FAILED;
    }
    self->offset += MAX(length, 0);
    self->last_arrival = clock_ms();
    self->has_paused = false;
    return length < 0 ||
                   capture_feed(self->capture, (Slice){self->bytes.data, (size_t)length}, error)
               ? READ_MORE
               : READ_FAILED;
}

static ReadResult read_capture(Source *source, Error *error)
{
    CaptureSource *self = (CaptureSource *)source;
    ReadResult result = read_bytes(self, error);
    for (char *remark; (remark = capture_take_remark(self->capture));)
        source->feed->notice(source->feed, remark);
    return result;
}

static void detach(Source *source)
{
}

static void close_capture(Source *source)
{
    CaptureSource *self = (CaptureSource *)source;
    capture_free(self->capture);
    string_list_free(&self->key);
    buffer_free(&self->bytes);
    close(self->file);
}

Source *capture_source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    static const SourceOps ops = {
        .attach = attach, .read = read_capture, .detach = detach, .close = close_capture};
    bool is_stdin = strcmp(options->path, "-") == 0;
    int descriptor = is_stdin ? dup(STDIN_FILENO) : open(options->path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (descriptor < 0 || fstat(descriptor, &file) != 0) {
        error_set(error, ERROR_FAILED, "could not open file \"%s\": %s", options->path,
                  strerror(errno));
        return NULL;
    }
    CaptureSource *self = source_allocate(sizeof *self, &ops, options, cancel);
    Source *source = &self->source;
    self->file = descriptor;
    self->is_regular = S_ISREG(file.st_mode) && !is_stdin;
    self->sink.put = put;
    self->catalog.describe = describe_key;
    string_list_split(&self->key, options->key);
    source->never_retracts = true;
    source->info.database = xstrdup(is_stdin ? "standard input" : options->path);
    self->capture =
        capture_create(source->info.database, wire_format_named(options->input_format),
                       source->relations, &self->sink, self->key.count ? &self->catalog : NULL);
    return source;
}
