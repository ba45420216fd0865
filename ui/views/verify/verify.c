#include "ui/views/verify/verify.h"

#include "diagnose/verify/changes.h"
#include "diagnose/verify/output.h"
#include "diagnose/verify/repair.h"
#include "model/change.h"
#include "ui/views/excerpt.h"
#include "ui/views/history.h"
#include "ui/views/panes.h"
#include "ui/views/verify/items.h"

#include <unistd.h>

enum {
    KEPT_ROWS = 200,
    PROGRESS_MS = 250,
    LAB_INTERVAL_MS = 400
};

typedef struct VerifyView {
    View view;
    List list;
    Sides sides;
    Prose remarks;
    Verifier *verifier; /* the app's, or its own where it shows one row */
    VerifyOptions options;
    uint64_t shown_result;
    size_t shown_item; /* SIZE_MAX for none */
    int name_width;
    int64_t due; /* of the next run; 0 for never */

    /* Of the change that it was opened on. */
    Arena arena;
    Position position;

    /* The search for the selected row in the stream. */
    Cursor *cursor;
    StoreOffset search_from; /* OFFSET_NONE unless it is going on */
    int64_t search_since;
} VerifyView;

static const Verified *result_of(const VerifyView *self)
{
    return &self->verifier->result;
}

static bool shows_one_row(const VerifyView *self)
{
    return self->options.row;
}

/* With one row, its table is not listed. */
static size_t first_listed(const VerifyView *self)
{
    return shows_one_row(self) && result_of(self)->items.count > 1;
}

static const VerifiedItem *selection(const VerifyView *self)
{
    size_t place = first_listed(self) + self->list.selected;
    return place < result_of(self)->items.count ? &result_of(self)->items.items[place] : NULL;
}

static void render(List *list, size_t index, Line *line)
{
    const VerifyView *self = CONTAINER_OF(list, VerifyView, list);
    item_add_line(line, &result_of(self)->items.items[first_listed(self) + index],
                  MIN(self->name_width, line->limit / 4));
}

static void take_result(VerifyView *self)
{
    const Verified *result = result_of(self);
    const Plan *plan = &result->verification.plan;
    self->shown_result = self->verifier->results;
    self->shown_item = SIZE_MAX;
    self->list.count = result->items.count - first_listed(self);
    self->list.selected = MIN(self->list.selected, MAX(self->list.count, 1) - 1);
    self->name_width = 1;
    for (size_t i = 0; i < plan->pairs.count; i++) {
        char *name = pair_name(&plan->pairs.items[i]);
        self->name_width = MAX(self->name_width, text_width(slice_of(name), INT16_MAX));
        free(name);
    }
    report_free(&self->remarks.report);
    report_add_all(&self->remarks.report, &result->remarks);
    if (self->view.app->options.side_panel && !shows_one_row(self))
        self->due = clock_ms() + LAB_INTERVAL_MS;
}

static bool is_about(const Event *change, const VerifiedItem *item)
{
    const TablePair *pair = item->pair;
    const Value *row = item->row.source.values ? item->row.source.values : item->row.target;
    Arena arena = {0};
    bool matches = true;
    for (size_t i = 0; matches && i < pair->key_count; i++) {
        size_t column = pair->key[i];
        size_t place = relation_find_column(change->relation,
                                            pair_column(pair, END_SOURCE, column)->name, column);
        Side side = change->kind == EVENT_DELETE ? SIDE_BEFORE : SIDE_AFTER;
        matches =
            place != SIZE_MAX &&
            slice_equal(
                stream_value(&arena, pair, column, change_key_value(change, place, side)).text,
                row[column].text);
    }
    arena_free(&arena);
    return matches;
}

static bool is_on_row(Cursor *cursor, const VerifiedItem *item)
{
    if (!event_is_row_change(cursor->event.kind))
        return false;
    char *name = relation_name(cursor->event.relation);
    bool is_of_table = string_list_has(&item->pair->stream_names, name);
    free(name);
    return is_of_table && event_is_row_change(cursor_event(cursor)->kind) &&
           is_about(&cursor->event, item);
}

