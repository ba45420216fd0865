#include "source/watch/watch.h"

#include "format/formats.h"
#include "source/watch/commit.h"
#include "source/watch/rescan.h"
#include "sqlite/tables.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    READ_MS = 10,
    IDLE_MS = 500,
    RETRY_NS = 400000,
    LONGEST_RETRY = 20, /* times that */
    PATIENCE_MS = 1000,
    SLOW_RETRY_MS = 20,
    START_LIMIT_MS = 5000,
    NOTICEABLE_MS = 300
};

typedef struct WatchSource {
    Source source;
    char *path;      /* the real one, beside which SQLite keeps its other files */
    Tail *tail;      /* NULL while it is detached */
    uint64_t offset; /* in the tail's log */
    Image image;
    CommitReader reader;
    Rescan rescan;
    Buffer page;

    bool has_started;
    bool is_unborn;       /* the command has yet to create the file */
    uint64_t finishes_at; /* in the log, once it has stopped following */
    bool has_failed;      /* in the middle of a commit, which leaves the image of no use */
    bool has_explained_merging;
    bool was_replaced; /* since it was last read */
    uint64_t replacements;
    bool knows_counter;
    uint32_t counter;
    int64_t busy_since;        /* with a break; 0 if there is none */
    StringList obstacles_told; /* since then */
} WatchSource;

static void set_activity(WatchSource *self, char *text)
{
    replace_string(&self->source.status.activity, text);
    self->source.feed->publish(self->source.feed);
}

static void pace_commit(CommitReader *reader)
{
    Feed *feed = CONTAINER_OF(reader, WatchSource, reader)->source.feed;
    feed->publish(feed);
}

static bool pace_rescan(Rescan *rescan, double share)
{
    WatchSource *self = CONTAINER_OF(rescan, WatchSource, rescan);
    if (!self->has_started && clock_ms() - self->busy_since >= NOTICEABLE_MS)
        set_activity(self, xformat("snapshot of the file, for comparing: %.0f%%", 100 * share));
    return !wakeup_is_raised(self->source.cancel);
}

static bool read_commit(WatchSource *self, CommitKind kind, Error *error)
{
    self->reader.cancel = self->source.cancel;
    self->has_failed = !commit_read(&self->reader, &self->image, kind, error);
    self->source.status.read_upto = self->source.status.end = self->reader.position;
    return !self->has_failed;
}

static bool stage_frame(WatchSource *self, LoggedFrame *frame, Error *error)
{
    if (!frame_log_read(tail_log(self->tail), &self->offset, frame, &self->page, error))
        return false;
    Image *image = &self->image;
    if (image->page_counts[AGE_NEW] && frame->page_size != image->files[AGE_NEW].page_size)
        return image_corrupt(frame->page, "has another size in the WAL", error);
    if (frame->page_count)
        image->page_counts[AGE_NEW] = (uint32_t)frame->page_count;
    return image_set_page_size(image, frame->page_size, error) &&
           image_stage(image, frame->page, self->page.data, error);
}

static bool read_logged(WatchSource *self, uint64_t end, Error *error)
{
    int64_t deadline = clock_ms() + READ_MS;
    LoggedFrame frame = {0};
    while (self->offset < end && !(frame.page_count && clock_ms() >= deadline)) {
        if (!stage_frame(self, &frame, error))
            return false;
        if (frame.page_count &&
            !read_commit(self, (CommitKind){GROUPING_TRANSACTION, .time = frame.time}, error))
            return false;
    }
    self->knows_counter = false;
    tail_release(self->tail, self->offset);
    return true;
}

static bool wait_out(WatchSource *self, const char *obstacle, Error *error)
{
    int64_t waited = clock_ms() - self->busy_since;
    if (waited > START_LIMIT_MS && !self->source.options.follow)
        return FAIL(error, "could not read file \"%s\": %s", self->source.options.path, obstacle);
    bool is_merging =
        !self->rescan.is_wal && self->rescan.state.file >= 0 && !self->rescan.is_empty;
    if (waited > PATIENCE_MS && !string_list_has(&self->obstacles_told, obstacle)) {
        string_list_add(&self->obstacles_told, xstrdup(obstacle));
        set_activity(self,
                     xformat("waiting: %s%s", obstacle,
                             is_merging ? "; in WAL mode, watching never waits for a writer" : ""));
        source_notice(&self->source, "%s", self->source.status.activity);
    }
    /* A busy writer leaves the file alone for moments only. */
    if (waited > PATIENCE_MS)
        wakeup_wait(self->source.feed->poke, self->source.cancel, SLOW_RETRY_MS);
    nanosleep(&(struct timespec){.tv_nsec = RETRY_NS * MIN(1 + waited, LONGEST_RETRY)}, NULL);
    return true;
}

