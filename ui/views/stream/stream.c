/* The stream: transactions above, the selected change below. */
#include "ui/views/advance.h"
#include "ui/views/attach.h"
#include "ui/views/detail.h"
#include "ui/views/excerpt.h"
#include "ui/views/history.h"
#include "ui/views/reports.h"
#include "ui/views/stream/filtering.h"
#include "ui/views/stream/open_pane.h"
#include "ui/views/stream/seek.h"
#include "ui/views/stream/state.h"
#include "ui/views/stream/timeline.h"
#include "ui/views/undo.h"
#include "ui/views/verify/verify.h"

typedef struct StreamView {
    View view;
    Timeline timeline;
    Detail detail;
    OpenPane open;
    OpenPlace awaited; /* the selection, on its way from there into the stream */
    bool has_chosen;   /* the selection among those; otherwise it is there for want of another */
    Seek seek;
    Excerpt excerpt;
    int64_t filtering_since; /* 0 once the filter has caught up */
} StreamView;

static void set_filter(StreamView *self, const char *text, Filter *filter)
{
    App *app = self->view.app;
    self->view.attachment->filter = filter ? app_keep(app, text) : NULL;
    if (filter)
        *filter_interruption(filter) = app->by_user;
    outline_set_filter(&self->timeline.outline, filter);
    self->filtering_since = filter ? clock_ms() : 0;
}

static void go_to(StreamView *self, StoreOffset offset)
{
    App *app = self->view.app;
    Outline *outline = &self->timeline.outline;
    if (outline->matches && !outline_shows(outline, offset)) {
        set_filter(self, NULL, NULL);
        app_say(app, TONE_TEXT, "The filter hid that, so it is cleared. f and Up bring it back.");
    }
    self->view.attachment->follows = false;
    self->view.list = NULL;
    self->open.selected.xid = 0;
    timeline_reveal(&self->timeline, offset);
}

static void finish_seek(StreamView *self)
{
    App *app = self->view.app;
    Seek *seek = &self->seek;
    if (seek->found != OFFSET_NONE)
        go_to(self, seek->found);
    if (seek->found == OFFSET_NONE && seek->kind == SEEK_CHANGE)
        app_say(app, TONE_TEXT, "There is no %s change.", seek->backward ? "earlier" : "later");
    else if (seek->found == OFFSET_NONE && !seek->is_from_log)
        app_say(app, TONE_WARNING, "Not found%s: %s",
                attachment_is_loading(self->view.attachment) ? " in what is read so far" : "",
                seek->text);
    else if (seek->is_nearest)
        app_say(app, TONE_TEXT, "Nothing is at %s itself. This comes next.", seek->text);
    else if (seek->has_wrapped)
        app_say(app, TONE_TEXT, "The search went on from the %s.", seek->backward ? "end" : "top");
    seek_clear(seek);
}

static void tend_open(StreamView *self)
{
    View *view = &self->view;
    OpenPane *open = &self->open;
    Row row;
    OpenPlace departed = {0};
    open_pane_refresh(open, &departed);
    if (departed.xid && self->has_chosen)
        self->awaited = departed;
    if (self->awaited.xid &&
        (view->attachment->follows ||
         timeline_reveal_committed(&self->timeline, self->awaited.xid, self->awaited.row)))
        self->awaited.xid = 0;
    bool has_committed = timeline_selection(&self->timeline, &row);
    if (has_committed && (view->attachment->follows || !self->has_chosen))
        open->selected.xid = 0;
    if (!has_committed && !self->awaited.xid && (!open->selected.xid || !self->has_chosen))
        open_pane_select_newest(open);
    self->has_chosen &= open->selected.xid != 0;
    if (!open->selected.xid && view->list == &open->sides.list)
        view->list = NULL;
}

