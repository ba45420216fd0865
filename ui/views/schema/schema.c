/* The migrations on a timeline, or every table's versions, with any two of those compared. */
#include "diff/schema_summary.h"
#include "ui/event/definitions.h"
#include "ui/event/event_line.h"
#include "ui/views/detail.h"
#include "ui/views/excerpt.h"
#include "ui/views/schema/lineage.h"

typedef struct SchemaView {
    View view;
    List list;
    Sides sides;
    Cursor *cursor;
    Lineage lineage;
    LiveCatalog live;
    bool has_live;
    bool wants_live;
    bool is_by_table;
    bool was_timeline;
    ARRAY(Entry) entries; /* a version past a table's last stands for the live catalog */
    Entry mark;           /* its table is 0 while there is none */
    int name_width;
    int transaction_width;
    size_t shown; /* the row that the lower pane is for */
} SchemaView;

static const Version *version_of(const SchemaView *self, Entry entry)
{
    const TableLineage *table = &self->lineage.tables.items[entry.table];
    return entry.version < table->versions.count ? &table->versions.items[entry.version] : NULL;
}

/* NULL for a table that the catalog has no longer. */
static const Relation *relation_of(const SchemaView *self, Entry entry)
{
    const Version *version = version_of(self, entry);
    return version ? version->relation : self->live.tables[entry.table].live;
}

static Label name_of(const SchemaView *self, Entry entry)
{
    return version_of(self, entry) ? label_format("v%zu", entry.version + 1) : (Label){"live"};
}

static bool is_same(Entry a, Entry b)
{
    return a.table == b.table && a.version == b.version;
}

static bool shows_timeline(const SchemaView *self)
{
    return !self->is_by_table && self->lineage.steps.count;
}

static void list_by_table(SchemaView *self)
{
    for (size_t table = 0; table < self->lineage.tables.count; table++) {
        size_t count = self->lineage.tables.items[table].versions.count;
        bool has_live = self->has_live && table < self->live.count && self->live.tables[table].seen;
        for (size_t i = 0; i < count + has_live; i++)
            ARRAY_PUSH(self->entries, (Entry){table, i});
    }
}

/* On the timeline the selection follows the newest step, until the user leaves that. */
static void list_entries(SchemaView *self, bool may_follow)
{
    List *list = &self->list;
    Entry selected = list->count ? self->entries.items[list->selected] : (Entry){0};
    bool follows = may_follow && (list->selected + 1 >= list->count || !self->was_timeline);
    self->was_timeline = shows_timeline(self);
    self->entries.count = 0;
    for (size_t i = 0; self->was_timeline && i < self->lineage.steps.count; i++)
        ARRAY_PUSH(self->entries, self->lineage.steps.items[i]);
    if (!self->was_timeline)
        list_by_table(self);
    list->count = self->entries.count;
    list->selected = self->was_timeline ? list->count - 1 : 0;
    bool is_mark_listed = false;
    for (size_t i = 0; i < list->count; i++) {
        Entry entry = self->entries.items[i];
        if (entry.table == selected.table && entry.version <= selected.version &&
            !(follows && self->was_timeline))
            list->selected = i;
        is_mark_listed |= is_same(entry, self->mark);
    }
    self->mark = is_mark_listed ? self->mark : (Entry){0};
    self->shown = SIZE_MAX;
}

static bool work(View *view, int64_t deadline)
{
    SchemaView *self = (SchemaView *)view;
    App *app = view->app;
    bool has_more = false;
    self->wants_live |= lineage_extend(&self->lineage, self->cursor, deadline, &has_more);
    if (self->wants_live) {
        self->has_live = self->wants_live = false;
        if (view->attachment->source->ops->describe)
            live_catalog_ask(&self->live, &view->attachment->source->options, &self->lineage,
                             &app->wakeup);
        list_entries(self, true);
    }
    if (task_collect(&self->live.task)) {
        self->has_live = self->live.task.succeeded;
        if (!self->has_live)
            app_complain(app, &self->live.task.error);
        list_entries(self, true);
    }
    return has_more;
}

/* NULL if none announced the version. It lasts until the cursor moves. */
static const Event *event_of(const SchemaView *self, Entry entry)
{
    const Version *version = version_of(self, entry);
    bool is_found = version && cursor_seek(self->cursor, version->event) &&
                    cursor_event(self->cursor)->kind == EVENT_SCHEMA;
    return is_found ? &self->cursor->event : NULL;
}

