#include "ui/views/attach.h"

#include "ui/views/pager.h"
#include "ui/views/reports.h"
#include "ui/views/stream/stream.h"

typedef struct Opening {
    AppTask app_task;
    SourceOptions options;
    Source *source;
} Opening;

typedef struct Picker {
    Pager pager;
    SourceOptions options;
    ErrorKind question;
} Picker;

void attach_source(App *app, Source *source)
{
    app_close_prompt(app);
    while (app->views.count)
        app_close_view(app);
    attachment_stop(&app->attachment);
    app->options.source = source->options;
    app->attachment = attachment_start(source, app->options.max_store);
    app_open(app, stream_view_create(app));
    if (app->options.filter)
        stream_view_filter(app, app->options.filter);
}

static bool open_source(ViewTask *task)
{
    Opening *opening = (Opening *)task;
    opening->source = source_open(&opening->options, task->observer.cancel, &task->error);
    return opening->source;
}

static void finish_opening(AppTask *app_task, App *app)
{
    Opening *opening = (Opening *)app_task;
    if (!app) {
        source_close(opening->source);
    } else if (opening->source) {
        attach_source(app, opening->source);
    } else if (error_is_choice(&app_task->task.error)) {
        report_free(&app->message.report);
        attach_offer_choices(app, &opening->options, &app_task->task.error);
    }
}

static void reopen(App *app, SourceOptions options)
{
    Opening *opening = xcalloc(1, sizeof *opening);
    *opening = (Opening){{.doing = "attaching", .finish = finish_opening}, options};
    app_start_task(app, &opening->app_task, open_source);
}

void attach_slot(App *app, const char *name)
{
    const SourceOptions *now = &app->options.source;
    if (app->attachment.stream && now->slot && strcmp(now->slot, name) == 0) {
        app_go_home(app);
        return;
    }
    /* What was said about one slot is not about another. */
    SourceOptions options = app->attachment.stream ? (SourceOptions){now->connection} : *now;
    options.slot = name;
    options.follow = options.in_slot_database = true;
    reopen(app, options);
}

static void choose(Picker *picker, const char *choice)
{
    App *app = picker->pager.view.app;
    SourceOptions options = picker->options;
    if (picker->question == ERROR_CHOOSE_CHANGELOG)
        options.changelog = app_keep(app, choice);
    else
        options.publications = app_keep(app, choice);
    reopen(app, options);
}

static bool act_in_picker(View *view, Action action)
{
    Picker *picker = (Picker *)view;
    if (action != ACTION_OPEN)
        return pager_act(view, action);
    if (pager_link(&picker->pager))
        choose(picker, pager_link(&picker->pager));
    return true;
}

static Report list_choices(const Error *choice)
{
    Report report = {0};
    Buffer all = {0};
    bool is_publication = choice->kind == ERROR_CHOOSE_PUBLICATION;
    report_add(&report, TONE_NOTE, "%s", choice->message);
    for (size_t i = 0; i < choice->choices.count; i++) {
        const char *name = choice->choices.items[i];
        buffer_add(&all, i ? "," : "");
        size_t start = all.length;
        buffer_add_quoted(&all, slice_of(name), '"');
        report_add(&report, TONE_ROW, "  %s", name)->link =
            xstrdup(is_publication ? buffer_string(&all) + start : name);
    }
    if (is_publication)
        report_add(&report, TONE_ROW, "  (all of them)")->link = buffer_take(&all);
    buffer_free(&all);
    return report;
}

void attach_offer_choices(App *app, const SourceOptions *options, const Error *choice)
{
    static const ViewOps ops = {pager_draw, act_in_picker, .close = pager_close};
    if (choice->kind == ERROR_CHOOSE_SLOT) {
        app_open(app, slots_view_create(app));
        return;
    }
    Picker *picker = pager_allocate(
        sizeof *picker, &ops, app, IN_PICKER,
        choice->kind == ERROR_CHOOSE_CHANGELOG ? "Choose a changelog" : "Choose a publication");
    picker->options = *options;
    picker->question = choice->kind;
    pager_show(&picker->pager, list_choices(choice));
    app_open(app, &picker->pager.view);
}

static void toggle_consumed(App *app)
{
    const Attachment *attachment = &app->attachment;
    SourceOptions options = app->options.source;
    options.with_consumed = !options.with_consumed;
    if (app_has_server(app))
        app_say(app, TONE_TEXT, "A slot's consumed changes are gone, and cannot be read again.");
    else if (attachment->info->is_archive || !attachment->status.source.has_confirmed)
        app_say(app, TONE_TEXT, "This source marks nothing as consumed, so all of it is shown.");
    else
        reopen(app, options);
}

static void drop_older(App *app)
{
    if (app->attachment.status.state != STREAM_FULL)
        app_say(app, TONE_TEXT, "The store is not full, so nothing needs to be forgotten.");
    else if (app->task)
        app_say(app, TONE_TEXT, "Wait until the file is written, or press Esc.");
    else if (stream_drop_older_half(app->attachment.stream))
        stream_retry(app->attachment.stream);
    else
        app_say(app, TONE_WARNING,
                "One transaction fills the store. Start with a larger --max-store.");
}

bool attach_act(App *app, Action action)
{
    if (action == ACTION_SHOW_CONSUMED)
        toggle_consumed(app);
    else if (action == ACTION_DROP_OLDER)
        drop_older(app);
    else if (action == ACTION_RETRY)
        stream_retry(app->attachment.stream);
    else
        return false;
    return true;
}
