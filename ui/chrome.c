#include "ui/chrome.h"

#include "ui/header.h"
#include "ui/views/views.h"

enum {
    TAB_ROW = 1,
    LAST_RANK = 9,
    SMALLEST_WIDTH = 20,
    SMALLEST_HEIGHT = 6,
    HINT_GAP = 3
};

static const ViewKind *current_tab(const App *app)
{
    for (size_t i = app->views.count; i--;) {
        const ViewKind *kind = app->views.items[i]->kind;
        if (kind && kind->tab)
            return kind;
    }
    return NULL;
}

/* Gives the tab that covers column `x`. */
static const ViewKind *add_tabs(const App *app, Line *line, bool is_brief, int x)
{
    const ViewKind *found = NULL;
    for (size_t i = 0; view_kind_at(i); i++) {
        const ViewKind *kind = view_kind_at(i);
        if (!kind->tab || !view_kind_applies(kind, app))
            continue;
        bool is_current = kind == current_tab(app);
        Style style = is_current ? STYLE_CURRENT_TAB : STYLE_QUIET;
        int start = line->width;
        line_add(line, style, " %s ", key_name(kind->key).text);
        if (is_current || !is_brief)
            line_add(line, style, "%s ", kind->tab);
        line_pad(line, line->width + !is_brief);
        if (x >= start && x < line->width)
            found = kind;
    }
    return found;
}

/* The names of the other tabs give way to the status. */
static bool tabs_are_brief(const App *app)
{
    Line line = line_start(app->status.limit);
    add_tabs(app, &line, false, 0);
    bool is_brief = line.is_cut || line.width + app->status.width >= line.limit;
    line_free(&line);
    return is_brief;
}

const ViewKind *chrome_tab_at(const App *app, int y, int x)
{
    Line line = line_start(app->status.limit);
    const ViewKind *tab = y == TAB_ROW ? add_tabs(app, &line, tabs_are_brief(app), x) : NULL;
    line_free(&line);
    return tab;
}

static void draw_tabs(App *app, Rect area)
{
    Line line = line_start(area.width);
    add_tabs(app, &line, tabs_are_brief(app), 0);
    line_pad(&line, MAX(line.width + 1, area.width - app->status.width - 1));
    line_add_line(&line, &app->status);
    screen_put(&app->screen, area, 0, &line, BACKDROP_NONE);
}

static void add_hint(Line *line, const Binding *binding)
{
    line_pad(line, line->width + (line->width ? HINT_GAP : 1));
    line_add(line, STYLE_TITLE, "%s ", key_name(binding->keys[0]).text);
    line_add(line, STYLE_QUIET, "%s", binding->hint);
}

/* As many as fit, with the way out last. */
static void add_hints(const App *app, Line *line)
{
    const Binding *way_out = NULL;
    int room = line->limit;
    for (int rank = 0; rank <= LAST_RANK; rank++)
        for (size_t i = 0; binding_at(i); i++) {
            const Binding *binding = binding_at(i);
            if (!binding->hint || binding->rank != rank || !(binding->contexts & app_contexts(app)))
                continue;
            room -= (int)(strlen(key_name(binding->keys[0]).text) + 1 + strlen(binding->hint)) +
                    (line->width ? HINT_GAP : 1);
            if (room >= 0 && binding->action == ACTION_CLOSE)
                way_out = binding;
            else if (room >= 0)
                add_hint(line, binding);
        }
    if (way_out)
        add_hint(line, way_out);
}

/* Gives the cursor's column, or -1. */
static int draw_footer(App *app, Rect area)
{
    Line line = line_start(area.width);
    int cursor = -1;
    if (app->prompt.label) {
        line_add(&line, STYLE_TITLE, " %s", app->prompt.label);
        cursor = editor_render(&app->editor, &line);
    } else if (app->progress) {
        line_add(&line, STYLE_UPDATE, " %s", app->progress);
        line_add(&line, STYLE_QUIET, "  Esc cancels");
    } else {
        add_hints(app, &line);
    }
    screen_put(&app->screen, area, 0, &line, BACKDROP_NONE);
    return cursor;
}

/* Messages lie over the view, so that nothing in it moves. */
static void draw_message(App *app, Rect area, int cursor)
{
    if (app->points_at_mistake) {
        Line line = line_start(area.width);
        line_pad(&line, cursor);
        line_add(&line, STYLE_WARNING, "↓");
        screen_put(&app->screen, rect_take_bottom(&area, 1), 0, &line, BACKDROP_BAR);
    }
    Prose hint = {0};
    if (app->prompt.hint)
        report_add(&hint.report, TONE_NOTE, "%s", app->prompt.hint);
    Prose *shown = app->message.report.count ? &app->message : &hint;
    int rows = MIN(prose_wrap(shown, area.width), (2 * area.height + 2) / 3);
    prose_draw(shown, &app->screen, rect_take_bottom(&area, rows), BACKDROP_BAR);
    prose_free(&hint);
}

void chrome_draw(App *app)
{
    Rect area = screen_begin_frame();
    line_free(&app->status);
    app->status = line_start(area.width);
    if (!app->views.count || area.width < SMALLEST_WIDTH || area.height < SMALLEST_HEIGHT) {
        Line line = line_start(area.width);
        line_add(&line, STYLE_PLAIN, "Window too small");
        screen_put(&app->screen, area, 0, &line, BACKDROP_NONE);
        screen_end_frame(-1, 0);
        return;
    }
    header_draw(app, rect_take_top(&area, 1));
    Rect tab_area = rect_take_top(&area, 1);
    Rect footer = rect_take_bottom(&area, 1);
    header_draw_banner(app, &area);
    Rect body = area;
    if (app->options.side_panel)
        app->options.side_panel->draw(app->options.side_panel, &body);
    View *view = ARRAY_LAST(app->views);
    app->screen.highlight = app->search;
    view->ops->draw(view, body);
    app->screen.highlight = NULL;
    draw_tabs(app, tab_area);
    int cursor = draw_footer(app, footer);
    draw_message(app, app->prompt.label ? area : body, cursor);
    screen_end_frame(cursor < 0 ? -1 : footer.y, MAX(cursor, 0));
}