/* Its reason is NULL where there is no subscriber to judge by. */
static Judgement judge(const SchemaView *self, Entry entry, const Event *event)
{
    if (!self->has_live || !self->live.subscriber)
        return (Judgement){0};
    const Attachment *attachment = self->view.attachment;
    Transaction earlier = {0};
    for (uint64_t number = version_of(self, entry)->transaction;
         number > attachment->first_pending && !earlier.changes; number--)
        if (!store_transaction(attachment->store, number - 1, &earlier))
            break;
    return subscriber_schema_judge(self->live.subscriber, event,
                                   earlier.changes ? earlier.position : 0);
}

static void add_outlook(Line *line, const SchemaDiff *diff, Judgement judgement)
{
    SchemaImpact impact = schema_impact(diff);
    Outlook outlook = judgement.reason ? judgement.outlook : impact.outlook;
    if (outlook != OUTLOOK_CONTINUES)
        line_add(line, outlook == OUTLOOK_STOPS ? STYLE_WARNING : STYLE_QUIET,
                 " · %s subscriber %s", judgement.reason ? "the" : "a", outlook_name(outlook));
    schema_impact_free(&impact);
    free(judgement.reason);
}

static void add_summary(Line *line, const SchemaView *self, Entry entry)
{
    const Relation *relation = relation_of(self, entry);
    const Event *event = event_of(self, entry);
    if (!relation) {
        line_add(line, STYLE_WARNING, "the table is gone");
        return;
    }
    if (!event && version_of(self, entry)) {
        line_add(line, STYLE_QUIET, "%s",
                 relation->kind == RELATION_TABLE
                     ? label_plural(relation->column_count, "column").text
                     : relation_kind_name(relation->kind));
        return;
    }
    const Relation *previous = event ? event->previous_relation
                                     : relation_of(self, (Entry){entry.table, entry.version - 1});
    SchemaDiff diff = schema_diff(previous, relation);
    Buffer summary = {0};
    if (event)
        schema_event_add_summary(&summary, event);
    else if (diff.changes.count)
        line_add(line, STYLE_WARNING, "no row has shown this yet: ");
    else
        line_add(line, STYLE_QUIET, "the catalog has the same columns");
    if (!event)
        schema_diff_add_summary(&summary, &diff);
    line_add_data(line, STYLE_PLAIN, buffer_slice(&summary));
    if (self->view.attachment->info->engine == ENGINE_POSTGRES)
        add_outlook(line, &diff, event ? judge(self, entry, event) : (Judgement){0});
    buffer_free(&summary);
    schema_diff_free(&diff);
}

static bool are_together(const Version *a, const Version *b)
{
    return a->transaction == b->transaction || (a->xids.end && a->xids.end == b->xids.end);
}

/* A transaction that sends no rows has no time, and only the catalog names it. */
static void add_transaction(Line *line, const SchemaView *self, const Version *version)
{
    Transaction transaction = {0};
    XidRange xids = version->xids;
    bool is_stored = store_transaction(self->cursor->store, version->transaction, &transaction);
    if (xids.end - xids.first > 1)
        line_add(line, STYLE_TITLE, "%u–%u", xids.first, xids.end - 1);
    else if (xids.end)
        line_add(line, STYLE_TITLE, "%u", xids.first);
    else if (is_stored && transaction.grouping != GROUPING_LONE)
        line_add(line, STYLE_TITLE, "%s", transaction_name(&transaction).text);
    if (transaction.time && line->limit > SIDE_BY_SIDE_WIDTH)
        line_add(line, STYLE_QUIET, " %.8s", timestamp_clock(transaction.time).text);
}

static void add_name(Line *line, const SchemaView *self, const Relation *relation)
{
    int limit = line_open_field(line, MIN(self->name_width, line->limit / 4));
    if (relation)
        event_line_add_short_table(line, store_relations(self->cursor->store), relation,
                                   !slice_is(relation->schema, "public"),
                                   line->limit - line->width);
    line_close_field(line, limit);
}

