#include "ui/views/undo.h"

#include "base/private_file.h"
#include "export/undo/undo.h"
#include "ui/views/pager.h"

#include <errno.h>

enum {
    PREVIEW_BYTES = 64 << 10,
    MOST_COPIED = (1 << 20) + 1
};

typedef struct UndoView {
    Pager pager;
    bool is_due;

    /* The task's while it runs. */
    ViewTask task;
    Excerpt excerpt;
    const char *filter;
    bool recalls;
    bool is_partial;
    FILE *script; /* may be NULL */
    UndoCounts counts;
} UndoView;

static bool make_script(ViewTask *task)
{
    UndoView *self = CONTAINER_OF(task, UndoView, task);
    const Excerpt *excerpt = &self->excerpt;
    Attachment *attachment = excerpt->attachment;
    StoreExtent extent = store_extent(attachment->store);
    UndoOptions options = {.recall = self->recalls, .partial = self->is_partial};
    Transaction transaction;
    bool is_all = excerpt->scope == SCOPE_STREAM;
    if (!is_all && !(store_transaction(attachment->store, excerpt->transaction, &transaction) &&
                     transaction.whole))
        return FAIL(&task->error,
                    "the transaction is still arriving, or has been dropped from the store");
    int descriptor = temporary_file_create();
    self->script = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (!self->script)
        return FAIL(&task->error, "could not create a temporary file: %s", strerror(errno));
    if (is_all) {
        options.filter = self->filter ? filter_parse(self->filter, NULL, &task->error) : NULL;
    } else {
        options.first = excerpt->scope == SCOPE_CHANGE ? excerpt->offset : transaction.first;
        options.end = excerpt->scope == SCOPE_CHANGE ? excerpt->offset + 1 : transaction.end;
    }
    Walk walk = walk_borrow(attachment->stream, is_all ? extent.first : excerpt->transaction,
                            extent.whole_end, &task->observer);
    bool written = undo_write(&walk, &options, self->script, &self->counts, &task->error);
    filter_free(options.filter);
    return walk_finish(&walk, &task->error) && written;
}

static Buffer read_script(const UndoView *self, size_t most)
{
    Buffer text = {0};
    rewind(self->script);
    text.length = fread(buffer_reserve(&text, most), 1, most, self->script);
    return text;
}

/* The preview leaves out the checks before and after the statements, which blank lines set off. */
static void add_preview(const UndoView *self, Report *report)
{
    Buffer text = read_script(self, PREVIEW_BYTES);
    Slice rest = buffer_slice(&text);
    for (int section = 0; rest.length && section < 2;) {
        Slice line = slice_split(&rest, '\n');
        if (!line.length) {
            section++;
            report_gap(report);
        } else if (section == 1) {
            report_add(report, TONE_CODE, "%.*s", SLICE_ARGS(line));
        } else if (slice_skip(&line, "-- ")) {
            report_add(report, report->count ? TONE_WARNING : TONE_HEADING, "%.*s",
                       SLICE_ARGS(line));
        }
    }
    report_add(
        report, TONE_NOTE,
        "%sy copies the whole script with its checks, and w writes it. Nothing has been run.",
        rest.length ? "" : "… ");
    buffer_free(&text);
}

static void show(UndoView *self)
{
    static const char *const scopes[] = {[SCOPE_CHANGE] = "the change",
                                         [SCOPE_TRANSACTION] = "the transaction",
                                         [SCOPE_STREAM] = "the whole stream"};
    Report report = {0};
    if (self->task.succeeded)
        add_preview(self, &report);
    else
        report_add_error(&report, &self->task.error);
    if (self->counts.left && !self->task.succeeded)
        report_add(&report, TONE_NOTE, "Here, c stands for --recall and P for --partial.");
    bool is_filtered = self->excerpt.scope == SCOPE_STREAM && self->filter;
    replace_string(&self->pager.title,
                   xformat("Undo %s%s%s",
                           is_filtered ? "the filtered stream" : scopes[self->excerpt.scope],
                           self->recalls ? " · with recalled values" : "",
                           self->is_partial ? " · partly" : ""));
    pager_show(&self->pager, report);
}

static void discard(UndoView *self)
{
    task_cancel(&self->task);
    if (self->script)
        fclose(self->script);
    self->script = NULL;
    self->counts = (UndoCounts){0};
    self->task.succeeded = self->pager.view.borrows_store = false;
}

static bool work(View *view, int64_t deadline)
{
    UndoView *self = (UndoView *)view;
    if (self->is_due && !attachment_is_loading(view->attachment)) {
        self->is_due = false;
        view->borrows_store = true;
        task_start(&self->task, make_script, &view->app->wakeup);
    }
    if (task_collect(&self->task)) {
        view->borrows_store = false;
        show(self);
    }
    if (self->task.thread || self->is_due)
        app_show_progress(view->app, self->task.started,
                          self->is_due ? "reading the stream first" : "writing the script");
    return false;
}

static bool submit(App *app, void *owner, const char *text, Error *error)
{
    UndoView *self = owner;
    char *path = typed_path(text);
    int descriptor = *path ? private_file_create(path, error) : -1;
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file) {
        rewind(self->script);
        char block[BUFSIZ];
        for (size_t length; !feof(self->script) && !ferror(self->script) &&
                            (length = fread(block, 1, sizeof block, self->script));)
            fwrite(block, 1, length, file);
        bool is_whole = !ferror(file) && !ferror(self->script);
        if (fclose(file) == 0 && is_whole)
            app_say(app, TONE_GOOD, "Wrote the script to \"%s\".", path);
        else
            error_set(error, ERROR_FAILED, "could not write file \"%s\": %s", path,
                      strerror(errno));
    }
    free(path);
    return !error->message;
}

static void hand_out(UndoView *self, Action action)
{
    App *app = self->pager.view.app;
    if (self->task.thread || !self->task.succeeded) {
        app_say(app, TONE_TEXT, "There is no script.");
    } else if (action == ACTION_COPY) {
        Buffer text = read_script(self, MOST_COPIED);
        copy_to_clipboard(app, buffer_slice(&text), "the script");
        buffer_free(&text);
    } else if (may_leave_unmasked(app)) {
        app_ask(app, (Prompt){"Write the script to: ", NULL, TOPIC_FILE, self, submit}, NULL);
    }
}

static bool act(View *view, Action action)
{
    UndoView *self = (UndoView *)view;
    Excerpt *excerpt = &self->excerpt;
    if (action == ACTION_COPY || action == ACTION_WRITE) {
        hand_out(self, action);
        return true;
    }
    if (action != ACTION_SCOPE && action != ACTION_RECALL && action != ACTION_PARTIAL)
        return pager_act(view, action);
    discard(self);
    if (action == ACTION_SCOPE)
        excerpt->scope = excerpt->scope == SCOPE_STREAM ? excerpt->narrowest : excerpt->scope + 1;
    self->recalls ^= action == ACTION_RECALL;
    self->is_partial ^= action == ACTION_PARTIAL;
    self->is_due = true;
    return true;
}

static void close_view(View *view)
{
    discard((UndoView *)view);
    pager_close(view);
}

View *undo_view_create(App *app, Excerpt excerpt)
{
    static const ViewOps ops = {pager_draw, act, .work = work, .close = close_view};
    UndoView *self = pager_allocate(sizeof *self, &ops, app, excerpt.attachment, IN_UNDO, "Undo");
    self->excerpt = excerpt;
    self->filter = excerpt.attachment->filter;
    self->is_due = true;
    return &self->pager.view;
}
