#include "diagnose/verify/pass.h"

#include "base/thread.h"
#include "base/timestamp.h"
#include "diagnose/verify/encoding.h"

enum {
    STATEMENT_MS = 700,
    MOST_GROWTH = 4,
    PROGRESS_MS = 100
};

typedef struct Range {
    uint64_t next;
    uint64_t step;
    uint64_t done;
    uint64_t rows;
} Range;

typedef struct Shared {
    Readers *readers;
    Pass *pass;
    pthread_mutex_t lock; /* of the rest, of the pass's results and of the workspace */
    Range ranges[ENDS];
    Error *error;
    bool has_failed;
} Shared;

typedef struct Reader {
    RowSink sink;
    Shared *shared;
    End end;
    Endpoint *endpoint;
    Thread *thread;
    Bucket *buckets; /* its own */
    Buffer key;
    Buffer data;
} Reader;

bool readers_hash_remotely(const Readers *readers)
{
    return readers->endpoints[END_SOURCE][0]->ops->summarise &&
           readers->endpoints[END_TARGET][0]->ops->summarise;
}

static bool take_row(Reader *reader, SourceRow row, Error *error)
{
    Pass *pass = reader->shared->pass;
    const Selection *selection = &pass->selections[reader->end];
    const TablePair *pair = selection->pair;
    buffer_clear(&reader->key);
    buffer_clear(&reader->data);
    encode_key(&reader->key, pair, row.as_read);
    Slice key = buffer_slice(&reader->key);
    uint64_t bucket = slice_hash(key, 0) & (selection->hashing.bucket_count - 1);
    if (reader->buckets) {
        encode_values(&reader->data, row.as_read, pair->column_count);
        reader->buckets[bucket].rows++;
        reader->buckets[bucket].sum += slice_hash(buffer_slice(&reader->data), 0);
        return true;
    }
    bool picks_buckets = selection->buckets && !readers_hash_remotely(reader->shared->readers);
    if (picks_buckets && !(selection->buckets[bucket / 8] >> bucket % 8 & 1))
        return true;
    if (pass->keys && !map_get(pass->keys, key))
        return true;
    encode_source_row(&reader->data, pair, row);
    KeyedEntry entry = {key, (EntryKind)reader->end, buffer_slice(&reader->data)};
    return workspace_add(reader->shared->readers->workspace, pass->rows, entry, error);
}