static bool work(View *view, int64_t deadline)
{
    StreamView *self = (StreamView *)view;
    Attachment *attachment = view->attachment;
    Timeline *timeline = &self->timeline;
    if (attachment->status.state == STREAM_LIVE && !attachment->extent.end && !timeline->is_placed)
        attachment->follows = timeline->is_placed = true;
    uint64_t generation = timeline->outline.cursor->extent.generation;
    bool is_filtered = timeline_refresh(timeline, deadline, attachment->follows);
    if (generation != timeline->outline.cursor->extent.generation)
        seek_clear(&self->seek);
    tend_open(self);
    if (is_filtered && self->filtering_since) {
        self->filtering_since = 0;
        timeline_prefer_change(timeline);
    }
    if (self->seek.kind != SEEK_NONE && (is_filtered || self->seek.kind == SEEK_CHANGE) &&
        seek_continue(&self->seek, &timeline->outline, deadline))
        finish_seek(self);
    if (self->filtering_since)
        stream_state_show_progress(view, self->filtering_since, "filtering",
                                   matches_progress(timeline->outline.matches).scanned);
    else if (self->seek.kind != SEEK_NONE)
        stream_state_show_progress(view, self->seek.started, "searching", self->seek.at);
    return !is_filtered || self->seek.kind != SEEK_NONE;
}

/* Brings the lower pane up to date. False if there are no rows. */
static bool show_selection(StreamView *self, Row *row)
{
    if (!timeline_selection(&self->timeline, row))
        return false;
    StoreOffset sole = outline_sole_event(&self->timeline.outline, row);
    detail_show(&self->detail, sole == OFFSET_NONE ? row->offset : sole, &row->transaction,
                row->run);
    return self->detail.offset != OFFSET_NONE;
}

static void draw(View *view, Rect area)
{
    StreamView *self = (StreamView *)view;
    App *app = view->app;
    stream_state_draw_filter(view, self->timeline.outline.matches, &area);
    Row row;
    bool has_committed = show_selection(self, &row);
    bool is_in_open = self->open.selected.xid;
    Backdrop selection = view->list ? BACKDROP_RESTING : BACKDROP_SELECTED;
    /* One more is for the consumer's position. */
    int rows =
        self->open.list.count ? area.height : timeline_count_rows(&self->timeline, area.height) + 1;
    if (is_in_open)
        open_pane_draw_selection(&self->open, view, &area);
    else if (has_committed)
        detail_draw(&self->detail, view, &area, (size_t)rows);
    open_pane_draw(&self->open, &app->screen, &area, selection);
    if (has_committed)
        timeline_draw(&self->timeline, &app->screen, area, is_in_open ? BACKDROP_NONE : selection);
    else
        stream_state_draw_empty(view, self->filtering_since, area);
    stream_state_add_status(view, self->timeline.seen_changes);
}

static bool submit_filter(App *app, void *owner, const char *text, Error *error)
{
    size_t mistake = 0;
    Filter *filter = slice_trim(slice_of(text)).length ? filter_parse(text, &mistake, error) : NULL;
    if (error->message) {
        app->editor.cursor = mistake;
        app->points_at_mistake = true;
        return false;
    }
    set_filter(owner, text, filter);
    return true;
}

static void complete_filter(App *app, void *owner)
{
    filtering_complete(app, store_relations(((View *)owner)->attachment->store));
}

static bool submit_target(App *app, void *owner, const char *text, Error *error)
{
    StreamView *self = owner;
    if (!slice_trim(slice_of(text)).length)
        return true;
    if (!seek_start_target(&self->seek, text, self->view.attachment->info->positions, error))
        return false;
    if (self->seek.is_from_log && self->view.attachment->source->kind->can_reread)
        app_open(app, explain_view_create(app, self->view.attachment, text));
    return true;
}

/* Esc undoes one thing at a time, the latest first. Ctrl-C only stops what is running. */
static bool back_out(StreamView *self, Action action)
{
    App *app = self->view.app;
    if (self->seek.kind != SEEK_NONE || self->filtering_since) {
        seek_clear(&self->seek);
        if (self->filtering_since)
            set_filter(self, NULL, NULL);
        app_say(app, TONE_TEXT, "Cancelled.");
    } else if (action == ACTION_INTERRUPT) {
        return false;
    } else if (self->view.list) {
        self->view.list = NULL;
    } else if (app->search) {
        replace_string(&app->search, NULL);
    } else {
        set_filter(self, NULL, NULL);
    }
    return true;
}

