#include "ui/views/stream/timeline.h"

#include "ui/views/stream/row_line.h"

Timeline timeline_create(const Attachment *attachment)
{
    return (Timeline){outline_create(attachment), recall_create(attachment->store)};
}

static void forget_lines(Timeline *timeline)
{
    for (size_t i = 0; i < timeline->shown.count; i++)
        line_free(&timeline->shown.items[i].line);
    free(timeline->shown.items);
    timeline->shown = (ShownRows){0};
}

bool timeline_selection(Timeline *timeline, Row *row)
{
    return outline_row_near(&timeline->outline, timeline->selected, row);
}

bool timeline_refresh(Timeline *timeline, int64_t deadline, bool follows)
{
    Outline *outline = &timeline->outline;
    StoreOffset valid_upto = OFFSET_NONE;
    bool is_filtered = outline_refresh(outline, deadline, &valid_upto);
    if (valid_upto != OFFSET_NONE) {
        timeline->top = MIN(timeline->top, valid_upto);
        timeline->selected = MIN(timeline->selected, valid_upto);
        forget_lines(timeline);
    }
    Row row;
    if (follows && outline_row_near(outline, OFFSET_NONE, &row)) {
        if (row.kind == EVENT_COMMIT)
            outline_previous(outline, &row);
        timeline->selected = row.offset;
        timeline->is_placed = true;
    } else if (!timeline->is_placed && timeline_selection(timeline, &row)) {
        /* Starting on a change fills the pane below. */
        timeline->is_placed =
            row.kind != EVENT_BEGIN || row.is_folded || outline_next(outline, &row);
        timeline->selected = row.offset;
    }
    return is_filtered;
}

void timeline_prefer_change(Timeline *timeline)
{
    Row row;
    if (!timeline_selection(timeline, &row) || row.is_folded)
        return;
    if ((row.kind == EVENT_BEGIN && outline_next(&timeline->outline, &row)) ||
        (row.kind == EVENT_COMMIT && outline_previous(&timeline->outline, &row)))
        timeline->selected = row.offset;
}

static int step(Timeline *timeline, Row *row, int rows)
{
    int taken = 0;
    while (taken < abs(rows) &&
           (rows > 0 ? outline_next : outline_previous)(&timeline->outline, row))
        taken++;
    return taken;
}

static bool is_in_sight(const Timeline *timeline, StoreOffset offset)
{
    return timeline->shown.count && offset >= timeline->top &&
           offset <= ARRAY_LAST(timeline->shown).row.offset;
}

void timeline_reveal(Timeline *timeline, StoreOffset offset)
{
    Row row;
    timeline->selected = offset;
    timeline->is_placed = true;
    if (!timeline_selection(timeline, &row))
        return;
    if (row.is_folded && offset > row.transaction.first &&
        offset < row.transaction.last + !row.transaction.whole) {
        outline_set_fold(&timeline->outline, row.transaction.number, false);
        timeline_selection(timeline, &row);
    }
    if (!is_in_sight(timeline, row.offset)) {
        step(timeline, &row, -timeline->area.height / 3);
        timeline->top = row.offset;
    }
}

bool timeline_reveal_committed(Timeline *timeline, Xid xid, uint64_t row)
{
    enum {
        LATEST_TRANSACTIONS = 2000
    };
    Cursor *cursor = timeline->outline.cursor;
    const StoreExtent *extent = &cursor->extent;
    Transaction transaction = {0};
    uint64_t oldest = MAX(extent->first, extent->whole_end -
                                             MIN(extent->whole_end, (uint64_t)LATEST_TRANSACTIONS));
    for (uint64_t number = extent->whole_end; number > oldest && transaction.xid != xid; number--)
        store_transaction(cursor->store, number - 1, &transaction);
    if (transaction.xid != xid)
        return false;
    StoreOffset offset = transaction.first;
    for (uint64_t passed = 0; row < transaction.events && cursor_seek(cursor, offset);
         offset = cursor->next)
        if (cursor->event.kind != EVENT_BEGIN && cursor->event.kind != EVENT_SCHEMA &&
            passed++ == row)
            break;
    timeline_reveal(timeline, MIN(offset, transaction.last));
    return true;
}

