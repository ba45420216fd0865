/* The one loop: work, draw, sleep, take input. */
#include "ui/viewer.h"

#include "source/kinds.h"
#include "ui/chrome.h"
#include "ui/dispatch.h"
#include "ui/term/terminal.h"
#include "ui/views/attach.h"
#include "ui/views/verify/verify.h"

#include <signal.h>

enum {
    WORK_SLICE_MS = 8,
    LIVE_FRAME_MS = 16,
    BUSY_FRAME_MS = 80,
    FLOOD_CHANGES_PER_SECOND = 5000,
    RATE_DECAY_MS = 1000,
    MAX_NOTICES = 1000
};

static void take_news(App *app)
{
    Attachment *attachment = app->attachment;
    if (!attachment)
        return;
    attachment_refresh(attachment, app_keeps_from(app));
    if (attachment->rate || attachment->counted_changes != attachment->extent.changes)
        app_wake_in(app, RATE_DECAY_MS);
    for (char *notice; (notice = stream_take_notice(attachment->stream)); free(notice)) {
        app_say(app, TONE_TEXT, "%s", notice);
        if (app->notices.count < MAX_NOTICES)
            report_add(&app->notices, TONE_TEXT, "%s  %s", timestamp_local(timestamp_now()).text,
                       notice);
    }
}

static void tend_task(App *app)
{
    AppTask *app_task = app->task;
    if (app_task && task_collect(&app_task->task)) {
        app->task = NULL;
        if (!app_task->task.succeeded) {
            app_complain(app, &app_task->task.error);
            app->is_quitting = false;
        }
        app_task->finish(app_task, app);
        error_clear(&app_task->task.error);
        free(app_task);
    } else if (app_task) {
        app_show_progress(app, app_task->task.started, app_task->doing);
    }
}

/* True if some view has more to do. */
static bool work(App *app)
{
    app->wake_at = 0;
    replace_string(&app->progress, NULL);
    tend_task(app);
    verify_tend(app);
    take_news(app);
    bool has_more = false;
    for (size_t i = 0; i < app->views.count; i++) {
        View *view = app->views.items[i];
        has_more |= view->ops->work && view->ops->work(view, clock_ms() + WORK_SLICE_MS);
    }
    if (ARRAY_LAST(app->views)->is_finished)
        app_close_view(app);
    return has_more;
}

/* Nobody can read a flood, and drawing it takes more CPU than receiving it. */
static int frame_interval_ms(const Attachment *attachment)
{
    if (!attachment)
        return LIVE_FRAME_MS;
    bool is_loading = attachment_is_loading(attachment) && attachment->extent.changes;
    return is_loading || attachment->rate >= FLOOD_CHANGES_PER_SECOND ? BUSY_FRAME_MS
                                                                      : LIVE_FRAME_MS;
}

/* The stream's news is left unheard until the next frame is due, which caps the frame rate. */
static int sleep_until_needed(App *app, Terminal *terminal, bool has_more, int64_t next_frame)
{
    int64_t now = clock_ms();
    const Attachment *attachment = app->attachment;
    Wakeup *news = attachment ? stream_news(attachment->stream) : NULL;
    int64_t wake_at = has_more ? now : app->wake_at;
    bool is_flooded = attachment && attachment->rate >= 1000 / LIVE_FRAME_MS;
    if (now < next_frame && (is_flooded || wakeup_is_raised(news))) {
        wake_at = wake_at ? MIN(wake_at, next_frame) : next_frame;
        news = NULL;
    }
    int64_t timeout = wake_at ? MAX(wake_at - now, 0) : -1;
    return terminal_wait(terminal, news, (int)timeout);
}

typedef struct Attention {
    Terminal *terminal;
    bool owes_frame; /* a key has come, and its effect has not been drawn */
} Attention;

static bool is_user_waiting(void *argument)
{
    const Attention *attention = argument;
    return attention->owes_frame || terminal_needs_attention(attention->terminal);
}

/* Stops after an input that needs a frame, so that each key meets the state that the one before it
 * left. False if none did. */
static bool take_input(App *app, Terminal *terminal)
{
    for (Input input; !app_is_over(app) && terminal_read(terminal, &input);) {
        bool needs_frame = dispatch_input(app, &input);
        if (needs_frame)
            return true;
    }
    return false;
}

/* Gives the signal that ended it, or 0. */
static int run_loop(App *app, Attention *attention)
{
    Terminal *terminal = attention->terminal;
    bool had_input = true;
    int64_t drawn_at = 0;
    for (bool was_busy = false; !app_is_over(app);) {
        attention->owes_frame = had_input;
        bool has_more = work(app);
        if (app_is_over(app))
            break;
        bool stays_busy = was_busy && has_more && !had_input;
        if (!stays_busy || clock_ms() >= drawn_at + BUSY_FRAME_MS) {
            chrome_draw(app);
            drawn_at = clock_ms();
        }
        was_busy = has_more;
        int ending = sleep_until_needed(app, terminal, has_more || had_input,
                                        drawn_at + frame_interval_ms(app->attachment));
        if (ending)
            return ending;
        had_input = take_input(app, terminal);
    }
    return 0;
}

static void free_app(App *app)
{
    app_cancel_task(app);
    while (app->views.count)
        app_close_view(app);
    verifier_free(app->verifier);
    if (app->options.side_panel)
        app->options.side_panel->stop(app->options.side_panel);
    attachment_stop(app->attachment);
    app_close_prompt(app);
    for (size_t i = 0; i < COUNT_OF(app->histories); i++)
        string_list_free(&app->histories[i]);
    string_list_free(&app->kept);
    prose_free(&app->message);
    report_free(&app->notices);
    line_free(&app->status);
    free(app->views.items);
    free(app->progress);
    free(app->search);
    wakeup_destroy(&app->wakeup);
}

bool viewer_run(const ViewerOptions *options, Source *source, Error *error)
{
    App app = {.options = *options, .last_input = clock_ms()};
    wakeup_init(&app.wakeup);
    Error choice = *error;
    *error = (Error){0};
    app.source_kind = source ? source->kind : source_kind_of(&options->source, error);
    Terminal *terminal = NULL;
    if (app.source_kind)
        terminal = terminal_open(&app.wakeup, options->source.suspension, error);
    if (options->side_panel)
        options->side_panel->start(options->side_panel, &app);
    int ending = 0;
    Attention attention = {terminal};
    if (terminal) {
        app.screen = screen_start(options->theme, options->ascii || !terminal_has_unicode());
        app.by_user = (Interruption){is_user_waiting, &attention};
        terminal_use_mouse(options->uses_mouse);
        if (source)
            attach_source(&app, source);
        else
            attach_offer_choices(&app, &options->source, &choice);
        ending = run_loop(&app, &attention);
        terminal_close(terminal);
    } else {
        source_close(source);
    }
    const Attachment *attachment = app.attachment;
    if (attachment && attachment->status.state == STREAM_FAILED && attachment->extent.end == 0)
        error_copy(error, &attachment->status.error);
    free_app(&app);
    error_clear(&choice);
    if (ending)
        raise(ending);
    return !error->message;
}
