#include "ui/views/pager.h"

#include "ui/views/excerpt.h"

enum {
    SHIFT_STEP = 16,
    WIDEST_ROW = 4000
};

static void render(List *list, size_t row, Line *line)
{
    prose_render(&CONTAINER_OF(list, Pager, list)->prose, row, line);
}

void *pager_allocate(size_t size, const ViewOps *ops, App *app, Attachment *attachment,
                     Context context, const char *title)
{
    Pager *pager = view_allocate(size, ops, app, attachment, context);
    pager->title = xstrdup(title);
    pager->list.render = render;
    pager->view.list = &pager->list;
    return pager;
}

void pager_show(Pager *pager, Report report)
{
    if (pager_link(pager))
        replace_string(&pager->wanted_link, xstrdup(pager_link(pager)));
    prose_free(&pager->prose);
    pager->prose.report = report;
    pager->wrapped_width = 0;
    pager->list.count = 0;
}

static const ReportLine *line_of(const Pager *pager, size_t row)
{
    return &pager->prose.report.items[pager->prose.rows.items[row].line];
}

const char *pager_link(const Pager *pager)
{
    return pager->list.selected < pager->list.count ? line_of(pager, pager->list.selected)->link
                                                    : NULL;
}

static void wrap(Pager *pager, int width)
{
    List *list = &pager->list;
    pager->wrapped_width = width;
    list->count = (size_t)prose_wrap(&pager->prose, width);
    for (size_t row = 0; !list->has_cursor && row < list->count; row++)
        if (line_of(pager, row)->link) {
            list->has_cursor = true;
            list->selected = row;
        }
    for (size_t row = 0; pager->wanted_link && row < list->count; row++)
        if (!slice_is(slice_of(pager_link(pager)), pager->wanted_link) &&
            slice_is(slice_of(line_of(pager, row)->link), pager->wanted_link))
            list->selected = row;
    if (list->count)
        replace_string(&pager->wanted_link, NULL);
}

void pager_draw(View *view, Rect area)
{
    Pager *pager = (Pager *)view;
    const Screen *screen = &view->app->screen;
    Rect title_area = rect_take_top(&area, 1);
    if (pager->wrapped_width != area.width)
        wrap(pager, area.width);
    list_draw(&pager->list, screen, area, BACKDROP_SELECTED);
    Line title = line_start(area.width);
    line_add(&title, STYLE_TITLE, "%s", pager->title);
    screen_put_title(screen, title_area, &title, list_location(&pager->list, area.height).text,
                     true);
}

static void add_lines(Buffer *out, const Report *report, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        buffer_printf(out, "%s%s", i > from ? "\n" : "", report->items[i].text);
}

static size_t end_of_paragraph(const Pager *pager, size_t row)
{
    while (row < pager->list.count && *line_of(pager, row)->text)
        row++;
    return row;
}

/* The first code from the cursor to the end of its paragraph, or without a cursor the first in
 * sight; otherwise the text. */
static void copy(const Pager *pager)
{
    const List *list = &pager->list;
    const Report *report = &pager->prose.report;
    size_t row = list->has_cursor ? list->selected : list->top;
    size_t end = MIN(list->count, row + (size_t)list->area.height);
    if (list->has_cursor)
        end = end_of_paragraph(pager, row);
    while (row < end && line_of(pager, row)->tone != TONE_CODE)
        row++;
    size_t from = row < end ? pager->prose.rows.items[row].line : 0;
    size_t to = row < end ? from : report->count;
    while (from && report->items[from - 1].tone == TONE_CODE)
        from--;
    while (to < report->count && report->items[to].tone == TONE_CODE)
        to++;
    Buffer text = {0};
    add_lines(&text, report, from, to);
    copy_to_clipboard(pager->view.app, buffer_slice(&text), row < end ? "the code" : "the text");
    buffer_free(&text);
}

static bool is_cut_on_right(const Pager *pager)
{
    const List *list = &pager->list;
    for (size_t row = list->top; row < MIN(list->count, list->top + (size_t)list->area.height);
         row++)
        if (text_width(pager->prose.rows.items[row].text, WIDEST_ROW) >=
            list->shift + list->area.width)
            return true;
    return false;
}

bool pager_act(View *view, Action action)
{
    Pager *pager = (Pager *)view;
    if (action == ACTION_LEFT)
        pager->list.shift = MAX(pager->list.shift - SHIFT_STEP, 0);
    else if (action == ACTION_RIGHT)
        pager->list.shift += is_cut_on_right(pager) ? SHIFT_STEP : 0;
    else if (action == ACTION_COPY)
        copy(pager);
    else
        return false;
    return true;
}

void pager_close(View *view)
{
    Pager *pager = (Pager *)view;
    prose_free(&pager->prose);
    free(pager->title);
    free(pager->wanted_link);
}

View *pager_create(App *app, const char *title, Report report)
{
    static const ViewOps ops = {pager_draw, pager_act, .close = pager_close};
    Pager *pager = pager_allocate(sizeof *pager, &ops, app, NULL, IN_TEXT, title);
    pager_show(pager, report);
    return &pager->view;
}
