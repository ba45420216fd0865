#include "ui/dispatch.h"

#include "ui/chrome.h"
#include "ui/term/terminal.h"
#include "ui/views/help.h"
#include "ui/views/views.h"

enum {
    WHEEL_ROWS = 3
};

static void perform(App *app, Action action);

static bool submit_search(App *app, void *owner, const char *text, Error *error)
{
    replace_string(&app->search, *text ? xstrdup(text) : NULL);
    if (app->search)
        perform(app, ACTION_SEARCH_NEXT);
    return true;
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

/* The panel has the first say, then the view. */
static bool offer(App *app, Action action)
{
    View *view = ARRAY_LAST(app->views);
    Panel *panel = app->options.side_panel;
    if (panel && panel->act(panel, action))
        return true;
    return view->ops->act && view->ops->act(view, action);
}

static void perform(App *app, Action action)
{
    bool cancels = action == ACTION_BACK || action == ACTION_INTERRUPT;
    bool searches = action == ACTION_SEARCH_NEXT || action == ACTION_SEARCH_PREVIOUS;
    if (cancels && app->task) {
        app_cancel_task(app);
        app_say(app, TONE_TEXT, "Cancelled.");
    } else if (searches && !app->search) {
        app_say(app, TONE_TEXT, "There is no search yet. Press / to start one.");
    } else if (!offer(app, action)) {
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
    Action action = action_for_key(key, app_contexts(app));
    const ViewKind *kind = view_kind_for_key(key);
    if (action != ACTION_NONE)
        perform(app, action);
    else if (ARRAY_LAST(app->views)->context == IN_DIALOG)
        return;
    else if (kind)
        view_kind_open(kind, app);
    else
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
    bool may_switch = is_click && view->context != IN_DIALOG;
    const ViewKind *tab = may_switch ? chrome_tab_at(app, input->y, input->x) : NULL;
    if (tab)
        view_kind_open(tab, app);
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
    app->last_input = clock_ms();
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