int timeline_count_rows(Timeline *timeline, int most)
{
    Row row;
    return outline_row_near(&timeline->outline, OFFSET_NONE, &row) ? 1 + step(timeline, &row, -most)
                                                                   : 0;
}

bool timeline_is_at_end(Timeline *timeline)
{
    Row row;
    return !timeline_selection(timeline, &row) || !outline_next(&timeline->outline, &row);
}

static void move_by_transaction(Outline *outline, Row *row, bool backward)
{
    Row edge = *row;
    const Transaction *transaction = &row->transaction;
    if (!row->is_folded)
        outline_row_near(outline, backward ? transaction->first : transaction->last, &edge);
    bool is_inside = backward && row->offset > edge.offset;
    if (!is_inside && !(backward ? outline_previous : outline_next)(outline, &edge))
        return;
    outline_row_near(outline, edge.transaction.first, row);
}

bool timeline_move(Timeline *timeline, Action action)
{
    Outline *outline = &timeline->outline;
    Row row;
    Row top;
    if (!timeline_selection(timeline, &row) || !outline_row_near(outline, timeline->top, &top))
        return false;
    int page = MAX(timeline->area.height - 1, 1) * (action == ACTION_PAGE_UP ? -1 : 1);
    if (action == ACTION_DOWN || action == ACTION_UP) {
        step(timeline, &row, action == ACTION_DOWN ? 1 : -1);
    } else if (action == ACTION_PAGE_DOWN || action == ACTION_PAGE_UP) {
        step(timeline, &row, page);
        step(timeline, &top, page);
        timeline->top = top.offset;
    } else if (action == ACTION_FIRST) {
        outline_row_near(outline, 0, &row);
        while (outline_previous(outline, &row))
            ;
    } else if (action == ACTION_LAST) {
        outline_row_near(outline, OFFSET_NONE, &row);
    } else if (action == ACTION_NEXT_TRANSACTION || action == ACTION_PREVIOUS_TRANSACTION) {
        move_by_transaction(outline, &row, action == ACTION_PREVIOUS_TRANSACTION);
    } else {
        return false;
    }
    timeline->selected = row.offset;
    timeline->is_placed = true;
    return true;
}

bool timeline_click(Timeline *timeline, int y, int x)
{
    for (size_t i = 0; rect_holds(timeline->area, y, x) && i < timeline->shown.count; i++)
        if (timeline->area.y + timeline->shown.items[i].y == y) {
            timeline->selected = timeline->shown.items[i].row.offset;
            return true;
        }
    return false;
}

/* Whether the consumer's position lies between the row and the one above, which may be NULL. */
static bool has_position_above(const Timeline *timeline, const Row *above, StoreOffset offset)
{
    const Attachment *attachment = timeline->outline.attachment;
    return attachment->has_position && offset >= attachment->pending_from &&
           (!above || above->offset < attachment->pending_from);
}

static bool has_dropped_above(const Timeline *timeline, const Row *above)
{
    return !above && timeline->outline.attachment->extent.first > 0;
}

/* The top row of a window whose last is `row`. */
static StoreOffset top_for_bottom(Timeline *timeline, Row row, int height)
{
    StoreOffset top = row.offset;
    for (Row above = row;; row = above) {
        bool has_above = outline_previous(&timeline->outline, &above);
        const Row *upper = has_above ? &above : NULL;
        height -= 1 + has_position_above(timeline, upper, row.offset) +
                  has_dropped_above(timeline, upper);
        top = height >= 0 ? row.offset : top;
        if (height <= 0 || !has_above)
            return top;
    }
}

