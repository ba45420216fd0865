/* Every table's versions on a timeline, any two of them compared. */
#include "diff/schema_impact.h"
#include "ui/event/definitions.h"
#include "ui/event/event_line.h"
#include "ui/views/detail.h"
#include "ui/views/excerpt.h"
#include "ui/views/schema/lineage.h"

/* A version's index past a table's last stands for the live catalog. */
typedef struct Entry {
    size_t table;
    size_t version;
} Entry;

typedef struct SchemaView {
    View view;
    List list;
    Sides sides;
    Cursor *cursor;
    Lineage lineage;
    LiveCatalog live;
    bool has_live;
    bool wants_live;
    ARRAY(Entry) entries;
    Entry mark;   /* its table is 0 while there is none */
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

static void list_entries(SchemaView *self)
{
    Entry selected = self->list.count ? self->entries.items[self->list.selected] : (Entry){0};
    self->entries.count = self->list.selected = 0;
    for (size_t table = 0; table < self->lineage.tables.count; table++) {
        size_t count = self->lineage.tables.items[table].versions.count;
        for (size_t i = 0; count && i < count + self->has_live; i++) {
            if (table == selected.table && i <= selected.version)
                self->list.selected = self->entries.count;
            ARRAY_PUSH(self->entries, (Entry){table, i});
        }
    }
    self->list.count = self->entries.count;
    self->shown = SIZE_MAX;
    bool is_listed = false;
    for (size_t i = 0; i < self->entries.count; i++)
        is_listed |= memcmp(&self->entries.items[i], &self->mark, sizeof self->mark) == 0;
    if (!is_listed)
        self->mark = (Entry){0};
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
        list_entries(self);
    }
    if (task_collect(&self->live.task)) {
        self->has_live = self->live.task.succeeded;
        if (!self->has_live)
            app_complain(app, &self->live.task.error);
        list_entries(self);
    }
    return has_more;
}

static void add_summary(Line *line, const SchemaView *self, Entry entry)
{
    const Relation *relation = relation_of(self, entry);
    if (!relation || (entry.version == 0 && version_of(self, entry)->event == OFFSET_NONE)) {
        line_add(line, relation ? STYLE_QUIET : STYLE_WARNING, "%s",
                 relation ? label_plural(relation->column_count, "column").text
                          : "the table is gone");
        return;
    }
    SchemaDiff diff = schema_diff(
        relation_of(self, (Entry){entry.table, entry.version - (entry.version > 0)}), relation);
    Buffer summary = {0};
    const Version *version = version_of(self, entry);
    if (version && cursor_seek(self->cursor, version->event) &&
        cursor_event(self->cursor)->kind == EVENT_SCHEMA)
        schema_event_add_summary(&summary, &self->cursor->event);
    else
        schema_diff_add_summary(&summary, &diff);
    if (!version)
        line_add(line, diff.changes.count ? STYLE_WARNING : STYLE_QUIET,
                 diff.changes.count ? "no row has shown this yet: "
                                    : "the catalog has the same columns");
    line_add_data(line, STYLE_PLAIN, buffer_slice(&summary));
    if (diff.changes.count && self->view.attachment->info->engine == ENGINE_POSTGRES) {
        SchemaImpact impact = schema_impact(&diff);
        line_add(line, STYLE_QUIET, " · a subscriber %s", impact.subscriber.word);
        schema_impact_free(&impact);
    }
    buffer_free(&summary);
    schema_diff_free(&diff);
}

static void render(List *list, size_t row, Line *line)
{
    const SchemaView *self = CONTAINER_OF(list, SchemaView, list);
    Entry entry = self->entries.items[row];
    const Version *version = version_of(self, entry);
    const TableLineage *table = &self->lineage.tables.items[entry.table];
    bool is_wide = line->limit >= SIDE_BY_SIDE_WIDTH;
    int name_width = event_line_name_width(store_relations(self->cursor->store),
                                           MAX(line->limit, SIDE_BY_SIDE_WIDTH));
    line_pad(line, 1);
    int limit = line_open_field(line, is_wide && name_width ? name_width : line->limit / 4);
    if (entry.version == 0 || row == list->top)
        event_line_add_table(line, ARRAY_LAST(table->versions).relation, is_wide);
    line_close_field(line, limit);
    bool is_marked = entry.table == self->mark.table && entry.version == self->mark.version;
    const char *mark = "○";
    if (is_marked)
        mark = "=";
    else if (version)
        mark = "●";
    line_add(line, is_marked ? STYLE_MATCH : STYLE_SCHEMA, " %s %-4s", mark,
             name_of(self, entry).text);
    line_pad(line, line->width + 1);
    Transaction transaction;
    if (version && is_wide &&
        store_transaction(self->cursor->store, version->transaction, &transaction)) {
        transaction_line_add_head(line, &transaction);
        line_pad(line, line->width + 2);
    }
    add_summary(line, self, entry);
}

static void add_verdicts(SchemaView *self, Entry older, Entry newer)
{
    Report *notes = &self->sides.notes.report;
    Engine engine = self->view.attachment->info->engine;
    const Version *version = version_of(self, newer);
    if (version && older.version + 1 >= newer.version &&
        cursor_seek(self->cursor, version->event) &&
        cursor_event(self->cursor)->kind == EVENT_SCHEMA) {
        schema_event_describe(&self->cursor->event, engine, true, notes);
        return;
    }
    SchemaDiff diff = schema_diff(relation_of(self, older), relation_of(self, newer));
    if (diff.changes.count)
        schema_impact_describe(&diff, engine, true, notes);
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
    if (!relation_of(self, newer)) {
        report_add(&sides->notes.report, TONE_TEXT, "The database has no such table now.");
        return;
    }
    definitions_add(sides, has_two ? relation_of(self, older) : NULL, relation_of(self, newer));
    if (has_two || version_of(self, newer)->event != OFFSET_NONE)
        add_verdicts(self, older, newer);
    else
        report_add(&sides->notes.report, TONE_NOTE,
                   "A change before this version does not show in the stream.%s",
                   self->view.attachment->source->options.subscription
                       ? " D compares the subscriber's tables with the publisher's."
                       : "");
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
    self->sides.hides_unchanged = view->app->hides_unchanged;
    sides_draw(&self->sides, screen, &area, "", is_below);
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
        bool was_marked = entry.table == self->mark.table && entry.version == self->mark.version;
        self->mark = was_marked ? (Entry){0} : entry;
        self->shown = SIZE_MAX;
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

const ViewKind schema_view = {"schema", '2',    "the versions of each table",
                              "Schema", create, .needs_stream = true};
