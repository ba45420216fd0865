#include "ui/app/app.h"

enum {
    NOTICEABLE_MS = 150,
    SECOND_MS = 1000,
    /* A viewer that nobody attends must not stay paused, and so miss changes. */
    READING_MS = 10 * 60 * SECOND_MS
};

void *view_allocate(size_t size, const ViewOps *ops, App *app, Attachment *attachment,
                    Context context)
{
    View *view = xcalloc(1, size);
    *view = (View){ops, app, attachment, context};
    return view;
}

void app_open(App *app, View *view)
{
    ARRAY_PUSH(app->views, view);
}

void app_close_view(App *app)
{
    View *view = app->views.items[--app->views.count];
    if (app->prompt.owner == view)
        app_close_prompt(app);
    view->ops->close(view);
    free(view);
}

void app_go_home(App *app)
{
    while (app->views.count > 1)
        app_close_view(app);
}

void app_reveal(App *app, StoreOffset offset)
{
    app_go_home(app);
    View *home = app->views.items[0];
    home->ops->reveal(home, offset);
}

void app_filter(App *app, const char *filter)
{
    View *home = app->views.items[0];
    home->ops->filter(home, filter);
    app_go_home(app);
}

unsigned app_contexts(const App *app)
{
    Context front = ARRAY_LAST(app->views)->context;
    const Panel *panel = app->options.side_panel;
    return panel && front != IN_DIALOG ? front | panel->context : front;
}

bool app_borrows_store(const App *app)
{
    bool borrows = app->task != NULL;
    for (size_t i = 0; i < app->views.count; i++)
        borrows |= app->views.items[i]->borrows_store;
    return borrows;
}

StoreOffset app_keeps_from(App *app)
{
    if (app_borrows_store(app))
        return 0;
    int64_t attended_ms = app->last_input + READING_MS - clock_ms();
    if (attended_ms <= 0)
        return OFFSET_NONE;
    StoreOffset oldest = OFFSET_NONE;
    for (size_t i = 0; i < app->views.count; i++) {
        View *view = app->views.items[i];
        if (view->ops->reads_from)
            oldest = MIN(oldest, view->ops->reads_from(view));
    }
    if (oldest != OFFSET_NONE)
        app_wake_in(app, attended_ms);
    return oldest;
}

void app_say(App *app, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    report_free(&app->message.report);
    report_add(&app->message.report, tone, "%s", text);
    free(text);
}

void app_complain(App *app, const Error *error)
{
    report_free(&app->message.report);
    report_add_error(&app->message.report, error);
}

void app_show_progress(App *app, int64_t since, const char *doing)
{
    int64_t elapsed = clock_ms() - since;
    if (elapsed < NOTICEABLE_MS) {
        app_wake_in(app, NOTICEABLE_MS - elapsed);
        return;
    }
    replace_string(&app->progress,
                   xformat("%s… %s", doing,
                           elapsed < SECOND_MS ? "" : label_duration(elapsed / SECOND_MS).text));
    app_wake_in(app, SECOND_MS - elapsed % SECOND_MS);
}

void app_wake_in(App *app, int64_t milliseconds)
{
    int64_t then = clock_ms() + milliseconds;
    app->wake_at = app->wake_at ? MIN(app->wake_at, then) : then;
}

void app_ask(App *app, Prompt prompt, const char *text)
{
    app_close_prompt(app);
    app->prompt = prompt;
    app->editor.history = prompt.topic == TOPIC_NONE ? NULL : &app->histories[prompt.topic];
    editor_insert(&app->editor, slice_of(text));
}

void app_close_prompt(App *app)
{
    app->prompt = (Prompt){0};
    app->points_at_mistake = false;
    editor_free(&app->editor);
}

static bool is_writing_file(const App *app)
{
    return app->task && app->task->writes_file;
}

bool app_is_over(const App *app)
{
    return app->is_quitting && !is_writing_file(app);
}

void app_start_task(App *app, AppTask *app_task, bool (*work)(ViewTask *task))
{
    if (is_writing_file(app)) {
        app_say(app, TONE_WARNING,
                "A file is still being written. Wait, or press Esc to cancel it.");
        app_task->finish(app_task, NULL);
        free(app_task);
        return;
    }
    app_cancel_task(app);
    app->task = app_task;
    task_start(&app_task->task, work, &app->wakeup);
}

void app_cancel_task(App *app)
{
    if (!app->task)
        return;
    task_cancel(&app->task->task);
    app->task->finish(app->task, NULL);
    free(app->task);
    app->task = NULL;
}

const char *app_keep(App *app, const char *text)
{
    string_list_add(&app->kept, xstrdup(text));
    return ARRAY_LAST(app->kept);
}
