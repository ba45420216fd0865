#include "source/watch/tail.h"

#include "base/file_status.h"
#include "base/thread.h"
#include "source/watch/notifier.h"
#include "source/watch/wal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

enum {
    EXPOSED_POLL_MS = 1,
    BUSY_POLL_MS = 5,
    IDLE_POLL_MS = 10,
    NOTIFIED_POLL_MS = 100,
    BUSY_FOR_MS = 200,
    CHECKPOINT_NAP_NS = 100000,
    /* Past this, reading the file anew is quicker than going through the commits. */
    MAX_BACKLOG_BYTES = 1 << 30
};

/* Each WAL, from its creation to its deletion, has a number. A write to the database is harmless if
 * it is a checkpoint of one that was read to its end. */
typedef struct Sessions {
    uint64_t created;
    bool is_open;
    uint64_t read;       /* the last that was read whole, or given up on */
    uint64_t written[2]; /* the last two in which the database was written, the latest first */
    uint64_t own;        /* that we have open */
} Sessions;

struct Tail {
    const char *path;
    char *wal_path;
    char *shm_path;
    Suspension *suspension;
    Wakeup *news;
    Wakeup stopping; /* raised by Ctrl-Z */
    Thread *thread;

    pthread_mutex_t lock; /* of the rest */
    TailState state;
    ARRAY(int) retired; /* descriptors that the reader may still be using */
    Notifier *notifier;
    FrameLog log;
    uint64_t released;
    Wal wal;
    Sessions sessions;
    char counter[4];
    int64_t busy_until;
    Error error;
};

static void mark_break(Tail *tail)
{
    TailState *state = &tail->state;
    if (!state->is_broken)
        state->first_break = tail->log.published;
    state->last_break = tail->log.published;
    state->is_broken = true;
    state->breaks++;
    tail->busy_until = clock_ms() + BUSY_FOR_MS;
    wal_rewind(&tail->wal);
}

static void take_events(Tail *tail)
{
    Sessions *sessions = &tail->sessions;
    for (FileEvent event; tail->notifier && (event = notifier_next(tail->notifier));) {
        if (event == FILE_WAL_CREATED || event == FILE_WAL_DELETED) {
            sessions->created += event == FILE_WAL_CREATED;
            sessions->is_open = event == FILE_WAL_CREATED;
        } else if (event == FILE_EVENTS_LOST || !sessions->is_open) {
            mark_break(tail);
        } else if (sessions->written[0] != sessions->created) {
            sessions->written[1] = sessions->written[0];
            sessions->written[0] = sessions->created;
        }
    }
}

/* Gives up on the sessions through that one. */
static void pass_sessions(Tail *tail, uint64_t last)
{
    Sessions *sessions = &tail->sessions;
    for (size_t i = 0; i < COUNT_OF(sessions->written); i++)
        if (sessions->written[i] > sessions->read &&
            (sessions->written[i] <= last || (i && last > sessions->read)))
            mark_break(tail);
    sessions->read = MAX(sessions->read, last);
}

static void open_wal(Tail *tail)
{
    Sessions *sessions = &tail->sessions;
    if (!wal_open(&tail->wal, tail->wal_path, tail->shm_path)) {
        if (errno != ENOENT)
            error_set(&tail->error, ERROR_FAILED, "could not open file \"%s\": %s", tail->wal_path,
                      strerror(errno));
        pass_sessions(tail, sessions->created);
        return;
    }
    take_events(tail);
    if (!wal_is_deleted(&tail->wal)) {
        /* A file can be opened a moment before its creation is reported. */
        sessions->own = sessions->created + !sessions->is_open;
    } else if (sessions->created == sessions->read + 1) {
        sessions->own = sessions->created;
    } else {
        wal_close(&tail->wal);
        return;
    }
    pass_sessions(tail, sessions->own - 1);
    if (tail->state.is_broken && tail->state.last_break == tail->log.published)
        wal_rewind(&tail->wal);
}