static CommitKind classify(WatchSource *self)
{
    const Rescan *rescan = &self->rescan;
    CommitKind kind = {GROUPING_NET_CHANGE, .time = timestamp_now(), .may_be_other_file = true};
    if (!self->has_started) {
        kind.is_silent = !self->source.options.snapshot;
        kind.grouping = kind.is_silent ? GROUPING_NET_CHANGE : GROUPING_SNAPSHOT;
        return kind;
    }
    bool has_counters = self->knows_counter && rescan->counts_commits;
    int32_t step = (int32_t)(rescan->counter - self->counter);
    self->was_replaced |= has_counters && step < 0;
    kind.commits = has_counters && !self->was_replaced ? (uint64_t)step : 0;
    if (kind.commits == 1)
        kind = (CommitKind){GROUPING_TRANSACTION, .time = kind.time, .may_be_other_file = true};
    return kind;
}

static void explain(WatchSource *self, CommitKind kind, bool has_changes)
{
    Source *source = &self->source;
    if (!self->has_started && source->options.follow && !source->options.awaits_command)
        source_notice(source, "watching \"%s\" from now on", source->info.database);
    if (self->was_replaced) {
        source_notice(source, "the file was replaced; %s",
                      has_changes ? "what differs is shown as one net change" : "nothing differs");
    } else if (self->has_started && has_changes && kind.grouping == GROUPING_NET_CHANGE &&
               !self->has_explained_merging) {
        source_notice(source,
                      self->rescan.is_wal
                          ? "the file was copied over, or commits left its WAL before they could "
                            "be read; their net change is shown"
                          : "with a rollback journal, commits that come close together are shown "
                            "as their net change; PRAGMA journal_mode = WAL makes each one exact");
        self->has_explained_merging = !self->rescan.is_wal;
    }
}

static bool await_file(WatchSource *self, Error *error)
{
    const SourceOptions *options = &self->source.options;
    self->busy_since = 0;
    if (!options->follow)
        return FAIL(error, "file \"%s\" does not exist, and the command did not create it",
                    options->path);
    wakeup_wait(self->source.feed->poke, self->source.cancel, SLOW_RETRY_MS);
    return true;
}

static bool mend(WatchSource *self, Error *error)
{
    Rescan *rescan = &self->rescan;
    self->busy_since = self->busy_since ? self->busy_since : clock_ms();
    RescanResult result = rescan_run(rescan, error);
    if (result == RESCAN_FAILED)
        return false;
    /* The frames before a break are in the file, or lost. */
    self->offset = rescan->state.last_break;
    tail_release(self->tail, self->offset);
    self->was_replaced |= rescan->state.replacements != self->replacements && !self->is_unborn;
    self->replacements = rescan->state.replacements;
    if (self->is_unborn && rescan->state.file < 0)
        return await_file(self, error);
    if (result == RESCAN_DISTURBED)
        return wait_out(self, rescan->obstacle, error);
    /* That is how a copy over the file begins, and how a new database does. */
    if (rescan->is_empty && self->image.page_counts[AGE_OLD]) {
        self->was_replaced = true;
        return wait_out(self, "the file is empty", error);
    }
    /* The commits can be counted once the writer lets go, as all but a few soon do. */
    if (!rescan->is_wal && !rescan->counts_commits && clock_ms() - self->busy_since < SLOW_RETRY_MS)
        return wait_out(self, "a writer holds it", error);
    if (!tail_mend(self->tail, &rescan->state))
        return true;
    for (LoggedFrame frame; self->offset < rescan->state.published;)
        if (!stage_frame(self, &frame, error))
            return false;
    Position before = self->reader.position;
    CommitKind kind = classify(self);
    if (!read_commit(self, kind, error))
        return false;
    explain(self, kind, self->reader.position != before);
    replace_string(&self->source.status.activity, NULL);
    self->has_started = self->source.status.caught_up = true;
    self->knows_counter = !rescan->is_wal;
    self->counter = rescan->counter;
    self->was_replaced = self->is_unborn = false;
    self->finishes_at = self->offset;
    self->busy_since = 0;
    string_list_free(&self->obstacles_told);
    return true;
}

static void start_tail(WatchSource *self)
{
    self->offset = self->replacements = 0;
    self->rescan.path = self->path;
    self->tail = self->rescan.tail =
        tail_start(self->path, self->source.options.suspension, self->source.feed->poke);
}

/* A link on the way to the file may have been pointed elsewhere. */
static void wait_for_news(WatchSource *self)
{
    wakeup_wait(self->source.feed->poke, self->source.cancel, IDLE_MS);
    char *path = wakeup_is_raised(self->source.feed->poke)
                     ? NULL
                     : realpath(self->source.options.path, NULL);
    if (!path || strcmp(path, self->path) == 0) {
        free(path);
        return;
    }
    tail_stop(self->tail);
    replace_string(&self->path, path);
    self->was_replaced = true;
    start_tail(self);
}