/* True while it has more to search. */
static bool search_stream(VerifyView *self, int64_t deadline)
{
    App *app = self->view.app;
    Cursor *cursor = self->cursor;
    const VerifiedItem *item = selection(self);
    cursor_sync(cursor);
    StoreOffset offset = MAX(self->search_from, cursor->extent.start_offset);
    self->search_from = OFFSET_NONE;
    for (; item && item->is_row && cursor_seek(cursor, offset); offset = cursor->next) {
        if (is_on_row(cursor, item)) {
            history_view_open(app, self->view.attachment, cursor);
            return false;
        }
        if (clock_ms() >= deadline) {
            self->search_from = cursor->next;
            app_show_progress(app, self->search_since, "looking for the row in the stream");
            return true;
        }
    }
    app_say(app, TONE_TEXT,
            "The stream has no change to this row. It was last written before the stream began.");
    return false;
}

static bool has_replica_to_come(const VerifyView *self)
{
    return self->view.app->options.side_panel && access(self->options.target, F_OK) != 0;
}

static bool work(View *view, int64_t deadline)
{
    VerifyView *self = (VerifyView *)view;
    App *app = view->app;
    verifier_collect(self->verifier);
    if (self->shown_result != self->verifier->results)
        take_result(self);
    if (self->search_from != OFFSET_NONE)
        return search_stream(self, deadline);
    if (self->due && clock_ms() >= self->due && has_replica_to_come(self)) {
        self->due = clock_ms() + LAB_INTERVAL_MS;
    } else if (self->due && clock_ms() >= self->due) {
        self->due = 0;
        verifier_start(self->verifier, &self->options, &app->wakeup);
    }
    if (self->due || self->verifier->task.thread)
        app_wake_in(app, self->due ? self->due - clock_ms() : PROGRESS_MS);
    return false;
}

/* The row may be equal or behind through other changes, so the position speaks for this one. */
static void add_arrival(Line *title, const VerifyView *self)
{
    const Verified *result = result_of(self);
    const VerifiedItem *item = selection(self);
    const Marks *marks = &result->verification.marks;
    Outcome totals = verification_totals(&result->verification);
    bool is_passed = marks->applied >= self->position;
    Agreement agreement = outcome_agreement(&item->pair->outcome);
    if (agreement == AGREEMENT_UNKNOWN)
        line_add(title, STYLE_WARNING, " · cannot tell");
    else if (agreement == AGREEMENT_REFUTED)
        line_add(title, STYLE_WARNING, " · no: the target's row is wrong%s",
                 is_passed ? "" : ", and the change is still on its way");
    else if (!totals.behind)
        line_add(title, STYLE_GOOD,
                 item->is_row ? " · yes: the target has the source's row"
                              : " · yes: neither has the row now");
    else if (is_passed && marks->is_exact)
        line_add(title, STYLE_GOOD, " · yes, and a later change is on its way");
    else
        line_add(title, STYLE_UPDATE, " · not yet: the row is behind");
}

static void add_summary(Line *title, const Verified *result)
{
    static const char *const words[] = {[AGREEMENT_PROVEN] = "they agree",
                                        [AGREEMENT_UNKNOWN] = "not proven",
                                        [AGREEMENT_REFUTED] = "they differ"};
    Agreement agreement = verification_agreement(&result->verification);
    Outcome totals = verification_totals(&result->verification);
    char *counts = outcome_describe(&totals);
    line_add(title, agreement == AGREEMENT_PROVEN ? STYLE_GOOD : STYLE_WARNING, " · %s%s%s",
             words[agreement], *counts ? ": " : "", counts);
    free(counts);
}