static void read_wal(Tail *tail)
{
    /* A reader that is this far behind gets the net change. After a break it needs all that
     * follows. */
    bool is_mending = tail->state.is_broken && tail->released >= tail->state.last_break;
    if (tail->log.published - tail->released > MAX_BACKLOG_BYTES && !is_mending) {
        wal_unpin(&tail->wal);
        mark_break(tail);
        return;
    }
    WalResult result = wal_read(&tail->wal, &tail->log, &tail->error);
    if (result != WAL_LOST_COMMITS)
        return;
    mark_break(tail);
    if (wal_read(&tail->wal, &tail->log, &tail->error) == WAL_LOST_COMMITS)
        mark_break(tail);
}

/* True if the WAL has ended, and another may be there. */
static bool follow_wal(Tail *tail)
{
    Sessions *sessions = &tail->sessions;
    if (tail->wal.file < 0) {
        take_events(tail);
        open_wal(tail);
    }
    if (tail->wal.file < 0)
        return false;
    bool is_deleted = wal_is_deleted(&tail->wal);
    read_wal(tail);
    if (is_deleted) {
        sessions->read = tail->wal.is_proven ? MAX(sessions->read, sessions->own) : sessions->read;
        wal_close(&tail->wal);
        return true;
    }
    take_events(tail);
    /* Where the WAL outlives its connections, a copy over the file looks like their checkpoint. */
    if (sessions->written[0] == sessions->own && !tail->wal.is_in_use && tail->wal.shm >= 0 &&
        file_is_at(tail->wal.shm, tail->shm_path)) {
        sessions->written[0] = 0;
        mark_break(tail);
        read_wal(tail);
    }
    return false;
}

static void follow_file(Tail *tail)
{
    TailState *state = &tail->state;
    if (state->file >= 0 && file_is_at(state->file, tail->path))
        return;
    int file = open(tail->path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno != ENOENT)
        error_set(&tail->error, ERROR_FAILED, "could not open file \"%s\": %s", tail->path,
                  strerror(errno));
    if (file < 0 && state->file < 0)
        return;
    if (tail->wal.file >= 0)
        read_wal(tail);
    if (state->file >= 0) {
        ARRAY_PUSH(tail->retired, state->file);
        state->replacements++;
    }
    state->file = file;
    wal_close(&tail->wal);
    notifier_free(tail->notifier);
    tail->notifier = file >= 0 ? notifier_create(tail->path) : NULL;
    tail->sessions = (Sessions){0};
    mark_break(tail);
}

/* Some file systems report no writes. */
static void check_counter(Tail *tail)
{
    char counter[sizeof tail->counter] = {0};
    char header[28];
    if (pread(tail->state.file, header, sizeof header, 0) == sizeof header && header[18] == 1)
        memcpy(counter, header + 24, sizeof counter);
    if (memcmp(counter, tail->counter, sizeof counter) != 0)
        mark_break(tail);
    memcpy(tail->counter, counter, sizeof counter);
}

static void look(Tail *tail)
{
    TailState before = tail->state;
    follow_file(tail);
    if (tail->state.file >= 0) {
        check_counter(tail);
        while (follow_wal(tail) && !tail->error.message)
            continue;
    }
    tail->state.published = tail->log.published;
    tail->state.has_wal = tail->wal.file >= 0;
    if (before.published != tail->state.published)
        tail->busy_until = clock_ms() + BUSY_FOR_MS;
    if (before.published != tail->state.published || before.breaks != tail->state.breaks ||
        tail->error.message)
        wakeup_raise(tail->news);
}

/* Each look takes a processor from the application for a moment. */
static int pause_ms(const Tail *tail, int descriptor)
{
    if (tail->wal.file < 0 && descriptor >= 0)
        return NOTIFIED_POLL_MS;
    if (tail->wal.file < 0)
        return BUSY_POLL_MS;
    if (clock_ms() >= tail->busy_until && tail->wal.shm >= 0)
        return IDLE_POLL_MS;
    return wal_is_exposed(&tail->wal) ? EXPOSED_POLL_MS : BUSY_POLL_MS;
}

/* With a rollback journal one break is as good as many, and whoever mends it looks for more. */
static int descriptor_to_wait_on(const Tail *tail)
{
    bool is_journaled =
        memcmp(tail->counter, (char[sizeof tail->counter]){0}, sizeof tail->counter) != 0;
    return tail->notifier && !(is_journaled && clock_ms() < tail->busy_until)
               ? notifier_descriptor(tail->notifier)
               : -1;
}

