#include "ui/views/detail.h"

#include "ui/event/definitions.h"
#include "ui/event/event_line.h"
#include "ui/event/remarks.h"
#include "ui/views/raw.h"
#include "ui/views/value/value.h"

Detail detail_create(Store *store)
{
    Detail detail = {.cursor = cursor_open(store), .recall = recall_create(store), OFFSET_NONE};
    sides_start(&detail.sides);
    return detail;
}

static void show_change(Sides *sides, const Event *change)
{
    const Relation *relation = change->relation;
    if (relation_has_key(relation)) {
        line_add(&sides->title, STYLE_QUIET, " · ");
        event_line_add_key(&sides->title, change);
    }
    bool has_before = change->kind == EVENT_UPDATE || change->kind == EVENT_DELETE;
    if (has_before && relation->schema.length && relation->identity != IDENTITY_UNKNOWN)
        line_add(&sides->title, STYLE_QUIET, " · replica identity %s%s",
                 identity_name(relation->identity), relation->identity_proven ? "" : " today");
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        ValuePair pair = value_pair(change_column(change, i));
        ARRAY_PUSH(sides->rows, (SideRow){column->name,
                                          column->type,
                                          pair,
                                          {has_before, change->kind != EVENT_DELETE},
                                          column->key,
                                          pair.difference == DIFFERENCE_CHANGED ? '~' : '\0',
                                          i});
    }
}

void detail_fill_sides(Sides *sides, const StreamInfo *info, const Event *event)
{
    line_add(&sides->title, event_style(event->kind), "%s",
             event_holds_ddl(event) ? "DDL" : event_name(event->kind));
    if (event_is_row_change(event->kind) || event->kind == EVENT_SCHEMA) {
        line_pad(&sides->title, sides->title.width + 1);
        event_line_add_table(&sides->title, event->relation, true);
    }
    if (event_is_row_change(event->kind)) {
        show_change(sides, event);
        return;
    }
    if (event->kind == EVENT_SCHEMA) {
        definitions_add(sides, event->previous_relation, event->relation);
    } else if (event_value_count(event) && !event_holds_ddl(event)) {
        sides->has_one_side = true;
        ARRAY_PUSH(sides->rows,
                   (SideRow){.name = event->kind == EVENT_MESSAGE ? event->message.prefix
                                                                  : slice_of("bytes"),
                             .pair = value_pair(event_value(event, 0)),
                             .has = {false, true}});
    }
    remarks_on_event(&sides->notes.report, info, event);
}

static void show_event(Detail *detail)
{
    const StreamInfo *info = store_info(detail->cursor->store);
    RecallOutcome recalled = recall_fill(detail->recall, detail->cursor);
    const Event *event = &detail->cursor->event;
    detail_fill_sides(&detail->sides, info, event);
    if (event_is_row_change(event->kind))
        remarks_on_change(&detail->sides.notes.report, info, event, recalled);
}

void detail_show(Detail *detail, StoreOffset offset, const Transaction *transaction, uint64_t run)
{
    Cursor *cursor = detail->cursor;
    bool is_known = !cursor_sync(cursor) && offset == detail->offset;
    if (!cursor_seek(cursor, offset)) {
        sides_start(&detail->sides);
        detail->offset = OFFSET_NONE;
        return;
    }
    bool is_boundary = cursor->event.kind == EVENT_BEGIN || cursor->event.kind == EVENT_COMMIT;
    detail->ordinal = is_boundary || transaction->grouping == GROUPING_LONE
                          ? (Label){""}
                          : label_format("%s of %s", label_count(cursor->ordinal).text,
                                         label_count(transaction->events).text);
    if (is_known && (!is_boundary || detail->transaction_end == transaction->end))
        return;
    detail->offset = offset;
    detail->transaction_end = transaction->end;
    sides_start(&detail->sides);
    if (!is_boundary) {
        show_event(detail);
        return;
    }
    const char *noun = "";
    if (run > 1)
        noun = "up to transaction ";
    else if (transaction->has_xid)
        noun = "transaction ";
    line_add(&detail->sides.title, STYLE_TITLE, "%s%s", noun, transaction_name(transaction).text);
    remarks_on_transaction(&detail->sides.notes.report, cursor->store, transaction, run);
}

void detail_draw(Detail *detail, View *view, Rect *area, size_t upper_rows)
{
    panes_draw(view, &detail->sides, area, upper_rows, detail->ordinal.text);
}

static size_t weight_of(const SideRow *row)
{
    size_t length = MAX(row->pair.values[0].text.length, row->pair.values[1].text.length);
    return length + (row->mark ? SIZE_MAX / 2 : 0);
}

size_t detail_column(const Detail *detail, const View *view)
{
    const Sides *sides = &detail->sides;
    if (detail->offset == OFFSET_NONE || !sides->rows.count ||
        !event_value_count(&detail->cursor->event))
        return SIZE_MAX;
    const SideRow *chosen = sides->rows.items;
    for (size_t i = 1; i < sides->rows.count; i++)
        if (weight_of(&sides->rows.items[i]) > weight_of(chosen))
            chosen = &sides->rows.items[i];
    if (view->list == &sides->list)
        chosen = sides_selected(sides);
    return chosen ? chosen->column : SIZE_MAX;
}

bool detail_act(Detail *detail, View *view, Action action)
{
    if (detail->offset == OFFSET_NONE)
        return false;
    size_t column = detail_column(detail, view);
    if (action == ACTION_OPEN && column != SIZE_MAX)
        app_open(view->app, value_view_create(view->app, view->attachment, detail->offset, column));
    else if (action == ACTION_RAW)
        app_open(view->app, raw_view_create(view->app, view->attachment, detail->offset));
    else
        return false;
    return true;
}

void detail_free(Detail *detail)
{
    sides_free(&detail->sides);
    recall_free(detail->recall);
    cursor_close(detail->cursor);
}
