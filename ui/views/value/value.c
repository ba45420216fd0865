#include "ui/views/value/value.h"

#include "store/recall.h"
#include "ui/event/event_line.h"
#include "ui/views/excerpt.h"
#include "ui/views/value/layout.h"

enum {
    QUICK_SIZE = 64 << 10 /* a smaller value is laid out before the next frame */
};

typedef struct ValueView {
    View view;
    List list;
    Cursor *cursor;
    Recall *recall;
    size_t column;
    Excerpt excerpt;
    ViewTask task;
    ValueLayout layout; /* the task's while it runs */
    ValueForm form;
    int width;
    bool is_placed;
} ValueView;

static void render(List *list, size_t row, Line *line)
{
    value_layout_render(&CONTAINER_OF(list, ValueView, list)->layout, row, line);
}

static bool holds(List *list, size_t row, const char *text)
{
    return value_layout_holds(&CONTAINER_OF(list, ValueView, list)->layout, row, slice_of(text));
}

static bool lay_out(ViewTask *task)
{
    value_layout_make(&CONTAINER_OF(task, ValueView, task)->layout, task->observer.cancel);
    return true;
}

/* Goes to where the next run of differing rows starts. */
static bool find_difference(ValueView *self, size_t from, bool backward)
{
    for (size_t row = from; row < self->list.count; row += backward ? SIZE_MAX : 1)
        if (value_layout_differs(&self->layout, row) &&
            (row == 0 || !value_layout_differs(&self->layout, row - 1))) {
            list_reveal(&self->list, row);
            return true;
        }
    return false;
}

static void take_layout(ValueView *self)
{
    self->form = self->layout.form;
    self->list.count = value_layout_count(&self->layout);
    if (!self->is_placed)
        find_difference(self, 0, false);
    self->is_placed = true;
}

static void start_layout(ValueView *self, int width)
{
    ValueLayout *layout = &self->layout;
    task_cancel(&self->task);
    self->list.count = 0;
    layout->width = self->width = width;
    if (layout->diff.before.text.length + layout->diff.after.text.length > QUICK_SIZE) {
        task_start(&self->task, lay_out, &self->view.app->wakeup);
        app_wake_in(self->view.app, 0);
        return;
    }
    value_layout_make(layout, NULL);
    take_layout(self);
}

static void show(ValueView *self, size_t column, ValueForm form)
{
    const Event *event = &self->cursor->event;
    task_cancel(&self->task);
    value_layout_free(&self->layout);
    self->layout = (ValueLayout){event_value(event, column),
                                 event_is_row_change(event->kind) &&
                                     slice_is(event->relation->columns[column].type, "bytea"),
                                 form};
    self->list = (List){render, holds};
    self->column = column;
    self->form = form;
    self->width = 0;
    self->is_placed = false;
}

static bool work(View *view, int64_t deadline)
{
    ValueView *self = (ValueView *)view;
    if (task_collect(&self->task))
        take_layout(self);
    if (self->task.thread)
        app_show_progress(view->app, self->task.started, "comparing");
    return false;
}

static void draw_title(const ValueView *self, Rect area, int list_height)
{
    static const char *const forms[] = {" · JSON", " · text", " · hex", ""};
    const Event *event = &self->cursor->event;
    Line title = line_start(area.width);
    if (event_is_row_change(event->kind)) {
        line_add_data(&title, STYLE_TITLE, event->relation->columns[self->column].name);
        line_add(&title, STYLE_QUIET, "%s · ", forms[self->form]);
        event_line_add_table(&title, event->relation, true);
        line_pad(&title, title.width + relation_has_key(event->relation));
        event_line_add_key(&title, event);
    } else {
        line_add(&title, STYLE_TITLE, "%s%s", event_name(event->kind), forms[self->form]);
    }
    screen_put_title(&self->view.app->screen, area, &title,
                     list_location(&self->list, list_height).text, true);
}

static void add_heading(Line *line, const ValuePair *pair, Side side)
{
    Value value = pair->values[side];
    line_add(line, STYLE_QUIET, "   %s ", side == SIDE_BEFORE ? "before" : "after");
    if (value.state != VALUE_SENT)
        value_text_add(line, pair, side, line->limit);
    else
        line_add(line, value.recalled ? STYLE_RECALLED : STYLE_QUIET, "(%s%s)",
                 value.recalled ? "≈ recalled, " : "", label_size(value.text.length).text);
}

