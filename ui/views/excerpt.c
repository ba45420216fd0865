#include "ui/views/excerpt.h"

#include "base/private_file.h"
#include "export/dump.h"
#include "store/recall.h"
#include "ui/term/terminal.h"
#include "ui/widgets/value_text.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_COPY = 1 << 20
};

typedef struct Writing {
    AppTask app_task;
    Stream *stream;
    Excerpt excerpt;
    const char *filter;
    const MaskOptions *mask;
    const ExportFormat *format; /* NULL for a recording */
    char *path;                 /* NULL for the clipboard */
    bool has_created;
    char *copied;
    size_t copied_length;
    DumpCounts counts;
} Writing;

static const char *const scope_names[] = {"the value", "the change", "the transaction",
                                          "the stream"};

Excerpt excerpt_at(Attachment *attachment, const Cursor *cursor, size_t column)
{
    EventKind kind = cursor->event.kind;
    Scope scope = SCOPE_CHANGE;
    if (column != SIZE_MAX)
        scope = SCOPE_VALUE;
    else if (kind == EVENT_BEGIN || kind == EVENT_COMMIT)
        scope = SCOPE_TRANSACTION;
    return (Excerpt){attachment, scope, scope, cursor->offset, column, cursor->transaction};
}

static bool refuse_size(Error *error)
{
    error_set(error, ERROR_FAILED, "that is more than the %s that can be copied",
              label_size(MAX_COPY).text);
    error_hint(error, "Press w to write it to a file.");
    return false;
}

static void copy_as_it_is(App *app, Slice text, const char *what)
{
    Error error = {0};
    if (text.length <= MAX_COPY || refuse_size(&error)) {
        terminal_copy(text);
        app_say(app, TONE_GOOD, "Copied %s (%s), if the terminal allows it.", what,
                label_size(text.length).text);
    } else {
        app_complain(app, &error);
    }
    error_clear(&error);
}

bool may_leave_unmasked(App *app)
{
    if (app->options.mask.is_on)
        app_say(app, TONE_WARNING, "That cannot be masked, and --mask was given.");
    return !app->options.mask.is_on;
}

void copy_to_clipboard(App *app, Slice text, const char *what)
{
    if (may_leave_unmasked(app))
        copy_as_it_is(app, text, what);
}

char *typed_path(const char *text)
{
    Slice path = slice_trim(slice_of(text));
    const char *home = getenv("HOME");
    return home && slice_skip(&path, "~/") ? xformat("%s/%.*s", home, SLICE_ARGS(path))
                                           : slice_dup(path);
}

static bool write_value(Writing *writing, FILE *file, Error *error)
{
    Store *store = stream_store(writing->stream);
    Cursor *cursor = cursor_open(store);
    Recall *recall = recall_create(store);
    Masker *masker =
        writing->mask->is_on ? masker_create(writing->mask, store_info(store), NULL) : NULL;
    Value value = {0};
    if (cursor_seek(cursor, writing->excerpt.offset)) {
        recall_fill(recall, cursor);
        const Event *event = masker ? masker_mask(masker, &cursor->event) : &cursor->event;
        ColumnDiff diff = event_value(event, writing->excerpt.column);
        value = cursor->event.kind == EVENT_DELETE ? diff.before : diff.after;
    }
    bool written =
        value.state == VALUE_SENT || FAIL(error, "that value %s, so it has no text",
                                          value.state == VALUE_NULL ? "is NULL" : "was not sent");
    if (written && value.text.length && fwrite(value.text.data, value.text.length, 1, file) != 1)
        written = FAIL(error, "could not write the value: %s", strerror(errno));
    masker_free(masker);
    recall_free(recall);
    cursor_close(cursor);
    return written;
}

/* Without a file it makes a recording. */
static bool write_changes(Writing *writing, FILE *file, Error *error)
{
    const Excerpt *excerpt = &writing->excerpt;
    StoreExtent extent = store_extent(stream_store(writing->stream));
    bool is_all = excerpt->scope == SCOPE_STREAM;
    if (!is_all && excerpt->transaction < extent.first)
        return FAIL(error, "the transaction has been dropped from the store");
    if (!is_all && excerpt->transaction >= extent.whole_end)
        return FAIL(error, "the transaction is still arriving");
    DumpOptions options = {writing->format,
                           is_all && writing->filter ? filter_parse(writing->filter, NULL, error)
                                                     : NULL,
                           .mask = *writing->mask,
                           .only = excerpt->scope == SCOPE_CHANGE ? excerpt->offset : OFFSET_NONE};
    Walk walk = walk_borrow(writing->stream, is_all ? extent.first : excerpt->transaction,
                            is_all ? extent.whole_end : excerpt->transaction + 1,
                            &writing->app_task.task.observer);
    bool written = file ? dump_text(&walk, &options, file, &writing->counts, error)
                        : dump_recording(&walk, &options, writing->path, &writing->counts, error);
    filter_free(options.filter);
    return walk_finish(&walk, error) && written;
}

