#include "ui/views/history.h"

#include "store/history.h"
#include "ui/event/event_line.h"
#include "ui/views/detail.h"
#include "ui/views/excerpt.h"
#include "ui/views/stream/state.h"

typedef struct HistoryView {
    View view;
    List list;
    History history;
    Detail detail;
    Cursor *cursor;
    Recall *recall;
    Line title;
    Excerpt excerpt;
    StoreOffset opened_on; /* OFFSET_NONE once it is selected */
    int64_t scanning_since;
} HistoryView;

static bool seek_version(HistoryView *self, size_t index, Transaction *transaction)
{
    return index < self->list.count &&
           cursor_seek(self->cursor, self->history.versions.items[index]) &&
           store_transaction(self->cursor->store, self->cursor->transaction, transaction);
}

static void render(List *list, size_t row, Line *line)
{
    HistoryView *self = CONTAINER_OF(list, HistoryView, list);
    Transaction transaction;
    if (!seek_version(self, row, &transaction))
        return;
    recall_fill(self->recall, self->cursor);
    line_pad(line, 1);
    transaction_line_add_head(line, &transaction);
    line_pad(line, line->width + 2);
    event_line_add_kind(line, self->cursor->event.kind);
    if (event_is_row_change(self->cursor->event.kind))
        event_line_add_values(line, &self->cursor->event);
}

static bool work(View *view, int64_t deadline)
{
    HistoryView *self = (HistoryView *)view;
    History *history = &self->history;
    size_t dropped_before = history->dropped;
    bool is_done = history_extend(history, deadline);
    self->list.selected -= MIN(self->list.selected, history->dropped - dropped_before);
    cursor_sync(self->cursor);
    self->list.count = history->reached_start ? history->versions.count : 0;
    for (size_t i = 0; i < self->list.count && self->opened_on != OFFSET_NONE; i++)
        if (history->versions.items[i] == self->opened_on) {
            self->list.selected = i;
            self->opened_on = OFFSET_NONE;
        }
    if (is_done)
        self->scanning_since = 0;
    else if (self->scanning_since)
        stream_state_show_progress(view, self->scanning_since, "looking for later versions",
                                   history->scan_offset);
    return !is_done;
}

static bool show_selection(HistoryView *self)
{
    Transaction transaction;
    bool exists = seek_version(self, self->list.selected, &transaction);
    if (exists)
        detail_show(&self->detail, self->cursor->offset, &transaction, 1);
    return exists && self->detail.offset != OFFSET_NONE;
}

static void draw(View *view, Rect area)
{
    HistoryView *self = (HistoryView *)view;
    const Screen *screen = &view->app->screen;
    bool has_focus = view->list == &self->list;
    if (show_selection(self))
        detail_draw(&self->detail, view, &area, self->list.count + 1);
    Line title = line_start(area.width);
    line_add_line(&title, &self->title);
    screen_put_title(screen, rect_take_top(&area, 1), &title,
                     label_plural(self->list.count, "version").text, has_focus);
    list_draw(&self->list, screen, area, has_focus ? BACKDROP_SELECTED : BACKDROP_RESTING);
}

static bool act(View *view, Action action)
{
    HistoryView *self = (HistoryView *)view;
    bool is_below = view->list != &self->list;
    if (!show_selection(self))
        return false;
    self->excerpt = excerpt_at(view->attachment, self->detail.cursor,
                               is_below ? detail_column(&self->detail, view) : SIZE_MAX);
    if (action == ACTION_OPEN && !is_below)
        app_reveal(view->app, self->detail.offset);
    else if (action == ACTION_NEXT_CHANGE || action == ACTION_PREVIOUS_CHANGE)
        list_move(&self->list, action == ACTION_NEXT_CHANGE ? ACTION_DOWN : ACTION_UP);
    else if (action == ACTION_COPY)
        excerpt_copy(view->app, self->excerpt);
    else if (action == ACTION_WRITE)
        excerpt_write(view->app, &self->excerpt);
    else
        return detail_act(&self->detail, view, action) ||
               panes_act(view, &self->list, &self->detail.sides, action);
    return true;
}

static void point(View *view, int y, int x, bool selects)
{
    HistoryView *self = (HistoryView *)view;
    panes_point(view, &self->list, &self->detail.sides, y, x, selects);
}

static StoreOffset reads_from(View *view)
{
    const HistoryView *self = (HistoryView *)view;
    bool has_selection = self->list.selected < self->list.count;
    return has_selection ? self->history.versions.items[self->list.selected] : OFFSET_NONE;
}

static void close_view(View *view)
{
    HistoryView *self = (HistoryView *)view;
    history_free(&self->history);
    detail_free(&self->detail);
    recall_free(self->recall);
    cursor_close(self->cursor);
    line_free(&self->title);
}

void history_view_open(App *app, Attachment *attachment, Cursor *cursor)
{
    static const ViewOps ops = {draw, act, point, work, close_view, reads_from};
    const Event *change = cursor_event(cursor);
    if (!event_is_row_change(change->kind)) {
        app_say(app, TONE_TEXT, "Only a row has a history. J selects the next row change.");
        return;
    }
    if (!cursor->row_tag) {
        app_say(app, TONE_TEXT, "No key says which row this is, so it has no history.%s",
                attachment->source->kind->is_server
                    ? ""
                    : " --key names the key of a capture or a changelog.");
        return;
    }
    HistoryView *self = view_allocate(sizeof *self, &ops, app, attachment, IN_HISTORY);
    self->view.list = &self->list;
    self->list = (List){render, .has_cursor = true};
    self->history = history_start(cursor->store, cursor->offset);
    self->detail = detail_create(cursor->store);
    self->cursor = cursor_open(cursor->store);
    self->recall = recall_create(cursor->store);
    self->opened_on = cursor->offset;
    self->scanning_since = clock_ms();
    self->title = line_start(app->status.limit);
    line_add(&self->title, STYLE_TITLE, "History of ");
    event_line_add_table(&self->title, change->relation, true);
    line_add(&self->title, STYLE_QUIET, " · ");
    event_line_add_key(&self->title, change);
    app_open(app, &self->view);
}