static void draw_headings(const ValueView *self, Rect area)
{
    const ValueLayout *layout = &self->layout;
    EventKind kind = self->cursor->event.kind;
    ValuePair pair = {{layout->diff.before, layout->diff.after}};
    Line line = line_start(area.width);
    if (kind == EVENT_UPDATE || kind == EVENT_DELETE)
        add_heading(&line, &pair, SIDE_BEFORE);
    if (layout->is_split) {
        line_pad(&line, value_layout_divider(layout));
        line_add(&line, STYLE_QUIET, "│");
    }
    if (kind != EVENT_DELETE)
        add_heading(&line, &pair, SIDE_AFTER);
    if (layout->diff.difference == DIFFERENCE_NONE)
        line_add(&line, STYLE_QUIET, "   the same");
    screen_put(&self->view.app->screen, area, 0, &line, BACKDROP_NONE);
}

static void draw_paths(const ValueView *self, Rect *area)
{
    const ValueLayout *layout = &self->layout;
    const Comparison *comparison = &layout->comparison;
    if (layout->form != FORM_JSON || !layout->has[0] || !layout->has[1])
        return;
    Line line = line_start(area->width);
    if (comparison->path_count)
        line_add(&line, STYLE_UPDATE,
                 " %s: ", label_plural(comparison->path_count, "changed path").text);
    else
        line_add(&line, STYLE_UPDATE, " Only spacing or order differs. x shows the text.");
    for (size_t i = 0; i < comparison->paths.count; i++) {
        line_add(&line, STYLE_QUIET, i ? ", " : "");
        line_add_data(&line, STYLE_PLAIN, slice_of(comparison->paths.items[i]));
    }
    screen_put(&self->view.app->screen, rect_take_top(area, 1), 0, &line, BACKDROP_NONE);
}

static void draw(View *view, Rect area)
{
    ValueView *self = (ValueView *)view;
    Rect title = rect_take_top(&area, 1);
    if (self->width != area.width) {
        self->list.area = area;
        self->list.area.height -= 2;
        start_layout(self, area.width);
    }
    if (!self->task.thread) {
        draw_paths(self, &area);
        draw_headings(self, rect_take_top(&area, 1));
        list_draw(&self->list, &view->app->screen, area, BACKDROP_NONE);
    }
    draw_title(self, title, area.height);
}

static bool act(View *view, Action action)
{
    ValueView *self = (ValueView *)view;
    size_t columns = event_value_count(&self->cursor->event);
    bool backward = action == ACTION_PREVIOUS_CHANGE;
    self->excerpt = excerpt_at(view->attachment, self->cursor, self->column);
    if (action == ACTION_NEXT_CHANGE || backward) {
        if (!find_difference(self, self->list.selected + (backward ? SIZE_MAX : 1), backward))
            app_say(view->app, TONE_TEXT, "There is no %s difference.",
                    backward ? "earlier" : "later");
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        show(self, (self->column + (action == ACTION_RIGHT ? 1 : columns - 1)) % columns,
             FORM_BEST);
    } else if (action == ACTION_HEX) {
        show(self, self->column, self->form >= FORM_HEX ? FORM_JSON : self->form + 1);
    } else if (action == ACTION_COPY) {
        excerpt_copy(view->app, self->excerpt);
    } else if (action == ACTION_WRITE) {
        excerpt_write(view->app, &self->excerpt);
    } else {
        return false;
    }
    return true;
}

static void close_view(View *view)
{
    ValueView *self = (ValueView *)view;
    task_cancel(&self->task);
    value_layout_free(&self->layout);
    recall_free(self->recall);
    cursor_close(self->cursor);
}

View *value_view_create(App *app, Attachment *attachment, StoreOffset offset, size_t column)
{
    static const ViewOps ops = {draw, act, .work = work, .close = close_view};
    ValueView *self = view_allocate(sizeof *self, &ops, app, attachment, IN_VALUE);
    self->view.list = &self->list;
    self->cursor = cursor_open(attachment->store);
    self->recall = recall_create(attachment->store);
    if (cursor_seek(self->cursor, offset))
        recall_fill(self->recall, self->cursor);
    /* It may have been taken back since it was drawn. */
    if (self->cursor->offset != offset || column >= event_value_count(&self->cursor->event))
        self->cursor->event = (Event){.kind = EVENT_UNDECODABLE, .raw = slice_of("")};
    show(self, column, FORM_BEST);
    return &self->view;
}