static bool act_on_stream(StreamView *self, Action action)
{
    App *app = self->view.app;
    switch (action) {
    case ACTION_FILTER:
        app_ask(app,
                (Prompt){"Filter: ",
                         "table:orders op:u,d xid:741 since:10m changed:status amount>1000 "
                         "note~REGEX word · ! negates · nothing clears",
                         TOPIC_FILTER, self, submit_filter, .tab = complete_filter},
                self->view.attachment->filter);
        return true;
    case ACTION_GO_TO:
        app_ask(app,
                (Prompt){
                    "Go to: ", "an xid, an LSN, a sequence number, a time, or a subscriber's error",
                    TOPIC_GO_TO, self, submit_target},
                NULL);
        return true;
    case ACTION_FOLLOW:
        self->view.attachment->follows = !self->view.attachment->follows;
        self->view.list = NULL;
        return true;
    case ACTION_FOLD_ALL:
        outline_toggle_all(&self->timeline.outline);
        return true;
    case ACTION_BACK:
    case ACTION_INTERRUPT:
        return back_out(self, action);
    default:
        return attach_act(&self->view, action);
    }
}

static void toggle_fold(StreamView *self, const Row *row)
{
    outline_set_fold(&self->timeline.outline, row->transaction.number, !row->is_folded);
    self->timeline.selected = row->transaction.first;
    self->view.attachment->follows = false;
    self->view.list = NULL;
}

static void keep_selection(StreamView *self, Action action)
{
    View *view = &self->view;
    self->excerpt = excerpt_at(view->attachment, self->detail.cursor,
                               view->list ? detail_column(&self->detail, view) : SIZE_MAX);
    if (action == ACTION_COPY_STREAM || (action == ACTION_WRITE && !view->list))
        self->excerpt.scope = SCOPE_STREAM;
    if (action == ACTION_WRITE)
        excerpt_write(view->app, &self->excerpt);
    else
        excerpt_copy(view->app, self->excerpt);
}

static bool act_on_row(StreamView *self, const Row *row, Action action)
{
    View *view = &self->view;
    App *app = view->app;
    switch (action) {
    case ACTION_NEXT_CHANGE:
    case ACTION_PREVIOUS_CHANGE:
        seek_start_near(&self->seek, SEEK_CHANGE, NULL, row->offset, action != ACTION_NEXT_CHANGE);
        return true;
    case ACTION_SEARCH_NEXT:
    case ACTION_SEARCH_PREVIOUS:
        if (!view->list)
            seek_start_near(&self->seek, SEEK_TEXT, app->search, row->offset,
                            action != ACTION_SEARCH_NEXT);
        return !view->list;
    case ACTION_FOLD:
        toggle_fold(self, row);
        return true;
    case ACTION_OPEN:
        if (row->kind == EVENT_BEGIN && !view->list)
            toggle_fold(self, row);
        else if (!detail_act(&self->detail, view, action))
            view->list = &self->detail.sides.list;
        return true;
    case ACTION_ONLY_TABLE:
    case ACTION_HIDE_TABLE:
    case ACTION_ONLY_ROW:
        filtering_narrow(view, cursor_event(self->detail.cursor), action);
        return true;
    case ACTION_HISTORY:
        history_view_open(app, self->view.attachment, self->detail.cursor);
        return true;
    case ACTION_ARRIVAL:
        verify_view_open_row(app, self->view.attachment, self->detail.cursor);
        return true;
    case ACTION_UNDO:
        app_open(app, undo_view_create(
                          app, excerpt_at(view->attachment, self->detail.cursor, SIZE_MAX)));
        return true;
    case ACTION_ADVANCE:
        advance_view_open(app, self->view.attachment, &row->transaction,
                          &self->detail.cursor->event);
        return true;
    case ACTION_COPY:
    case ACTION_COPY_STREAM:
    case ACTION_WRITE:
        keep_selection(self, action);
        return true;
    default:
        return detail_act(&self->detail, view, action) ||
               panes_act(view, NULL, &self->detail.sides, action);
    }
}

