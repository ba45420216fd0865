#include "ui/views/replica.h"

typedef struct ReplicaView {
    View view;
    List list;
    Guide *guide;
    const GuideView *state;
} ReplicaView;

static void add_sides(Line *line, Style style, const char *source, const char *replica)
{
    int limit = line_open_field(line, (line->limit - line->width - 3) / 2);
    line_add_data(line, source ? style : STYLE_ABSENT, slice_of(source ? source : "(no such row)"));
    line_close_field(line, limit);
    line_add(line, STYLE_QUIET, " │ ");
    line_add_data(line, replica ? style : STYLE_ABSENT,
                  slice_of(replica ? replica : "(no such row)"));
}

static void render(List *list, size_t index, Line *line)
{
    const ReplicaView *self = CONTAINER_OF(list, ReplicaView, list);
    const MirrorRow *row = &self->state->mirror.rows.items[index];
    line_add(line, STYLE_UPDATE, row->differs && !row->table ? " ! " : "   ");
    if (!row->table) {
        add_sides(line, row->differs ? STYLE_UPDATE : STYLE_PLAIN, row->source, row->replica);
        return;
    }
    char *source = xformat("%s: %s", row->table, row->source ? row->source : "no such table");
    char *replica = xformat("%s: %s", row->table, row->replica ? row->replica : "no such table");
    add_sides(line, STYLE_NAME, source, replica);
    free(source);
    free(replica);
}

static void draw(View *view, Rect area)
{
    ReplicaView *self = (ReplicaView *)view;
    const Screen *screen = &view->app->screen;
    const Mirror *mirror = &self->state->mirror;
    self->list.count = mirror->rows.count;
    Line title = line_start(area.width);
    line_add(&title, STYLE_TITLE, "Source │ replica");
    if (self->state->has_mirror && mirror->differing)
        line_add(&title, STYLE_UPDATE, " · %s %s · A applies the stream",
                 label_plural(mirror->differing, "row").text,
                 mirror->differing == 1 ? "differs" : "differ");
    else if (self->state->has_mirror)
        line_add(&title, STYLE_GOOD, " · the same");
    line_add(&title, STYLE_QUIET, mirror->is_cut ? " · only the first rows are compared" : "");
    Rect title_area = rect_take_top(&area, 1);
    list_draw(&self->list, screen, area, BACKDROP_NONE);
    screen_put_title(screen, title_area, &title, list_location(&self->list, area.height).text,
                     true);
}

static void close_view(View *view)
{
    guide_ask(((ReplicaView *)view)->guide, GUIDE_HIDE_MIRROR, NULL);
}

View *replica_view_create(App *app, Guide *guide, const GuideView *state)
{
    static const ViewOps ops = {draw, .close = close_view};
    ReplicaView *self = view_allocate(sizeof *self, &ops, app, NULL, IN_REPLICA);
    self->view.list = &self->list;
    self->list.render = render;
    self->guide = guide;
    self->state = state;
    guide_ask(guide, GUIDE_SHOW_MIRROR, NULL);
    return &self->view;
}
