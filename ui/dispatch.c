#include "ui/dispatch.h"

#include "ui/chrome.h"
#include "ui/term/terminal.h"
#include "ui/views/help.h"
#include "ui/views/pager.h"
#include "ui/views/reports.h"
#include "ui/views/schema/schema.h"

enum {
    WHEEL_ROWS = 3
};

unsigned dispatch_contexts(const App *app)
{
    Context front = ARRAY_LAST(app->views)->context;
    return front |
           (app->options.side_panel && front != IN_DIALOG ? app->options.side_panel->context : 0);
}

static void perform(App *app, Action action);

static bool submit_search(App *app, void *owner, const char *text, Error *error)
{
    replace_string(&app->search, *text ? xstrdup(text) : NULL);
    if (app->search)
        perform(app, ACTION_SEARCH_NEXT);
    return true;
}

static void open_tab(App *app, Action tab)
{
    if (tab == ACTION_SLOTS_TAB && !app_has_server(app)) {
        app_say(app, TONE_TEXT, "Only a PostgreSQL server has slots, and this source is a file.");
        return;
    }
    if (tab != ACTION_SLOTS_TAB && !app->attachment.stream) {
        app_say(app, TONE_TEXT, "Nothing is attached yet. Choose a row and press Enter.");
        return;
    }
    app_go_home(app);
    if (app->views.items[0]->tab == tab)
        return;
    View *view = tab == ACTION_SCHEMA_TAB    ? schema_view_create(app)
                 : tab == ACTION_BACKLOG_TAB ? backlog_view_create(app)
                                             : slots_view_create(app);
    app_open(app, view);
}

static void open_notices(App *app)
{
    Report notices = {0};
    for (size_t i = 0; i < app->notices.count; i++)
        report_add(&notices, TONE_TEXT, "%s", app->notices.items[i].text);
    if (!notices.count)
        report_add(&notices, TONE_NOTE, "There have been none.");
    app_open(app, pager_create(app, "Notices", notices));
}

static void perform_general(App *app, Action action)
{
    View *view = ARRAY_LAST(app->views);
    switch (action) {
    case ACTION_SEARCH:
        app_ask(app, (Prompt){"/", .topic = TOPIC_SEARCH, .submit = submit_search}, NULL);
        break;
    case ACTION_SEARCH_NEXT:
    case ACTION_SEARCH_PREVIOUS:
        if (!view->list || !list_find(view->list, app->search, action == ACTION_SEARCH_PREVIOUS))
            app_say(app, TONE_WARNING, "Not found: %s", app->search);
        break;
    case ACTION_STREAM_TAB:
    case ACTION_SCHEMA_TAB:
    case ACTION_BACKLOG_TAB:
    case ACTION_SLOTS_TAB:
        open_tab(app, action);
        break;
    case ACTION_DOCTOR:
        if (app->attachment.stream && app->attachment.info->is_archive)
            app_say(app, TONE_TEXT,
                    "The doctor examines a database, and this is only a file of changes.");
        else
            app_open(app, doctor_view_create(app));
        break;
    case ACTION_NOTICES:
        open_notices(app);
        break;
    case ACTION_HELP:
        app_open(app, help_view_create(app));
        break;
    case ACTION_MOUSE:
        app->options.uses_mouse = !app->options.uses_mouse;
        terminal_use_mouse(app->options.uses_mouse);
        app_say(app, TONE_TEXT, "The mouse is %s.",
                app->options.uses_mouse ? "on" : "off, so the terminal can select text");
        break;
    case ACTION_REPAINT:
        terminal_repaint();
        break;
    case ACTION_BACK:
        if (app->views.count > 1)
            app_close_view(app);
        break;
    case ACTION_CLOSE:
        if (app->views.count > 1)
            app_close_view(app);
        else
            app->is_quitting = true;
        break;
    case ACTION_INTERRUPT:
    case ACTION_QUIT:
        app->is_quitting = true;
        break;
    default:
        if (view->list)
            list_move(view->list, action);
    }
}

