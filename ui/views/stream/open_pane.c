#include "ui/views/stream/open_pane.h"

#include "format/formats.h"
#include "ui/event/event_line.h"
#include "ui/views/detail.h"

enum {
    LATEST_ROWS = 3,
    FOR_LINE = 0,
    FOR_SIDES = 1
};

static size_t find_unfolded(const OpenPane *pane, Xid xid)
{
    size_t index = 0;
    while (index < pane->unfolded.count && pane->unfolded.items[index] != xid)
        index++;
    return index;
}

static void set_unfolded(OpenPane *pane, Xid xid, bool is_unfolded)
{
    size_t index = find_unfolded(pane, xid);
    if (is_unfolded && index == pane->unfolded.count)
        ARRAY_PUSH(pane->unfolded, xid);
    else if (!is_unfolded && index < pane->unfolded.count)
        pane->unfolded.items[index] = pane->unfolded.items[--pane->unfolded.count];
}

static uint64_t first_row_of(const OpenPane *pane, const Uncommitted *transaction)
{
    if (find_unfolded(pane, transaction->xid) < pane->unfolded.count)
        return 0;
    /* Only the last to be rolled back keeps its rows in sight. */
    const Uncommitted *next = transaction + 1;
    bool is_past = next < pane->transactions.items + pane->transactions.count &&
                   next->standing == STANDING_ROLLED_BACK;
    return transaction->rows.frames -
           (is_past ? 0 : MIN(transaction->rows.frames, LATEST_ROWS - pane->rows_spared));
}

static size_t lines_of(const OpenPane *pane, const Uncommitted *transaction)
{
    return 1 + (size_t)(transaction->rows.frames - first_row_of(pane, transaction));
}

static const Uncommitted *locate(const OpenPane *pane, size_t line, uint64_t *row)
{
    const Uncommitted *transaction = pane->transactions.items;
    for (; line >= lines_of(pane, transaction); transaction++)
        line -= lines_of(pane, transaction);
    *row = line ? first_row_of(pane, transaction) + line - 1 : ROW_HEADING;
    return transaction;
}

static bool decode(OpenPane *pane, int purpose, OpenPlace place, Event *event)
{
    Frame frame;
    if (!pending_read(stream_pending(pane->attachment->stream), place.xid, place.row,
                      &pane->frames[purpose], &frame))
        return false;
    codec_reset(&pane->codecs[purpose]);
    frame_decode(&pane->codecs[purpose], &frame, event);
    return true;
}

static void render(List *list, size_t index, Line *line)
{
    OpenPane *pane = CONTAINER_OF(list, OpenPane, list);
    uint64_t row;
    const Uncommitted *transaction = locate(pane, index, &row);
    Event event;
    if (row == ROW_HEADING) {
        const char *mark = first_row_of(pane, transaction) ? " ▸ " : " ▾ ";
        line_add(line, STYLE_QUIET, "%s", transaction->rows.frames ? mark : " ○ ");
        uncommitted_add_line(line, pane->attachment, transaction);
    } else if (decode(pane, FOR_LINE, (OpenPlace){transaction->xid, row}, &event)) {
        line_add(line, STYLE_WARNING,
                 transaction->standing == STANDING_ROLLED_BACK ? " x " : " ? ");
        event_line_add(
            line, pane->attachment->store, &event,
            event_line_name_width(store_relations(pane->attachment->store), line->limit));
        buffer_clear(&pane->frames[FOR_LINE]);
    }
}

OpenPane open_pane_create(const Attachment *attachment)
{
    OpenPane pane = {{render, .has_cursor = true}, attachment};
    for (size_t i = 0; i < COUNT_OF(pane.codecs); i++)
        pane.codecs[i] = codec_open(store_relations(attachment->store), attachment->info->encoding);
    return pane;
}

static const Uncommitted *find_selected(const OpenPane *pane)
{
    for (size_t i = 0; i < pane->transactions.count; i++)
        if (pane->transactions.items[i].xid == pane->selected.xid)
            return &pane->transactions.items[i];
    return NULL;
}

/* The selection stays on its row while others arrive. */
static void lay_out(OpenPane *pane)
{
    const Uncommitted *selected = find_selected(pane);
    uint64_t row = pane->selected.row;
    bool is_on_row = selected && row < selected->rows.frames;
    if (is_on_row && row < first_row_of(pane, selected))
        set_unfolded(pane, selected->xid, true);
    pane->list.count = 0;
    for (size_t i = 0; i < pane->transactions.count; i++) {
        const Uncommitted *transaction = &pane->transactions.items[i];
        if (selected && transaction == selected)
            pane->list.selected =
                pane->list.count +
                (is_on_row ? 1 + (size_t)(row - first_row_of(pane, transaction)) : 0);
        pane->list.count += lines_of(pane, transaction);
    }
}

