#include "export/dump.h"

#include "format/formats.h"
#include "format/images.h"
#include "store/recording.h"
#include "store/store_filter.h"

#include <errno.h>
#include <unistd.h>

enum {
    WRITE_SIZE = 64 << 10,
    SYNC_INTERVAL_MS = 250
};

typedef struct Dump {
    Walk *walk;
    const DumpOptions *options;
    DumpCounts *counts;
    Error *error;
    StoreFilter store_filter;
    bool (*write_event)(struct Dump *dump);      /* the one that the cursor is on */
    bool (*pause)(struct Dump *dump, bool idle); /* between transactions */

    bool (*enter)(struct Dump *dump); /* each transaction; may be NULL */

    Exporter exporter;
    bool is_stopped;
    Observer observer; /* with a guard: ours, which passes on to the caller's */
    Observer *caller;
    Recall *recall;
    Masker *masker; /* may be NULL */
    Buffer masked;
    FILE *file;
    const char *path;
    Recorder *recorder;
    bool has_frames;
    int64_t next_sync;
} Dump;

bool dump_needs_recall(const DumpOptions *options)
{
    return options->recall || (options->format && options->format->recalls) ||
           filter_needs_recall(options->filter);
}

static bool is_wanted(Dump *dump)
{
    Walk *walk = dump->walk;
    if (dump->options->only != OFFSET_NONE)
        return walk->cursor->offset == dump->options->only;
    return !dump->options->filter ||
           store_filter_passes(&dump->store_filter, walk->cursor, &walk->transaction);
}

/* What is cut short may have been about to be prepared, and not every format can show the cut. */
static bool would_pass_for_committed(Dump *dump)
{
    Walk *walk = dump->walk;
    const ExportFormat *format = dump->options->format;
    if (walk->transaction.state != TRANSACTION_CUT_SHORT || !format || !format->hides_holes)
        return false;
    const WireFormat *wire = cursor_seek(walk->cursor, walk->transaction.first)
                                 ? wire_format_of(walk->cursor->frame.format)
                                 : NULL;
    return wire && wire->prepares_unannounced;
}

/* BEGIN and COMMIT are kept around what matches. */
static bool write_transaction(Dump *dump)
{
    Walk *walk = dump->walk;
    Cursor *cursor = walk->cursor;
    bool begun = false;
    if (would_pass_for_committed(dump)) {
        walk->left_out++;
        return true;
    }
    while (!dump->is_stopped && walk_next_event(walk)) {
        StoreOffset offset = cursor->offset;
        if (cursor->event.kind == EVENT_COMMIT ? !begun : !is_wanted(dump))
            continue;
        if (!begun && offset != walk->transaction.first &&
            !(cursor_seek(cursor, walk->transaction.first) && dump->write_event(dump) &&
              cursor_seek(cursor, offset)))
            return false;
        begun = true;
        dump->counts->holes +=
            cursor->event.kind == EVENT_GAP || cursor->event.kind == EVENT_UNDECODABLE;
        if (!dump->write_event(dump))
            return false;
    }
    dump->counts->transactions += begun && walk->transaction.grouping != GROUPING_LONE;
    return true;
}

static bool has_reached_limit(const Dump *dump)
{
    return dump->options->has_limit && dump->counts->transactions >= dump->options->limit;
}

static bool run(Dump *dump)
{
    Walk *walk = dump->walk;
    dump->store_filter = store_filter_create(walk->cursor->store, dump->options->filter);
    bool written = true;
    while (written && !dump->is_stopped && !has_reached_limit(dump) && walk_next_transaction(walk))
        written = (!dump->enter || dump->enter(dump)) && write_transaction(dump) &&
                  (walk->error.message || dump->pause(dump, !walk_has_more(walk)));
    dump->counts->left_out = walk->left_out;
    dump->counts->unjudged = dump->store_filter.unjudged;
    store_filter_free(&dump->store_filter);
    return written;
}

static bool drain(Dump *dump, bool flush)
{
    Buffer *out = &dump->exporter.out;
    if (out->length < WRITE_SIZE && !flush)
        return true;
    bool written = (!out->length || fwrite(out->data, out->length, 1, dump->file) == 1) &&
                   fflush(dump->file) == 0;
    buffer_clear(out);
    return written || FAIL(dump->error, "could not write the output: %s", strerror(errno));
}

/* A follower has no exit status to tell by, and its reader would go on replaying. */
static bool stop_if_incomplete(Dump *dump)
{
    const Walk *walk = dump->walk;
    dump->is_stopped = dump->exporter.unreplayable && walk->owns_stream &&
                       stream_source(walk->stream)->options.follow;
    return dump->is_stopped;
}

static bool enter_guard(Dump *dump)
{
    Walk *walk = dump->walk;
    bool entered =
        sql_guard_enter(dump->options->guard, &walk->transaction,
                        store_relations(walk->cursor->store), &dump->exporter, dump->error);
    stop_if_incomplete(dump);
    return entered;
}