static void add_version(Line *line, const SchemaView *self, Entry entry)
{
    bool is_marked = is_same(entry, self->mark);
    const char *mark = version_of(self, entry) ? "●" : "○";
    line_add(line, is_marked ? STYLE_MATCH : STYLE_SCHEMA, " %s %-4s ", is_marked ? "=" : mark,
             name_of(self, entry).text);
}

static void render_step(const SchemaView *self, size_t row, Line *line)
{
    Entry entry = self->entries.items[row];
    const Version *version = version_of(self, entry);
    bool is_first = !row || !are_together(version_of(self, self->entries.items[row - 1]), version);
    bool is_last = row + 1 == self->entries.count ||
                   !are_together(version, version_of(self, self->entries.items[row + 1]));
    static const char *const brackets[2][2] = {{"│", "└"}, {"┌", "─"}};
    if (is_first || row == self->list.top)
        add_transaction(line, self, version);
    line_pad(line, self->transaction_width + 2);
    line_add(line, STYLE_QUIET, "%s ", brackets[is_first][is_last]);
    add_name(line, self, version->relation);
    add_version(line, self, entry);
}

static void render_version(const SchemaView *self, size_t row, Line *line)
{
    Entry entry = self->entries.items[row];
    const Version *version = version_of(self, entry);
    const TableLineage *table = &self->lineage.tables.items[entry.table];
    add_name(line, self,
             entry.version == 0 || row == self->list.top ? ARRAY_LAST(table->versions).relation
                                                         : NULL);
    add_version(line, self, entry);
    int start = line->width;
    if (version && line->limit >= SIDE_BY_SIDE_WIDTH) {
        add_transaction(line, self, version);
        line_pad(line, start + self->transaction_width + 2);
    }
}

static void render(List *list, size_t row, Line *line)
{
    const SchemaView *self = CONTAINER_OF(list, SchemaView, list);
    line_pad(line, 1);
    if (self->was_timeline)
        render_step(self, row, line);
    else
        render_version(self, row, line);
    add_summary(line, self, self->entries.items[row]);
}

/* Of the rows that can be in sight. */
static void measure(SchemaView *self, Rect area)
{
    self->name_width = self->transaction_width = 0;
    size_t first = self->list.selected - MIN(self->list.selected, (size_t)area.height);
    for (size_t row = first; row < MIN(self->list.count, self->list.selected + (size_t)area.height);
         row++) {
        const Version *version = version_of(self, self->entries.items[row]);
        if (!version)
            continue;
        Line line = line_start(area.width);
        add_transaction(&line, self, version);
        int width = line.width;
        self->transaction_width = MAX(self->transaction_width, width);
        event_line_add_table(&line, version->relation,
                             !slice_is(version->relation->schema, "public"));
        self->name_width = MAX(self->name_width, line.width - width);
        line_free(&line);
    }
}

static void show_step(SchemaView *self, Entry entry, const Event *event)
{
    Judgement judgement = judge(self, entry, event);
    Audience audience = {self->view.attachment->info->engine,
                         .judgement = judgement.reason ? &judgement : NULL};
    definitions_add(&self->sides, self->sides.has_one_side ? NULL : event->previous_relation,
                    event->relation);
    schema_event_describe(event, audience, &self->sides.notes.report);
    free(judgement.reason);
}

static void show_versions(SchemaView *self, const Relation *older, const Relation *newer)
{
    Report *notes = &self->sides.notes.report;
    if (!newer) {
        report_add(notes, TONE_TEXT, "The database has no such table now.");
        return;
    }
    definitions_add(&self->sides, older, newer);
    if (!older) {
        report_add(notes, TONE_NOTE, "A change before this version does not show in the stream.%s",
                   self->view.attachment->source->options.subscription
                       ? " D compares the subscriber's tables with the publisher's."
                       : "");
        return;
    }
    SchemaDiff diff = schema_diff(older, newer);
    if (diff.changes.count)
        schema_diff_describe(&diff, (Audience){self->view.attachment->info->engine}, notes);
    schema_diff_free(&diff);
}