static void perform(App *app, Action action)
{
    View *view = ARRAY_LAST(app->views);
    Panel *side_panel = app->options.side_panel;
    if (app->task && (action == ACTION_BACK || action == ACTION_INTERRUPT)) {
        app_cancel_task(app);
        app_say(app, TONE_TEXT, "Cancelled.");
    } else if (!app->search && (action == ACTION_SEARCH_NEXT || action == ACTION_SEARCH_PREVIOUS)) {
        app_say(app, TONE_TEXT, "There is no search yet. Press / to start one.");
    } else if (!(side_panel && side_panel->act(side_panel, action)) &&
               !(view->ops->act && view->ops->act(view, action))) {
        perform_general(app, action);
    }
}

static void submit_prompt(App *app)
{
    Prompt prompt = app->prompt;
    Error error = {0};
    char *text = xstrdup(buffer_string(&app->editor.text));
    editor_remember(app->editor.history, text);
    if (!prompt.submit(app, prompt.owner, text, &error) && error.message)
        app_complain(app, &error);
    else if (app->prompt.label == prompt.label)
        app_close_prompt(app);
    error_clear(&error);
    free(text);
}

static bool press_in_prompt(App *app, int key)
{
    Prompt prompt = app->prompt;
    if (key == PRESS_ENTER) {
        submit_prompt(app);
    } else if (key == PRESS_ESCAPE || key == CONTROL('C') || key == CONTROL('G')) {
        app_close_prompt(app);
        if (prompt.cancel)
            prompt.cancel(app, prompt.owner);
    } else if (key == PRESS_TAB && prompt.tab) {
        prompt.tab(app, prompt.owner);
    } else if (!editor_press(&app->editor, key) && ARRAY_LAST(app->views)->context == IN_DIALOG) {
        perform(app, action_for_key(key, IN_DIALOG));
    }
    return !app->prompt.label || key == PRESS_ENTER;
}

static void press(App *app, int key)
{
    Action action = action_for_key(key, dispatch_contexts(app));
    if (action != ACTION_NONE)
        perform(app, action);
    else if (ARRAY_LAST(app->views)->context != IN_DIALOG)
        app_say(app, TONE_TEXT, "That key does nothing here. Press ? for help.");
}

static void paste(App *app, Slice text)
{
    while (text.length && text.data[text.length - 1] == '\n')
        text.length--;
    if (!app->prompt.label)
        app_say(app, TONE_TEXT, "Pasted text was ignored. Press :, / or f first.");
    else if (text.length + app->editor.text.length > MAX_PASTE)
        app_say(app, TONE_WARNING, "That is more than the %s that a prompt takes.",
                label_size(MAX_PASTE).text);
    else
        editor_insert(&app->editor, text);
}

static void point(App *app, const Input *input)
{
    View *view = ARRAY_LAST(app->views);
    bool is_click = input->kind == INPUT_CLICK;
    Action tab = is_click && view->context != IN_DIALOG ? chrome_tab_at(app, input->y, input->x)
                                                        : ACTION_NONE;
    if (tab != ACTION_NONE)
        perform(app, tab);
    else if (view->ops->point)
        view->ops->point(view, input->y, input->x, is_click);
    else if (is_click && view->list)
        list_click(view->list, input->y, input->x);
    for (int i = 0; !is_click && i < WHEEL_ROWS; i++)
        perform(app, input->key == PRESS_UP ? ACTION_UP : ACTION_DOWN);
}

bool dispatch_input(App *app, const Input *input)
{
    report_free(&app->message.report);
    app->points_at_mistake = false;
    if (input->kind == INPUT_PASTE)
        paste(app, input->text);
    else if (input->kind == INPUT_KEY && app->prompt.label)
        return press_in_prompt(app, input->key);
    else if (input->kind == INPUT_KEY)
        press(app, input->key);
    else if (!app->prompt.label)
        point(app, input);
    return true;
}