static void run(void *argument, Wakeup *cancel)
{
    Tail *tail = argument;
    suspension_hold(tail->suspension, &tail->stopping);
    for (bool has_failed = false; !has_failed && !wakeup_is_raised(cancel);) {
        pthread_mutex_lock(&tail->lock);
        look(tail);
        has_failed = tail->error.message;
        bool is_stopping = wakeup_is_raised(&tail->stopping);
        tail->wal.may_not_pin = is_stopping || has_failed;
        if (tail->wal.may_not_pin)
            wal_unpin(&tail->wal);
        bool awaits_checkpoint = tail->wal.is_checkpointing;
        struct pollfd waits[] = {{descriptor_to_wait_on(tail), POLLIN},
                                 {wakeup_descriptor(cancel), POLLIN},
                                 {wakeup_descriptor(&tail->stopping), POLLIN}};
        int timeout_ms = pause_ms(tail, waits[0].fd);
        pthread_mutex_unlock(&tail->lock);
        if (is_stopping) {
            wakeup_lower(&tail->stopping);
            suspension_release(tail->suspension, &tail->stopping);
            suspension_sit_out(tail->suspension);
            suspension_hold(tail->suspension, &tail->stopping);
        } else if (awaits_checkpoint) {
            /* A write may follow at once, and its WAL must be held before it is cut again. */
            nanosleep(&(struct timespec){.tv_nsec = CHECKPOINT_NAP_NS}, NULL);
        } else {
            poll(waits, COUNT_OF(waits), timeout_ms);
        }
    }
    suspension_release(tail->suspension, &tail->stopping);
}

Tail *tail_start(const char *path, Suspension *suspension, Wakeup *news)
{
    Tail *tail = xcalloc(1, sizeof *tail);
    *tail = (Tail){
        path, xformat("%s-wal", path), xformat("%s-shm", path),  suspension,
        news, .state.file = -1,        .log = frame_log_start(), .wal = {.file = -1, .shm = -1}};
    wakeup_init(&tail->stopping);
    pthread_mutex_init(&tail->lock, NULL);
    mark_break(tail);
    tail->thread = thread_start(run, tail, NULL);
    return tail;
}

static void close_retired(Tail *tail)
{
    for (; tail->retired.count; tail->retired.count--)
        close(ARRAY_LAST(tail->retired));
}

void tail_stop(Tail *tail)
{
    if (!tail)
        return;
    thread_finish(tail->thread);
    close_retired(tail);
    if (tail->state.file >= 0)
        close(tail->state.file);
    wal_close(&tail->wal);
    notifier_free(tail->notifier);
    frame_log_free(&tail->log);
    wakeup_destroy(&tail->stopping);
    pthread_mutex_destroy(&tail->lock);
    error_clear(&tail->error);
    free(tail->retired.items);
    free(tail->wal_path);
    free(tail->shm_path);
    free(tail);
}

bool tail_state(Tail *tail, bool looks, TailState *state, Error *error)
{
    pthread_mutex_lock(&tail->lock);
    if (looks && !tail->error.message)
        look(tail);
    close_retired(tail);
    *state = tail->state;
    bool is_sound = !tail->error.message;
    if (!is_sound)
        error_copy(error, &tail->error);
    pthread_mutex_unlock(&tail->lock);
    return is_sound;
}

bool tail_mend(Tail *tail, const TailState *state)
{
    pthread_mutex_lock(&tail->lock);
    bool is_mended = tail->state.breaks == state->breaks;
    tail->state.is_broken &= !is_mended;
    pthread_mutex_unlock(&tail->lock);
    return is_mended;
}

const FrameLog *tail_log(const Tail *tail)
{
    return &tail->log;
}

void tail_release(Tail *tail, uint64_t offset)
{
    pthread_mutex_lock(&tail->lock);
    tail->released = offset;
    pthread_mutex_unlock(&tail->lock);
    spool_drop_before(tail->log.spool, offset);
}