static void add_title(Line *title, const VerifyView *self)
{
    const Verified *result = result_of(self);
    bool is_lab = self->view.app->options.side_panel;
    char *activity = is_lab && result->time ? NULL : verifier_activity(self->verifier);
    line_add(title, STYLE_TITLE, "%s",
             shows_one_row(self) ? "Did this arrive?" : "Source and target");
    if (has_replica_to_come(self)) {
        line_add(title, STYLE_UPDATE, " · there is no replica yet · A applies the stream");
    } else if (activity) {
        line_add(title, STYLE_QUIET, " · ");
        line_add_data(title, STYLE_QUIET, slice_of(activity));
    } else if (result->items.count) {
        if (shows_one_row(self))
            add_arrival(title, self);
        else
            add_summary(title, result);
        if (is_lab)
            line_add(title, STYLE_QUIET, " · A applies the stream");
    }
    free(activity);
}

static void draw(View *view, Rect area)
{
    VerifyView *self = (VerifyView *)view;
    const Screen *screen = &view->app->screen;
    const VerifiedItem *item = selection(self);
    bool has_focus = view->list == &self->list;
    if (item && self->shown_item != self->list.selected) {
        size_t place = has_focus ? 0 : self->sides.list.selected;
        self->shown_item = self->list.selected;
        sides_start(&self->sides);
        item_show(&self->sides, result_of(self), item);
        self->sides.list.selected = place;
    }
    Line title = line_start(area.width);
    add_title(&title, self);
    Rect title_area = rect_take_top(&area, 1);
    if (item) {
        panes_draw(view, &self->sides, &area, self->list.count, "");
        list_draw(&self->list, screen, area, has_focus ? BACKDROP_SELECTED : BACKDROP_RESTING);
    } else {
        prose_wrap(&self->remarks, area.width);
        prose_draw(&self->remarks, screen, area, BACKDROP_NONE);
    }
    screen_put_title(screen, title_area, &title, list_location(&self->list, area.height).text,
                     has_focus);
}

static void copy_repair(VerifyView *self, const VerifiedItem *item)
{
    const Verified *result = result_of(self);
    const VerifiedItem *rows = item->is_row ? item : &result->items.items[item->first_row];
    size_t count = item->is_row ? 1 : item->row_count;
    Buffer sql = {0};
    uint64_t statements = 0;
    repair_add_opening(&sql, &result->verification);
    for (RowState kind = ROW_EXTRA; kind <= ROW_MISSING; kind++)
        for (size_t i = 0; i < count; i++)
            if (rows[i].row.kind == kind) {
                repair_add_statement(&sql, item->pair, &rows[i].row);
                statements++;
            }
    repair_add_closing(&sql, &result->verification);
    if (!statements)
        app_say(self->view.app, TONE_TEXT, "No row needs a repair here.");
    else if (!item->is_row && statements < outcome_count_differences(&item->pair->outcome))
        app_say(self->view.app, TONE_TEXT,
                "Not all of its rows are listed. \"cdcscope verify --format sql\" prints the whole "
                "repair.");
    else
        copy_to_clipboard(
            self->view.app, buffer_slice(&sql),
            label_format("the repair of %s", label_plural(statements, "row").text).text);
    buffer_free(&sql);
}

static void start_search(VerifyView *self, const VerifiedItem *item)
{
    if (!item->is_row) {
        app_say(self->view.app, TONE_TEXT,
                "Only a row has a history. Enter goes to the table's rows.");
    } else if (!item->pair->has_key) {
        app_say(self->view.app, TONE_TEXT, "No key says which row this is, so it has no history.");
    } else {
        self->search_from = 0;
        self->search_since = clock_ms();
    }
}

static bool act(View *view, Action action)
{
    VerifyView *self = (VerifyView *)view;
    const VerifiedItem *item = selection(self);
    bool was_searching = self->search_from != OFFSET_NONE;
    bool is_stop = action == ACTION_BACK || action == ACTION_INTERRUPT;
    self->search_from = OFFSET_NONE;
    if (is_stop && was_searching)
        return true;
    if (is_stop && self->verifier->task.thread && !shows_one_row(self) &&
        !view->app->options.side_panel) {
        verifier_stop(self->verifier);
        app_say(view->app, TONE_TEXT, "Stopped. R starts again.");
    } else if (action == ACTION_RETRY) {
        self->due = clock_ms();
    } else if (!item) {
        return false;
    } else if (action == ACTION_COPY) {
        copy_repair(self, item);
    } else if (action == ACTION_HISTORY) {
        start_search(self, item);
    } else if (action == ACTION_OPEN && item->row_count) {
        list_reveal(&self->list, item->first_row);
    } else if (action == ACTION_OPEN) {
        view->list = &self->sides.list;
    } else {
        return panes_act(view, &self->list, &self->sides, action);
    }
    return true;
}