static void show_comparison(SchemaView *self)
{
    Sides *sides = &self->sides;
    Entry newer = self->entries.items[self->list.selected];
    Entry older = {newer.table, newer.version - (newer.version > 0)};
    if (self->mark.table == newer.table && self->mark.version != newer.version) {
        older.version = MIN(self->mark.version, newer.version);
        newer.version = MAX(self->mark.version, newer.version);
    }
    bool has_two = older.version != newer.version;
    self->shown = self->list.selected;
    sides_start(sides);
    sides->has_one_side = !has_two;
    sides->headings[SIDE_BEFORE] = name_of(self, older);
    sides->headings[SIDE_AFTER] = name_of(self, newer);
    event_line_add_table(&sides->title, relation_of(self, older), true);
    line_add(&sides->title, STYLE_TITLE, " %s%s%s", name_of(self, older).text, has_two ? " → " : "",
             has_two ? name_of(self, newer).text : "");
    const Event *event = older.version + 1 >= newer.version ? event_of(self, newer) : NULL;
    if (event)
        show_step(self, newer, event);
    else
        show_versions(self, has_two ? relation_of(self, older) : NULL, relation_of(self, newer));
}

static void draw(View *view, Rect area)
{
    SchemaView *self = (SchemaView *)view;
    const Screen *screen = &view->app->screen;
    bool is_below = view->list == &self->sides.list;
    if (!self->list.count) {
        Prose prose = {0};
        report_add(&prose.report, TONE_TEXT, "No table has appeared in the stream yet.");
        prose_draw(&prose, screen, area, BACKDROP_NONE);
        prose_free(&prose);
        return;
    }
    if (self->shown != self->list.selected)
        show_comparison(self);
    panes_draw(view, &self->sides, &area, self->list.count, "");
    measure(self, area);
    list_draw(&self->list, screen, area, is_below ? BACKDROP_RESTING : BACKDROP_SELECTED);
}

static StoreOffset start_of(const Version *version)
{
    if (!version)
        return OFFSET_NONE;
    return version->first_change != OFFSET_NONE ? version->first_change : version->event;
}

static void jump(SchemaView *self, const Version *version)
{
    if (cursor_seek(self->cursor, start_of(version)))
        app_reveal(self->view.app, start_of(version));
    else
        app_say(self->view.app, TONE_TEXT, "The stream holds no first change under that version.");
}

static void copy_statements(SchemaView *self)
{
    const Report *notes = &self->sides.notes.report;
    Buffer code = {0};
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].tone == TONE_CODE)
            buffer_printf(&code, "%s%s", code.length ? "\n" : "", notes->items[i].text);
    if (code.length)
        copy_to_clipboard(self->view.app, buffer_slice(&code), "the SQL");
    else
        app_say(self->view.app, TONE_TEXT, "This version comes with no SQL to copy.");
    buffer_free(&code);
}

static bool act(View *view, Action action)
{
    SchemaView *self = (SchemaView *)view;
    if (!self->list.count)
        return false;
    Entry entry = self->entries.items[self->list.selected];
    if (action == ACTION_MARK) {
        self->mark = is_same(entry, self->mark) ? (Entry){0} : entry;
        self->shown = SIZE_MAX;
    } else if (action == ACTION_GROUP) {
        self->is_by_table = !self->is_by_table;
        list_entries(self, false);
    } else if (action == ACTION_OPEN) {
        jump(self, version_of(self, entry));
    } else if (action == ACTION_RETRY) {
        self->wants_live = true;
    } else if (action == ACTION_COPY) {
        copy_statements(self);
    } else {
        return panes_act(view, &self->list, &self->sides, action);
    }
    return true;
}

static void point(View *view, int y, int x, bool selects)
{
    SchemaView *self = (SchemaView *)view;
    panes_point(view, &self->list, &self->sides, y, x, selects);
}

static void close_view(View *view)
{
    SchemaView *self = (SchemaView *)view;
    live_catalog_free(&self->live);
    lineage_free(&self->lineage);
    sides_free(&self->sides);
    cursor_close(self->cursor);
    free(self->entries.items);
}

static View *create(App *app, Attachment *attachment)
{
    static const ViewOps ops = {draw, act, point, work, close_view};
    SchemaView *self = view_allocate(sizeof *self, &ops, app, attachment, IN_SCHEMA);
    self->view.list = &self->list;
    self->list = (List){render, .has_cursor = true};
    self->cursor = cursor_open(attachment->store);
    return &self->view;
}

const ViewKind schema_view = {"schema", '2',    "the migrations, and the versions of each table",
                              "Schema", create, .needs_stream = true};