static ReadResult read_on(Source *source, Error *error)
{
    WatchSource *self = (WatchSource *)source;
    TailState state;
    wakeup_lower(self->source.feed->poke);
    bool stops_following = source->feed->is_finishing && source->options.follow;
    bool sound = tail_state(self->tail, stops_following, &state, error);
    if (stops_following) {
        source->options.follow = false;
        self->finishes_at = state.is_broken ? UINT64_MAX : state.published;
    }
    uint64_t end = state.is_broken ? state.first_break : state.published;
    if (sound && self->offset < end)
        sound = read_logged(self, end, error);
    else if (sound && state.is_broken)
        sound = mend(self, error);
    else if (sound && source->options.follow)
        wait_for_news(self);
    if (!sound)
        return READ_FAILED;
    bool has_all = self->has_started && self->offset >= self->finishes_at;
    return has_all && !source->options.follow ? READ_END : READ_MORE;
}

static bool attach(Source *source, Error *error)
{
    WatchSource *self = (WatchSource *)source;
    if (self->has_failed)
        return FAIL(error,
                    "cannot go on after a commit that could not be read; start cdcscope again");
    if (!source->options.follow && !source->options.snapshot) {
        error_set(error, ERROR_FAILED, "nothing is pending in file \"%s\", because %s",
                  source->options.path,
                  source->options.temporary ? "--temporary starts now" : "it has no changelog");
        error_hint(error, "See its commits from now on with \"cdcscope FILE\" or \"cdcscope dump "
                          "FILE --follow\". For a lasting log, "
                          "run \"cdcscope track FILE\", or name your own with --changelog.");
        return false;
    }
    if (!self->reader.scanner)
        self->reader.scanner = scanner_create(wire_format_of(FORMAT_CHANGELOG), source->relations,
                                              NULL, &source->feed->sink, NULL);
    start_tail(self);
    source->status.caught_up |= self->is_unborn;
    return true;
}

static void detach(Source *source)
{
    WatchSource *self = (WatchSource *)source;
    source->feed->retract(source->feed);
    tail_stop(self->tail);
    self->tail = NULL;
    replace_string(&source->status.activity, NULL);
}

static void close_source(Source *source)
{
    WatchSource *self = (WatchSource *)source;
    scanner_free(self->reader.scanner);
    commit_reader_free(&self->reader);
    image_free(&self->image);
    buffer_free(&self->page);
    string_list_free(&self->obstacles_told);
    free(self->path);
}

static bool list_tables(Source *source, RelationSet *relations, Error *error)
{
    sqlite3 *database = database_open_to_glance(source->options.path, error);
    bool listed = database && tables_describe_all(database, relations, error);
    sqlite3_close(database);
    return listed;
}

static bool list_blind_tables(Source *source, RelationSet *relations, Error *error)
{
    const SchemaObjects *objects = &((WatchSource *)source)->reader.objects;
    for (size_t i = 0; i < objects->list.count && !source->options.shows_all_tables; i++) {
        const SchemaObject *object = &objects->list.items[i];
        if (slice_is(object->type, "table") && !object->root)
            relation_set_intern(relations, &(Relation){.name = object->name});
    }
    return true;
}

/* Its folder must exist. */
static char *resolve_unborn(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *folder = slash ? slice_dup((Slice){path, (size_t)(slash - path) + 1}) : xstrdup(".");
    char *real = realpath(folder, NULL);
    char *resolved = real ? xformat("%s/%s", real, slash ? slash + 1 : path) : NULL;
    free(real);
    free(folder);
    return resolved;
}

static bool check_header(const char *path, Error *error)
{
    sqlite3 *database = database_open(path, SQLITE_OPEN_READONLY, error);
    if (!database)
        return false;
    struct stat file = {0};
    stat(path, &file);
    bool is_usable = !file.st_size || database_header(database).valid;
    sqlite3_close(database);
    return is_usable || rescan_refuse_file(path, error);
}

Source *watch_source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    static const SourceOps ops = {.attach = attach,
                                  .read = read_on,
                                  .detach = detach,
                                  .close = close_source,
                                  .list_tables = list_tables,
                                  .list_blind_tables = list_blind_tables};
    bool is_unborn = options->awaits_command && access(options->path, F_OK) != 0;
    if (!is_unborn && !check_header(options->path, error))
        return NULL;
    char *path = is_unborn ? resolve_unborn(options->path) : realpath(options->path, NULL);
    if (!path) {
        error_set(error, ERROR_FAILED, "could not open file \"%s\": %s", options->path,
                  strerror(errno));
        return NULL;
    }
    WatchSource *self = source_allocate(sizeof *self, &ops, options, cancel);
    self->path = path;
    self->is_unborn = self->has_started = is_unborn;
    self->image = image_start();
    self->reader =
        (CommitReader){NULL, options->shows_all_tables, options->with_rewrites, pace_commit};
    self->rescan = (Rescan){path, NULL, &self->image, pace_rescan};
    StreamInfo *info = &self->source.info;
    const char *slash = strrchr(options->path, '/');
    info->engine = ENGINE_SQLITE;
    info->positions = POSITION_SEQUENCE;
    info->database = xstrdup(slash ? slash + 1 : options->path);
    return &self->source;
}