static bool act_on_open(StreamView *self, Action action)
{
    View *view = &self->view;
    OpenPane *open = &self->open;
    static const Action refused[] = {ACTION_ADVANCE,    ACTION_HISTORY,     ACTION_ARRIVAL,
                                     ACTION_COPY,       ACTION_COPY_STREAM, ACTION_WRITE,
                                     ACTION_RAW,        ACTION_UNDO,        ACTION_ONLY_TABLE,
                                     ACTION_HIDE_TABLE, ACTION_ONLY_ROW};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (action == refused[i]) {
            app_say(view->app, TONE_WARNING,
                    "That is for what has committed. \"cdcscope dump --uncommitted\" prints these "
                    "rows.");
            return true;
        }
    if (action == ACTION_FIRST && !view->list && timeline_move(&self->timeline, action)) {
        open->selected.xid = 0;
    } else if (!view->list && open_pane_act(open, action)) {
        if (!open->selected.xid)
            timeline_move(&self->timeline, ACTION_LAST);
    } else if (action == ACTION_OPEN) {
        view->list = &open->sides.list;
    } else {
        return panes_act(view, NULL, &open->sides, action);
    }
    view->attachment->follows = false;
    self->has_chosen = true;
    return true;
}

static bool act(View *view, Action action)
{
    StreamView *self = (StreamView *)view;
    App *app = view->app;
    Row row;
    if (act_on_stream(self, action))
        return true;
    self->awaited.xid = 0;
    bool has_committed = show_selection(self, &row);
    if (self->open.selected.xid && (has_committed || action != ACTION_ADVANCE))
        return act_on_open(self, action);
    bool is_down = action == ACTION_DOWN || action == ACTION_PAGE_DOWN;
    if (is_down && !view->list && timeline_is_at_end(&self->timeline) &&
        open_pane_enter(&self->open)) {
        self->has_chosen = true;
        view->attachment->follows = false;
        return true;
    }
    if (!has_committed) {
        /* With nothing pending, an advance still frees WAL. */
        if (action == ACTION_ADVANCE && !self->view.attachment->filter)
            advance_view_open(app, self->view.attachment, NULL, NULL);
        return false;
    }
    bool changes_transaction =
        action == ACTION_NEXT_TRANSACTION || action == ACTION_PREVIOUS_TRANSACTION;
    if ((!view->list || changes_transaction) && timeline_move(&self->timeline, action)) {
        self->view.attachment->follows &= action == ACTION_LAST;
        seek_clear(&self->seek);
        view->list = NULL;
        return true;
    }
    bool is_done = act_on_row(self, &row, action);
    self->view.attachment->follows &= !view->list;
    return is_done;
}

static void point(View *view, int y, int x, bool selects)
{
    StreamView *self = (StreamView *)view;
    OpenPane *open = &self->open;
    panes_point(view, NULL, open->selected.xid ? &open->sides : &self->detail.sides, y, x, selects);
    bool is_on_committed = selects && !view->list && timeline_click(&self->timeline, y, x);
    if (is_on_committed)
        open->selected.xid = 0;
    if (view->list || is_on_committed || (selects && open_pane_click(open, y, x))) {
        view->attachment->follows = false;
        self->has_chosen = true;
    }
}

static void close_view(View *view)
{
    StreamView *self = (StreamView *)view;
    seek_clear(&self->seek);
    detail_free(&self->detail);
    open_pane_free(&self->open);
    timeline_free(&self->timeline);
}

static StoreOffset reads_from(View *view)
{
    StreamView *self = (StreamView *)view;
    Row selected;
    bool is_reading = !view->attachment->follows && timeline_selection(&self->timeline, &selected);
    return is_reading ? selected.offset : OFFSET_NONE;
}

static void reveal(View *view, StoreOffset offset)
{
    go_to((StreamView *)view, offset);
}

static void apply_filter(View *view, const char *filter)
{
    Error error = {0};
    set_filter((StreamView *)view, filter, filter_parse(filter, NULL, &error));
    editor_remember(&view->app->histories[TOPIC_FILTER], filter);
    error_clear(&error);
}

static View *create(App *app, Attachment *attachment)
{
    static const ViewOps ops = {draw,       act,        point,  work,
                                close_view, reads_from, reveal, apply_filter};
    StreamView *self = view_allocate(sizeof *self, &ops, app, attachment, IN_STREAM);
    self->timeline = timeline_create(attachment);
    self->open = open_pane_create(attachment);
    self->detail = detail_create(attachment->store);
    return &self->view;
}

const ViewKind stream_view = {"stream", '1', "the stream", "Stream", create, .needs_stream = true};
