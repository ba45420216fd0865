#include "ui/views/advance.h"

#include "admin/advance.h"
#include "ui/views/excerpt.h"
#include "ui/views/pager.h"

#include <strings.h>

typedef struct AdvanceView {
    Pager pager;
    char *saved_in;
    _Atomic(char *) news; /* from the task, for the screen to take */

    /* The task's while it runs. */
    ViewTask task;
    SourceOptions source;
    AdvanceRequest request;
    Stream *stream;
    AdvancePlan plan;
    char *path;
} AdvanceView;

static bool make_plan(ViewTask *task)
{
    AdvanceView *self = CONTAINER_OF(task, AdvanceView, task);
    return advance_plan(&self->source, &self->request, self->stream, &task->observer, &self->plan,
                        &task->error);
}

static bool save(ViewTask *task)
{
    AdvanceView *self = CONTAINER_OF(task, AdvanceView, task);
    return advance_save(&self->plan, self->path, &task->error);
}

static void note_wait(Observer *observer, const char *text)
{
    AdvanceView *self = CONTAINER_OF(observer, AdvanceView, task.observer);
    free(atomic_exchange(&self->news, xstrdup(text)));
    wakeup_raise(&self->pager.view.app->wakeup);
}

static bool execute(ViewTask *task)
{
    AdvanceView *self = CONTAINER_OF(task, AdvanceView, task);
    task->observer.notice = note_wait;
    return advance_execute(&self->plan, &task->observer, &task->error);
}

static bool submit(App *app, void *owner, const char *text, Error *error)
{
    AdvanceView *self = owner;
    Slice answer = slice_trim(slice_of(text));
    if (answer.length == 3 && strncasecmp(answer.data, "yes", 3) == 0) {
        task_start(&self->task, execute, &app->wakeup);
    } else if (slice_skip(&answer, "save ")) {
        replace_string(&self->path, typed_path(answer.data));
        task_start(&self->task, save, &app->wakeup);
    } else {
        return FAIL(error, "nothing was consumed: type yes to advance, or press Esc");
    }
    return true;
}

static void cancel(App *app, void *owner)
{
    app_close_view(app);
    app_say(app, TONE_TEXT, "Nothing was consumed.");
}

static void ask(AdvanceView *self)
{
    Report preview = {0};
    advance_plan_describe(&self->plan, &preview);
    report_gap(&preview);
    if (self->saved_in)
        report_add(&preview, TONE_GOOD, "These changes are saved in \"%s\".", self->saved_in);
    else
        report_add(&preview, TONE_TEXT, "To keep a recording of them first, type: save FILE");
    report_add(&preview, TONE_TEXT, "An advance cannot be undone. Esc cancels.");
    pager_show(&self->pager, preview);
    app_ask(self->pager.view.app, (Prompt){"Type yes to advance: ", .owner = self, submit, cancel},
            NULL);
}

static void conclude(AdvanceView *self, bool has_moved)
{
    App *app = self->pager.view.app;
    char *outcome = advance_describe_outcome(&self->plan);
    if (has_moved)
        stream_note_advance(self->stream, self->plan.consumer.confirmed);
    app_say(app, TONE_GOOD, "%s: %s.", has_moved ? "Advanced" : "Nothing to consume", outcome);
    free(outcome);
    self->pager.view.is_finished = true;
}

static void take_result(AdvanceView *self)
{
    const ViewTask *task = &self->task;
    if (task->work == save) {
        if (task->succeeded)
            replace_string(&self->saved_in, xstrdup(self->path));
        else
            app_complain(self->pager.view.app, &task->error);
        ask(self);
    } else if (!task->succeeded) {
        Report refusal = {0};
        report_add_error(&refusal, &task->error);
        pager_show(&self->pager, refusal);
    } else if (task->work == execute || advance_plan_is_empty(&self->plan)) {
        conclude(self, task->work == execute);
    } else {
        ask(self);
    }
}

static bool work(View *view, int64_t deadline)
{
    AdvanceView *self = (AdvanceView *)view;
    char *news = atomic_exchange(&self->news, NULL);
    if (news)
        app_say(view->app, TONE_TEXT, "%s", news);
    free(news);
    if (task_collect(&self->task))
        take_result(self);
    if (self->task.thread) {
        const char *doing = "advancing";
        if (self->task.work == make_plan)
            doing = "counting what would go";
        else if (self->task.work == save)
            doing = "saving";

        app_show_progress(view->app, self->task.started, doing);
    }
    return false;
}

static void call_off(AdvanceView *self)
{
    task_interrupt(&self->task);
    if (self->task.succeeded)
        conclude(self, true);
    else
        app_complain(self->pager.view.app, &self->task.error);
}

static void close_view(View *view)
{
    AdvanceView *self = (AdvanceView *)view;
    if (self->task.thread && self->task.work == execute)
        call_off(self);
    task_cancel(&self->task);
    free(self->news);
    advance_plan_free(&self->plan);
    free(self->path);
    free(self->saved_in);
    pager_close(view);
}

static const char *objection_to(const App *app, const Attachment *attachment,
                                const Transaction *transaction)
{
    if (app->options.read_only)
        return "This viewer was started with --read-only.";
    if (attachment->info->no_advance_reason)
        return attachment->info->no_advance_reason;
    if (!transaction)
        return attachment_is_loading(attachment) ? "Nothing has been read yet." : NULL;
    if (transaction->grouping == GROUPING_SNAPSHOT)
        return "A snapshot is not part of the stream.";
    if (transaction->number < attachment->extent.era_start)
        return "The source's positions have started again since this transaction.";
    return transaction->whole ? NULL : "The transaction is still arriving.";
}

void advance_view_open(App *app, Attachment *attachment, const Transaction *transaction,
                       const Event *event)
{
    static const ViewOps ops = {pager_draw, .work = work, .close = close_view};
    const char *objection = objection_to(app, attachment, transaction);
    if (objection) {
        app_say(app, TONE_WARNING, "Cannot advance. %s", objection);
        return;
    }
    AdvanceView *self = pager_allocate(sizeof *self, &ops, app, attachment, IN_DIALOG, "Advance");
    self->pager.view.borrows_store = true;
    self->source = attachment->source->options;
    self->stream = attachment->stream;
    self->request = (AdvanceRequest){TARGET_ALL, .force = self->source.force,
                                     .filter = attachment->filter, .keeps_changes = true};
    if (transaction) {
        bool splits = transaction->grouping == GROUPING_BATCH &&
                      (event_is_row_change(event->kind) || event->kind == EVENT_UNDECODABLE);
        self->request.kind = TARGET_POSITION;
        self->request.value = splits ? event->position : transaction->position;
    }
    task_start(&self->task, make_plan, &app->wakeup);
    app_open(app, &self->pager.view);
}
