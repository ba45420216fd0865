/* By inotify, or where there is none by comparing what stat() says. That cannot order events, so it
 * calls them lost more often, and more commits are merged. */
#include "source/watch/notifier.h"

#include "base/file_status.h"
#include "base/slice.h"

#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/inotify.h>
#endif

struct Notifier {
    char *path;
    char *wal_path;
    ARRAY(FileEvent) queue;
    size_t taken;
    int descriptor;
    int file_watch;
    struct stat file; /* as last seen, without inotify; zeroes where it is missing */
    struct stat wal;
};

#ifdef __linux__
static void start_inotify(Notifier *self)
{
    self->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (self->descriptor < 0)
        return;
    char *directory =
        slice_dup((Slice){self->path, (size_t)(strrchr(self->path, '/') - self->path) + 1});
    int directory_watch =
        inotify_add_watch(self->descriptor, directory, IN_CREATE | IN_DELETE | IN_MOVE);
    self->file_watch = inotify_add_watch(self->descriptor, self->path, IN_MODIFY);
    free(directory);
    if (directory_watch < 0 || self->file_watch < 0) {
        close(self->descriptor);
        self->descriptor = -1;
    }
}

static void take_event(Notifier *self, const struct inotify_event *event)
{
    bool is_of_wal = event->len && strcmp(event->name, strrchr(self->wal_path, '/') + 1) == 0;
    if (event->mask & IN_Q_OVERFLOW || (is_of_wal && event->mask & IN_MOVE))
        ARRAY_PUSH(self->queue, FILE_EVENTS_LOST);
    else if (event->wd == self->file_watch && event->mask & IN_MODIFY)
        ARRAY_PUSH(self->queue, FILE_WRITTEN);
    else if (is_of_wal)
        ARRAY_PUSH(self->queue, event->mask & IN_CREATE ? FILE_WAL_CREATED : FILE_WAL_DELETED);
}

static void read_inotify(Notifier *self)
{
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length;
    while (!self->queue.count && (length = read(self->descriptor, events, sizeof events)) > 0)
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const struct inotify_event *)&events[at];
            take_event(self, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
}
#else
static void start_inotify(Notifier *self)
{
    self->descriptor = -1;
}

static void read_inotify(Notifier *self)
{
}
#endif

static struct stat status_of_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

static void compare_statuses(Notifier *self)
{
    struct stat file = status_of_file(self->path);
    struct stat wal = status_of_file(self->wal_path);
    bool keeps_wal = wal.st_ino == self->wal.st_ino;
    if (!file_status_equal(&file, &self->file))
        ARRAY_PUSH(self->queue, keeps_wal ? FILE_WRITTEN : FILE_EVENTS_LOST);
    if (!keeps_wal && self->wal.st_ino)
        ARRAY_PUSH(self->queue, FILE_WAL_DELETED);
    if (!keeps_wal && wal.st_ino)
        ARRAY_PUSH(self->queue, FILE_WAL_CREATED);
    self->file = file;
    self->wal = wal;
}

Notifier *notifier_create(const char *path)
{
    Notifier *self = xcalloc(1, sizeof *self);
    *self = (Notifier){xstrdup(path), xformat("%s-wal", path), .file = status_of_file(path)};
    start_inotify(self);
    self->wal = status_of_file(self->wal_path);
    if (self->wal.st_ino)
        ARRAY_PUSH(self->queue, FILE_WAL_CREATED);
    return self;
}

void notifier_free(Notifier *self)
{
    if (!self)
        return;
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->path);
    free(self->wal_path);
    free(self->queue.items);
    free(self);
}

FileEvent notifier_next(Notifier *self)
{
    if (self->taken == self->queue.count) {
        self->taken = self->queue.count = 0;
        (self->descriptor >= 0 ? read_inotify : compare_statuses)(self);
    }
    return self->taken < self->queue.count ? self->queue.items[self->taken++] : FILE_EVENT_NONE;
}

int notifier_descriptor(const Notifier *self)
{
    return self->descriptor;
}