static bool write_text(Dump *dump)
{
    Walk *walk = dump->walk;
    const DumpOptions *options = dump->options;
    if (dump->recall)
        recall_fill(dump->recall, walk->cursor);
    const Event *event = cursor_event(walk->cursor);
    if (options->guard && !sql_guard_check(options->guard, event, &dump->exporter, dump->error))
        return false;
    if (dump->masker)
        event = masker_mask(dump->masker, event);
    options->format->write(&dump->exporter, &walk->transaction, event);
    if (stop_if_incomplete(dump) && walk->transaction.grouping != GROUPING_LONE)
        buffer_add(&dump->exporter.out, "ROLLBACK;\n");
    return drain(dump,
                 !walk->transaction.whole && walk->cursor->next == walk->cursor->extent.end_offset);
}

static void pass_on_notice(Observer *observer, const char *text)
{
    observer_notice(CONTAINER_OF(observer, Dump, observer)->caller, "%s", text);
}

/* DDL that no row follows shows only in the catalog. */
static void check_while_idle(Observer *observer, const char *activity)
{
    Dump *dump = CONTAINER_OF(observer, Dump, observer);
    Walk *walk = dump->walk;
    const SourceStatus *status = &walk->status.source;
    if (dump->caller->waiting)
        dump->caller->waiting(dump->caller, activity);
    if (!status->caught_up || !stream_source(walk->stream)->options.follow)
        return;
    if (!sql_guard_pass(dump->options->guard, status->read_upto, false, &dump->exporter,
                        dump->error) ||
        !drain(dump, true) || stop_if_incomplete(dump))
        walk_end(walk);
}

static bool run_guarded(Dump *dump)
{
    Walk *walk = dump->walk;
    dump->caller = walk->observer;
    dump->observer = (Observer){pass_on_notice, check_while_idle, dump->caller->cancel};
    dump->enter = enter_guard;
    walk->observer = &dump->observer;
    bool written = run(dump) && !dump->error->message;
    walk->observer = dump->caller;
    if (!written || walk->error.message || dump->is_stopped || has_reached_limit(dump))
        return written;
    return sql_guard_pass(dump->options->guard, walk->status.source.read_upto, true,
                          &dump->exporter, dump->error);
}

static Masker *start_masking(const Dump *dump)
{
    const DumpOptions *options = dump->options;
    return options->mask.is_on
               ? masker_create(&options->mask, store_info(dump->walk->cursor->store),
                               options->filter)
               : NULL;
}

static void finish_masking(Dump *dump)
{
    dump->counts->unused_names = dump->masker ? masker_count_unused_names(dump->masker) : 0;
    masker_free(dump->masker);
    buffer_free(&dump->masked);
}

bool dump_text(Walk *walk, const DumpOptions *options, FILE *file, DumpCounts *counts, Error *error)
{
    Store *store = walk->cursor->store;
    Dump dump = {walk,
                 options,
                 counts,
                 error,
                 .write_event = write_text,
                 .pause = drain,
                 .exporter.info = store_info(store),
                 .file = file};
    dump.recall = options->recall || options->format->recalls ? recall_create(store) : NULL;
    dump.masker = start_masking(&dump);
    if (dump.masker)
        dump.exporter.info = masker_info(dump.masker);
    walk->enters_open = walk->owns_stream && stream_source(walk->stream)->never_retracts &&
                        !options->format->needs_whole && !options->filter;
    walk->cursor->reads_final_only = walk->enters_open;
    bool written = (options->guard ? run_guarded(&dump) : run(&dump)) && drain(&dump, true);
    counts->unreplayable = dump.exporter.unreplayable;
    finish_masking(&dump);
    recall_free(dump.recall);
    exporter_free(&dump.exporter);
    return written;
}

static bool open_recorder(Dump *dump)
{
    if (dump->recorder)
        return true;
    Store *store = dump->walk->cursor->store;
    if (dump->options->replaces)
        unlink(dump->path);
    const StreamInfo *info = dump->masker ? masker_info(dump->masker) : store_info(store);
    RelationSet *relations = dump->masker ? masker_relations(dump->masker) : store_relations(store);
    dump->recorder = recorder_create(dump->path, info, relations, dump->error);
    return dump->recorder;
}

static bool write_frame(Dump *dump)
{
    dump->has_frames = true;
    Cursor *cursor = dump->walk->cursor;
    Frame frame = dump->masker ? images_frame_of(masker_mask(dump->masker, cursor_event(cursor)),
                                                 &dump->masked)
                               : *cursor_frame(cursor);
    return open_recorder(dump) && recorder_put(dump->recorder, &frame, dump->error);
}

static bool sync_when_due(Dump *dump, bool idle)
{
    if (!dump->recorder || (!idle && clock_ms() < dump->next_sync))
        return true;
    dump->next_sync = clock_ms() + SYNC_INTERVAL_MS;
    return recorder_sync(dump->recorder, dump->error);
}

bool dump_recording(Walk *walk, const DumpOptions *options, const char *path, DumpCounts *counts,
                    Error *error)
{
    Dump dump = {
        walk,        options, counts, error, .write_event = write_frame, .pause = sync_when_due,
        .path = path};
    walk->takes_undecided = true;
    dump.masker = start_masking(&dump);
    /* An old file stays until the source has proved readable. */
    bool written = (options->replaces || open_recorder(&dump)) && run(&dump);
    bool between_transactions = walk->offset >= walk->transaction.end;
    if (walk->error.message && !dump.has_frames) {
        if (dump.recorder)
            unlink(path);
    } else if (written && between_transactions) {
        written = open_recorder(&dump) && recorder_sync(dump.recorder, error);
    }
    recorder_close(dump.recorder);
    finish_masking(&dump);
    return written;
}