static FILE *open_output(Writing *writing, Error *error)
{
    FILE *file = NULL;
    if (writing->path) {
        int descriptor = private_file_create(writing->path, error);
        if (descriptor < 0)
            return NULL;
        file = fdopen(descriptor, "w");
    } else {
        writing->copied = xcalloc(MAX_COPY + 1, 1);
        file = fmemopen(writing->copied, MAX_COPY + 1, "w");
    }
    if (!file)
        out_of_memory();
    return file;
}

static bool write_excerpt(ViewTask *task)
{
    Writing *writing = (Writing *)task;
    Error *error = &task->error;
    bool is_value = writing->excerpt.scope == SCOPE_VALUE;
    if (!writing->format && !is_value)
        return write_changes(writing, NULL, error);
    FILE *file = open_output(writing, error);
    if (!file)
        return false;
    writing->has_created = writing->path;
    bool written = (is_value ? write_value : write_changes)(writing, file, error);
    bool is_full = fflush(file) != 0 || ferror(file);
    writing->copied_length = (size_t)ftell(file);
    is_full |= fclose(file) != 0;
    if (is_full && !writing->path)
        return refuse_size(error);
    return written && (!is_full || FAIL(error, "could not write the file: %s", strerror(errno)));
}

static void announce(const Writing *writing, App *app)
{
    Scope scope = writing->excerpt.scope;
    if (scope != SCOPE_VALUE && writing->counts.left_out && !writing->counts.transactions) {
        app_say(app, TONE_WARNING, "That has not committed, so nothing of it was exported.");
        return;
    }
    char *what = scope == SCOPE_VALUE
                     ? xstrdup(scope_names[scope])
                     : xformat("%s%s as %s",
                               scope == SCOPE_STREAM
                                   ? label_plural(writing->counts.transactions, "transaction").text
                                   : scope_names[scope],
                               writing->mask->is_on ? ", masked," : "",
                               writing->format ? writing->format->name : "a recording");
    if (writing->path)
        app_say(app, TONE_GOOD, "Wrote %s to \"%s\".", what, writing->path);
    else
        copy_as_it_is(app, (Slice){writing->copied, writing->copied_length}, what);
    if (writing->counts.unreplayable)
        report_add(&app->message.report, TONE_WARNING, "SQL cannot express %s, which it left out.",
                   label_plural(writing->counts.unreplayable, "change").text);
    free(what);
}

static void finish(AppTask *app_task, App *app)
{
    Writing *writing = (Writing *)app_task;
    if (app && app_task->task.succeeded)
        announce(writing, app);
    else if (writing->has_created && !app_task->task.succeeded)
        unlink(writing->path);
    free(writing->path);
    free(writing->copied);
}

/* Takes ownership of `path`. */
static void start(App *app, Excerpt excerpt, const ExportFormat *format, char *path)
{
    Writing *writing = xcalloc(1, sizeof *writing);
    *writing =
        (Writing){{.doing = path ? "writing" : "copying", .finish = finish, .writes_file = path},
                  excerpt.attachment->stream,
                  excerpt,
                  excerpt.attachment->filter,
                  &app->options.mask,
                  format,
                  path};
    app_start_task(app, &writing->app_task, write_excerpt);
}

void excerpt_copy(App *app, Excerpt excerpt)
{
    start(app, excerpt, app->options.format, NULL);
}

static bool submit(App *app, void *owner, const char *text, Error *error)
{
    char *path = typed_path(text);
    if (*path && access(path, F_OK) != 0) {
        start(app, *(Excerpt *)owner, export_format_for_path(path, app->options.format), path);
        return true;
    }
    if (*path) {
        error_set(error, ERROR_FAILED, "file \"%s\" already exists", path);
        error_hint(error, "Choose another name.");
    }
    free(path);
    return !error->message;
}

static const char *label_of(const Excerpt *excerpt)
{
    static const char *const labels[] = {"Write the value to: ", "Write the change to: ",
                                         "Write the transaction to: ", "Write the stream to: "};
    if (excerpt->scope == SCOPE_STREAM && excerpt->attachment->filter)
        return "Write the filtered stream to: ";
    return labels[excerpt->scope];
}

static void change_scope(App *app, void *owner)
{
    Excerpt *excerpt = owner;
    excerpt->scope = excerpt->scope == SCOPE_STREAM ? excerpt->narrowest : excerpt->scope + 1;
    app->prompt.label = label_of(excerpt);
}

void excerpt_write(App *app, Excerpt *excerpt)
{
    StringList endings = {0};
    string_list_add(&endings, xstrdup(".cdc (a recording)"));
    for (size_t i = 0; export_format_at(i); i++)
        string_list_add(&endings, xstrdup(export_format_at(i)->extension));
    char *names = string_list_in_words(&endings, "or");
    char *hint = xformat("Tab changes what is written. The ending picks the format: %s.", names);
    app_ask(app,
            (Prompt){label_of(excerpt), app_keep(app, hint), TOPIC_FILE, excerpt, submit,
                     .tab = change_scope},
            NULL);
    free(hint);
    free(names);
    string_list_free(&endings);
}