static void point(View *view, int y, int x, bool selects)
{
    VerifyView *self = (VerifyView *)view;
    panes_point(view, &self->list, &self->sides, y, x, selects);
}

static void close_view(View *view)
{
    VerifyView *self = (VerifyView *)view;
    if (shows_one_row(self))
        verifier_free(self->verifier);
    sides_free(&self->sides);
    prose_free(&self->remarks);
    arena_free(&self->arena);
    cursor_close(self->cursor);
}

static VerifyView *allocate(App *app, Attachment *attachment, Verifier *verifier)
{
    static const ViewOps ops = {draw, act, point, work, close_view};
    VerifyView *self = view_allocate(sizeof *self, &ops, app, attachment, IN_VERIFY);
    self->view.list = &self->list;
    self->list = (List){render, .has_cursor = true};
    self->verifier = verifier;
    self->options = app->options.verify;
    self->options.source = &attachment->source->options;
    self->options.kept_behind = KEPT_ROWS;
    self->cursor = cursor_open(attachment->store);
    self->search_from = OFFSET_NONE;
    self->due = verifier->results || verifier->task.thread ? 0 : clock_ms();
    sides_start(&self->sides);
    return self;
}

static View *create(App *app, Attachment *attachment)
{
    if (!app->verifier)
        app->verifier = verifier_create();
    VerifyView *self = allocate(app, attachment, app->verifier);
    /* A lesson's tables are small, and it is by seeing them whole that one learns. */
    self->options.kept_equal = app->options.side_panel ? KEPT_ROWS : 0;
    return &self->view;
}

static const char *object(const App *app)
{
    if (!app->source_kind->has_tables)
        return "Only a database can be verified, and this is a file of changes.";
    if (!app->options.verify.target && !app->options.source.subscription)
        return "There is no target to compare with. Start cdcscope with --target or "
               "--subscription.";
    return NULL;
}

const ViewKind verify_view = {"verify",           '5',    "the source beside its target",
                              "Verify",           create, .needs_stream = true,
                              .objection = object};

void verify_tend(App *app)
{
    if (!app->verifier || !verifier_collect(app->verifier) || app->options.side_panel)
        return;
    for (size_t i = 0; i < app->views.count; i++)
        if (app->views.items[i]->kind == &verify_view)
            return;
    const Verified *result = &app->verifier->result;
    const ReportLine *outcome =
        result->items.count ? &ARRAY_LAST(result->remarks) : &result->remarks.items[0];
    app_say(app, outcome->tone, "%s 5 shows it.", outcome->text);
}

void verify_view_open_row(App *app, Attachment *attachment, Cursor *cursor)
{
    const Event *change = cursor_event(cursor);
    Transaction transaction;
    if (object(app)) {
        app_say(app, TONE_TEXT, "%s", object(app));
        return;
    }
    if (!event_is_row_change(change->kind) ||
        !store_transaction(cursor->store, cursor->transaction, &transaction)) {
        app_say(app, TONE_TEXT,
                "Only a row can be looked up in the target. J selects the next row change.");
        return;
    }
    VerifyView *self = allocate(app, attachment, verifier_create());
    Value *row = arena_alloc(&self->arena, change->relation->column_count * sizeof *row);
    for (size_t column = 0; column < change->relation->column_count; column++) {
        ColumnDiff sides = change_column(change, column);
        row[column] = change->kind == EVENT_DELETE ? sides.before : sides.after;
        row[column].text = arena_copy(&self->arena, row[column].text);
    }
    self->options.row_relation = change->relation;
    self->options.row = row;
    self->options.kept_equal = 1;
    self->position = attachment->source->kind->is_server ? transaction.position : change->position;
    app_open(app, &self->view);
}