void open_pane_refresh(OpenPane *pane, OpenPlace *departed)
{
    uncommitted_gather(pane->attachment, &pane->transactions);
    if (!pane->transactions.count) {
        pane->unfolded.count = 0;
        buffer_clear(&pane->frames[FOR_SIDES]);
    }
    if (pane->selected.xid && !find_selected(pane)) {
        *departed = pane->selected;
        pane->selected.xid = 0;
    }
    lay_out(pane);
}

static void take_selection(OpenPane *pane)
{
    pane->selected.xid = locate(pane, pane->list.selected, &pane->selected.row)->xid;
}

bool open_pane_enter(OpenPane *pane)
{
    pane->list.selected = 0;
    if (pane->list.count)
        take_selection(pane);
    return pane->list.count;
}

void open_pane_select_newest(OpenPane *pane)
{
    if (pane->transactions.count)
        pane->selected = (OpenPlace){ARRAY_LAST(pane->transactions).xid, ROW_HEADING};
    lay_out(pane);
    pane->list.top = pane->list.count;
}

bool open_pane_act(OpenPane *pane, Action action)
{
    const Uncommitted *selected = find_selected(pane);
    bool is_up =
        action == ACTION_UP || action == ACTION_PAGE_UP || action == ACTION_PREVIOUS_TRANSACTION;
    bool is_by_transaction =
        action == ACTION_NEXT_TRANSACTION || action == ACTION_PREVIOUS_TRANSACTION;
    if (is_up && pane->list.selected == 0) {
        pane->selected.xid = 0;
    } else if (action == ACTION_FOLD ||
               (action == ACTION_OPEN && pane->selected.row == ROW_HEADING)) {
        set_unfolded(pane, selected->xid, first_row_of(pane, selected) > 0);
        pane->selected.row = ROW_HEADING;
    } else if (is_by_transaction) {
        if (is_up && pane->selected.row == ROW_HEADING)
            selected--;
        else if (!is_up && selected != &ARRAY_LAST(pane->transactions))
            selected++;
        pane->selected = (OpenPlace){selected->xid, ROW_HEADING};
    } else if (list_move(&pane->list, action)) {
        take_selection(pane);
    } else {
        return false;
    }
    lay_out(pane);
    return true;
}

bool open_pane_click(OpenPane *pane, int y, int x)
{
    bool is_hit = list_click(&pane->list, y, x);
    if (is_hit)
        take_selection(pane);
    return is_hit;
}

void open_pane_draw_selection(OpenPane *pane, View *view, Rect *area)
{
    const Uncommitted *selected = find_selected(pane);
    Sides *sides = &pane->sides;
    List before = sides->list;
    bool is_same =
        pane->in_sides.xid == pane->selected.xid && pane->in_sides.row == pane->selected.row;
    pane->in_sides = pane->selected;
    sides_start(sides);
    Event event;
    bool has_row = decode(pane, FOR_SIDES, pane->selected, &event);
    line_add(&sides->title, STYLE_WARNING, "%s %u%s", standing_name(selected->standing),
             selected->xid, has_row ? " · " : "");
    if (has_row)
        detail_fill_sides(sides, pane->attachment->info, &event);
    else
        uncommitted_describe(&sides->notes.report, pane->attachment, selected);
    if (is_same) {
        sides->list.selected = before.selected;
        sides->list.top = before.top;
    }
    Label location = has_row ? label_format("%s of %s", label_count(pane->selected.row + 1).text,
                                            label_count(selected->rows.frames).text)
                             : (Label){""};
    panes_draw(view, sides, area, (size_t)area->height, location.text);
}

void open_pane_draw(OpenPane *pane, const Screen *screen, Rect *area, Backdrop selection)
{
    bool is_selected = pane->selected.xid;
    int room = is_selected ? area->height * 2 / 3 : area->height / 2;
    pane->list.area = (Rect){0};
    if (!pane->list.count || room < 2)
        return;
    /* A row means little without its transaction's line. */
    pane->rows_spared = 0;
    for (lay_out(pane);
         !is_selected && pane->list.count >= (size_t)room && pane->rows_spared < LATEST_ROWS;
         lay_out(pane))
        pane->rows_spared++;
    Rect own = rect_take_bottom(area, (int)MIN(pane->list.count + 1, (size_t)room));
    /* What is still open lies at the end. */
    if (!is_selected)
        pane->list.selected = pane->list.top = pane->list.count;
    Line title = line_start(own.width);
    line_add(&title, STYLE_WARNING, "not in the stream");
    line_add(&title, STYLE_QUIET, " · %s%s", label_plural(pane->transactions.count, "txn").text,
             pane->attachment->filter ? " · not filtered" : "");
    screen_put_title(screen, rect_take_top(&own, 1), &title, "", false);
    list_draw(&pane->list, screen, own, is_selected ? selection : BACKDROP_NONE);
}

void open_pane_free(OpenPane *pane)
{
    for (size_t i = 0; i < COUNT_OF(pane->codecs); i++) {
        codec_close(&pane->codecs[i]);
        buffer_free(&pane->frames[i]);
    }
    sides_free(&pane->sides);
    free(pane->transactions.items);
    free(pane->unfolded.items);
}