static void scroll_to_selection(Timeline *timeline, const Row *selected)
{
    Outline *outline = &timeline->outline;
    Row last = *selected;
    outline_row_near(outline, OFFSET_NONE, &last);
    int height = timeline->area.height;
    StoreOffset lowest =
        top_for_bottom(timeline, last, height - has_position_above(timeline, &last, OFFSET_NONE));
    /* On the last change, its COMMIT and the position line come into sight too. */
    Row next = *selected;
    bool is_at_end = !outline_next(outline, &next) || next.offset == last.offset;
    StoreOffset highest = is_at_end ? lowest : top_for_bottom(timeline, *selected, height);
    timeline->top = MIN(MAX(MIN(timeline->top, lowest), highest), selected->offset);
}

/* The line of the last frame, for an event that was in it. */
static Line take_line(Timeline *timeline, const Row *row)
{
    bool is_steady = row->kind != EVENT_BEGIN && row->kind != EVENT_COMMIT;
    for (size_t i = 0; is_steady && i < timeline->shown.count; i++)
        if (timeline->shown.items[i].row.offset == row->offset) {
            Line line = timeline->shown.items[i].line;
            timeline->shown.items[i].line = (Line){0};
            return line;
        }
    Line line = line_start(timeline->area.width);
    row_line_add(&line, &timeline->outline, timeline->recall, row, timeline->name_width);
    return line;
}

static void draw_rule(const Timeline *timeline, const Screen *screen, int y,
                      void (*add_title)(Line *, const Attachment *))
{
    Line title = line_start(timeline->area.width);
    add_title(&title, timeline->outline.attachment);
    Rect area = timeline->area;
    rect_take_top(&area, y);
    screen_put_title(screen, area, &title, "", false);
}

static void draw_rows(Timeline *timeline, const Screen *screen, StoreOffset selected,
                      Backdrop selection)
{
    Outline *outline = &timeline->outline;
    const Attachment *attachment = outline->attachment;
    ShownRows shown = {0};
    Row row = {0};
    bool has_row = outline_row_near(outline, timeline->top, &row);
    Row above = row;
    bool has_above = has_row && outline_previous(outline, &above);
    int y = 0;
    if (has_dropped_above(timeline, has_above ? &above : NULL) && timeline->area.height > 2)
        draw_rule(timeline, screen, y++, row_line_add_dropped);
    for (; has_row && y < timeline->area.height; y++) {
        if (has_position_above(timeline, has_above ? &above : NULL, row.offset) &&
            timeline->area.height > 1)
            draw_rule(timeline, screen, y++, row_line_add_position);
        if (y == timeline->area.height)
            break;
        ARRAY_PUSH(shown, (ShownRow){row, y, take_line(timeline, &row)});
        Line line = line_start(timeline->area.width);
        line_add_line(&line, &ARRAY_LAST(shown).line);
        Backdrop backdrop = BACKDROP_NONE;
        if (row.offset == selected)
            backdrop = selection;
        else if (row_is_consumed(&row, attachment))
            backdrop = BACKDROP_FADED;
        screen_put(screen, timeline->area, y, &line, backdrop);
        above = row;
        has_above = true;
        has_row = outline_next(outline, &row);
    }
    if (!has_row && has_position_above(timeline, &above, OFFSET_NONE))
        draw_rule(timeline, screen, y, row_line_add_position);
    if (!has_row)
        timeline->seen_changes = attachment->extent.changes;
    forget_lines(timeline);
    timeline->shown = shown;
}

void timeline_draw(Timeline *timeline, const Screen *screen, Rect area, Backdrop selection)
{
    int name_width =
        event_line_name_width(store_relations(timeline->outline.cursor->store), area.width);
    if (area.width != timeline->area.width || name_width != timeline->name_width)
        forget_lines(timeline);
    timeline->area = area;
    timeline->name_width = name_width;
    Row selected;
    if (!timeline_selection(timeline, &selected))
        return;
    Row top;
    if (outline_row_near(&timeline->outline, timeline->top, &top) && top.offset > timeline->top)
        timeline->top = top.transaction.first > timeline->top ? top.transaction.first : top.offset;
    scroll_to_selection(timeline, &selected);
    draw_rows(timeline, screen, selected.offset, selection);
}

void timeline_free(Timeline *timeline)
{
    forget_lines(timeline);
    recall_free(timeline->recall);
    outline_free(&timeline->outline);
}