static bool take_rows(RowSink *sink, Arena *arena, Value **values, size_t count, Error *error)
{
    Reader *reader = (Reader *)sink;
    Shared *shared = reader->shared;
    const TablePair *pair = shared->pass->selections[reader->end].pair;
    SourceRow *rows = arena_alloc(arena, count * sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = (SourceRow){values[i], values[i]};
    if (reader->end == END_SOURCE &&
        !converter_read(shared->readers->converter, pair, arena, rows, count, error))
        return false;
    bool sound = true;
    for (size_t i = 0; reader->buckets && i < count; i++)
        take_row(reader, rows[i], error);
    pthread_mutex_lock(&shared->lock);
    for (size_t i = 0; !reader->buckets && sound && i < count; i++)
        sound = take_row(reader, rows[i], error);
    shared->ranges[reader->end].rows += count;
    if (sound && shared->has_failed)
        sound = error_cancelled(error);
    pthread_mutex_unlock(&shared->lock);
    return sound;
}

static bool claim_range(Shared *shared, Selection *selection)
{
    Range *range = &shared->ranges[selection->end];
    uint64_t units = shared->pass->extents[selection->end].units;
    pthread_mutex_lock(&shared->lock);
    bool has_more = !shared->has_failed && range->next < units;
    if (has_more) {
        selection->first = range->next;
        range->next += range->step;
        /* The table may have grown. */
        selection->after = range->next < units ? range->next : UINT64_MAX;
        shared->pass->is_piecewise |= selection->first > 0;
    }
    pthread_mutex_unlock(&shared->lock);
    return has_more;
}

static void finish_range(Shared *shared, const Selection *selection, int64_t elapsed_ms)
{
    Range *range = &shared->ranges[selection->end];
    const Extent *extent = &shared->pass->extents[selection->end];
    uint64_t length = MIN(selection->after, extent->units) - selection->first;
    uint64_t fitting =
        length * STATEMENT_MS / (uint64_t)MAX(elapsed_ms, STATEMENT_MS / MOST_GROWTH);
    pthread_mutex_lock(&shared->lock);
    range->done += length;
    uint64_t share = (extent->units - MIN(range->next, extent->units)) /
                         shared->readers->counts[selection->end] +
                     1;
    range->step = MAX(1, MIN(fitting, MIN(share, extent->longest_step)));
    pthread_mutex_unlock(&shared->lock);
}

static bool read_range(Reader *reader, const Selection *selection, Error *error)
{
    const EndpointOps *ops = reader->endpoint->ops;
    bool is_remote = readers_hash_remotely(reader->shared->readers);
    if (reader->buckets && is_remote)
        return ops->summarise(reader->endpoint, selection, reader->buckets, error);
    /* Buckets of our own hashing mean nothing to a server. */
    Selection asked = *selection;
    asked.buckets = is_remote ? selection->buckets : NULL;
    return ops->read(reader->endpoint, &asked, &reader->sink, error);
}

/* Ctrl-Z waits for the statement, so that no snapshot stays behind. */
static void read_ranges(void *argument, Wakeup *interrupt)
{
    Reader *reader = argument;
    Shared *shared = reader->shared;
    Suspension *suspension = shared->readers->suspension;
    Selection selection = shared->pass->selections[reader->end];
    Error error = {0};
    bool sound = true;
    while (sound && claim_range(shared, &selection)) {
        suspension_sit_out(suspension);
        suspension_hold(suspension, interrupt);
        int64_t start = clock_ms();
        sound = read_range(reader, &selection, &error);
        suspension_release(suspension, interrupt);
        finish_range(shared, &selection, clock_ms() - start);
    }
    pthread_mutex_lock(&shared->lock);
    if (!sound && !shared->has_failed) {
        error_copy(shared->error, &error);
        shared->pass->failed_end = reader->end;
        shared->has_failed = true;
    }
    pthread_mutex_unlock(&shared->lock);
    error_clear(&error);
}

/* Of the slower end. The rows that have come tell of a statement that is not over. */
static double share_done(Shared *shared)
{
    double least = 1;
    pthread_mutex_lock(&shared->lock);
    for (End end = 0; end < ENDS; end++) {
        const Extent *extent = &shared->pass->extents[end];
        const Range *range = &shared->ranges[end];
        double by_units = (double)range->done / (double)MAX(extent->units, 1);
        double by_rows = extent->rows ? (double)range->rows / (double)extent->rows : 0;
        if (shared->pass->selections[end].pair)
            least = MIN(least, MAX(by_units, by_rows));
    }
    pthread_mutex_unlock(&shared->lock);
    return least;
}

static void finish_reader(Reader *reader)
{
    Pass *pass = reader->shared->pass;
    thread_finish(reader->thread);
    for (uint32_t i = 0; reader->buckets && i < pass->selections[reader->end].hashing.bucket_count;
         i++) {
        pass->buckets[reader->end][i].rows += reader->buckets[i].rows;
        pass->buckets[reader->end][i].sum += reader->buckets[i].sum;
    }
    free(reader->buckets);
    buffer_free(&reader->key);
    buffer_free(&reader->data);
}

bool pass_run(Readers *readers, Pass *pass, Error *error)
{
    Shared shared = {readers, pass, .error = error};
    Wakeup done;
    wakeup_init(&done);
    pthread_mutex_init(&shared.lock, NULL);
    Reader *all = xcalloc(readers->counts[END_SOURCE] + readers->counts[END_TARGET], sizeof *all);
    size_t count = 0;
    for (End end = 0; end < ENDS; end++) {
        const Extent *extent = &pass->extents[end];
        uint64_t first_step = MAX(extent->longest_step / MOST_GROWTH, 1);
        shared.ranges[end].step = first_step;
        size_t wanted =
            pass->selections[end].pair
                ? MIN(readers->counts[end], (extent->units + first_step - 1) / first_step)
                : 0;
        for (size_t i = 0; i < wanted; i++) {
            Reader *reader = &all[count++];
            *reader = (Reader){{take_rows}, &shared, end, readers->endpoints[end][i]};
            if (pass->buckets[end])
                reader->buckets =
                    xcalloc(pass->selections[end].hashing.bucket_count, sizeof(Bucket));
            reader->thread = thread_start(read_ranges, reader, &done);
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (wakeup_lower(&done); !thread_is_done(all[i].thread); wakeup_lower(&done)) {
            readers->show_progress(readers, share_done(&shared));
            wakeup_wait(&done, NULL, PROGRESS_MS);
        }
        finish_reader(&all[i]);
    }
    pass->source_rows = shared.ranges[END_SOURCE].rows;
    free(all);
    pthread_mutex_destroy(&shared.lock);
    wakeup_destroy(&done);
    return !shared.has_failed;
}
