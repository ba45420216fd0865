#include "ui/views/attach.h"

#include "source/kinds.h"
#include "ui/views/pager.h"
#include "ui/views/views.h"

typedef struct Opening {
    AppTask app_task;
    SourceOptions options;
    Source *source;
} Opening;

typedef struct Picker {
    Pager pager;
    SourceOptions options;
    bool is_for_changelog;
    bool offers_to_watch;
} Picker;

void attach_source(App *app, Source *source)
{
    app_close_prompt(app);
    while (app->views.count)
        app_close_view(app);
    if (app->attachment) {
        app->options.filter = app->attachment->filter;
        app->options.follows = app->attachment->follows;
    }
    verifier_free(app->verifier);
    app->verifier = NULL;
    attachment_stop(app->attachment);
    app->options.source = source->options;
    app->source_kind = source->kind;
    app->attachment =
        attachment_start(source, app->options.max_store,
                         (Interest){true, true, app->options.uncommitted, !app->options.read_only,
                                    .in_schema = true, .in_schema_history = true});
    app->attachment->follows = app->options.follows;
    view_kind_open(view_kind_named("stream"), app);
    if (app->options.filter)
        app_filter(app, app->options.filter);
    if (app->options.view)
        view_kind_open(view_kind_named(app->options.view), app);
    app->options.view = NULL;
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
    } else if (app_task->task.error.kind == ERROR_NEEDS_CHOICE) {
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
    if (app->attachment && now->slot && name && strcmp(now->slot, name) == 0) {
        app_go_home(app);
        return;
    }
    /* What was said about one slot is not about another. */
    SourceOptions options = app->attachment ? (SourceOptions){now->connection} : *now;
    options.slot = name;
    options.temporary = !name;
    options.in_slot_database = name;
    options.follow = true;
    reopen(app, options);
}

static void choose(Picker *picker, const char *choice)
{
    App *app = picker->pager.view.app;
    SourceOptions options = picker->options;
    if (picker->offers_to_watch)
        options.temporary = true;
    else if (picker->is_for_changelog)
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
    bool is_publication = error_asks_for(choice, "publication");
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

static Report offer_to_watch(void)
{
    Report report = {0};
    report_add(&report, TONE_TEXT,
               "The server has no logical slot, so nothing holds its past changes.");
    report_gap(&report);
    report_add(&report, TONE_ROW, "  Watch it from now on")->link = xstrdup("");
    report_gap(&report);
    report_add(&report, TONE_NOTE,
               "That takes a temporary slot, which goes when you quit. --temporary does the same.");
    return report;
}

void attach_offer_choices(App *app, const SourceOptions *options, const Error *choice)
{
    static const ViewOps ops = {pager_draw, act_in_picker, .close = pager_close};
    bool wants_slot = error_asks_for(choice, "slot");
    if (wants_slot && choice->choices.count) {
        view_kind_open(view_kind_named("slots"), app);
        return;
    }
    Picker *picker =
        pager_allocate(sizeof *picker, &ops, app, NULL, IN_PICKER,
                       wants_slot ? "No slot" : label_format("Choose a %s", choice->subject).text);
    picker->offers_to_watch = wants_slot;
    picker->options = *options;
    picker->is_for_changelog = error_asks_for(choice, "changelog");
    pager_show(&picker->pager, wants_slot ? offer_to_watch() : list_choices(choice));
    app_open(app, &picker->pager.view);
}

static void toggle_consumed(App *app, const Attachment *attachment)
{
    SourceOptions options = attachment->source->options;
    options.with_consumed = !options.with_consumed;
    if (attachment->source->kind->is_server)
        app_say(app, TONE_TEXT, "A slot's consumed changes are gone, and cannot be read again.");
    else if (!attachment->status.source.has_confirmed)
        app_say(app, TONE_TEXT, "This source marks nothing as consumed, so all of it is shown.");
    else
        reopen(app, options);
}

static void drop_oldest(App *app, Attachment *attachment)
{
    if (!attachment_is_full(attachment)) {
        app_say(app, TONE_TEXT, "The store is not full, so nothing needs to be dropped.");
    } else if (app_borrows_store(app)) {
        app_say(app, TONE_TEXT, "Wait until the file is written, or press Esc.");
    } else if (stream_drop_oldest(attachment->stream, OFFSET_NONE)) {
        attachment->keeps_start = false;
        attachment->follows = true;
    } else {
        app_say(app, TONE_WARNING,
                "One transaction fills the store. Start with a larger --max-store.");
    }
}

bool attach_act(View *view, Action action)
{
    if (action == ACTION_SHOW_CONSUMED)
        toggle_consumed(view->app, view->attachment);
    else if (action == ACTION_DROP_OLDEST)
        drop_oldest(view->app, view->attachment);
    else if (action == ACTION_RETRY)
        stream_retry(view->attachment->stream);
    else
        return false;
    return true;
}
