#include "ui/views/stream/row_line.h"

bool row_is_consumed(const Row *row, const Attachment *attachment)
{
    return attachment->has_position &&
           (row->kind == EVENT_BEGIN ? row->transaction.last : row->offset) <
               attachment->pending_from;
}

static void add_counts(Line *line, const Outline *outline, const Row *row)
{
    const Transaction *transaction = &row->transaction;
    if (transaction_is_empty(transaction)) {
        line_add(line, STYLE_ABSENT, "  %s · may be DDL",
                 row->run > 1 ? label_plural(row->run, "empty transaction").text : "empty");
        return;
    }
    if (transaction->changes)
        line_add(line, STYLE_PLAIN, "  %s", label_plural(transaction->changes, "change").text);
    if (outline->matches && row->shown < transaction->events)
        line_add(line, STYLE_UPDATE, "  %s hidden",
                 label_count(transaction->events - row->shown).text);
    if (row->is_folded)
        transaction_line_add_tables(line, store_relations(outline->cursor->store), transaction);
    if (!transaction->whole)
        line_add(line, STYLE_UPDATE, "  arriving…");
}

static void add_begin(Line *line, const Outline *outline, const Row *row)
{
    const char *mark = " ▾ ";
    if (transaction_is_empty(&row->transaction))
        mark = " ○ ";
    else if (row->is_folded)
        mark = " ▸ ";
    line_add(line, STYLE_QUIET, "%s", mark);
    if (!row->is_folded && row->transaction.grouping == GROUPING_TRANSACTION)
        line_add(line, STYLE_TITLE, "BEGIN ");
    transaction_line_add_head(line, &row->transaction);
    if (transaction_is_undecided(&row->transaction))
        line_add(line, STYLE_WARNING, "  %s, NOT COMMITTED",
                 row->transaction.state == TRANSACTION_PREPARED ? "PREPARED" : "OPEN");
    add_counts(line, outline, row);
    Line end = line_start(line->limit);
    line_add(&end, STYLE_QUIET, row_is_consumed(row, outline->attachment) ? " consumed " : "");
    line_end_with(line, &end);
}

static void add_commit(Line *line, const StreamInfo *info, const Transaction *transaction)
{
    bool commits = transaction->grouping == GROUPING_TRANSACTION &&
                   transaction->state == TRANSACTION_COMMITTED;
    line_add(line, STYLE_QUIET, " └ %s %s", commits ? "COMMIT" : "end of",
             transaction_name(transaction).text);
    if (transaction->position)
        line_add(line, STYLE_QUIET, "  %s%s", info->positions == POSITION_SEQUENCE ? "seq " : "",
                 position_label(info->positions, transaction->position).text);
    if (transaction->state != TRANSACTION_COMMITTED)
        line_add(line, STYLE_WARNING, "  no COMMIT was seen");
}

static void add_margin(Line *line, const Transaction *transaction)
{
    if (transaction_is_undecided(transaction))
        line_add(line, STYLE_WARNING, " ? ");
    else
        line_add(line, STYLE_QUIET, transaction->grouping == GROUPING_LONE ? " " : " │ ");
}

void row_line_add(Line *line, Outline *outline, Recall *recall, const Row *row, int name_width)
{
    const StreamInfo *info = outline->attachment->info;
    StoreOffset sole = outline_sole_event(outline, row);
    if (sole != OFFSET_NONE && cursor_seek(outline->cursor, sole)) {
        line_add(line, STYLE_QUIET, " ▸ ");
        line_add(line, STYLE_TITLE, "%s ",
                 row->transaction.has_xid ? transaction_name(&row->transaction).text : "");
        recall_fill(recall, outline->cursor);
        event_line_add(line, outline->cursor->store, &outline->cursor->event, name_width);
    } else if (row->kind == EVENT_BEGIN) {
        add_begin(line, outline, row);
    } else if (row->kind == EVENT_COMMIT) {
        add_commit(line, info, &row->transaction);
    } else if (cursor_seek(outline->cursor, row->offset)) {
        add_margin(line, &row->transaction);
        recall_fill(recall, outline->cursor);
        event_line_add(line, outline->cursor->store, &outline->cursor->event, name_width);
    }
}

void row_line_add_position(Line *line, const Attachment *attachment)
{
    line_add(line, STYLE_UPDATE, "%s is at %s", attachment_consumer(attachment),
             position_label(attachment->info->positions, attachment->status.source.confirmed).text);
    if (attachment->has_more_pending) {
        line_add(line, STYLE_QUIET, " · among what was dropped");
        return;
    }
    line_add(line, STYLE_QUIET,
             attachment->pending_from < attachment->extent.end_offset
                 ? " · everything below is unconsumed"
                 : " · everything above is consumed");
}

void row_line_add_dropped(Line *line, const Attachment *attachment)
{
    const StoreExtent *extent = &attachment->extent;
    line_add(line, STYLE_UPDATE, "dropped to make room: %s, %s",
             label_plural(extent->dropped_transactions, "txn").text,
             label_plural(extent->dropped_changes, "change").text);
    if (extent->dropped_until)
        line_add(line, STYLE_QUIET, " · up to %s", timestamp_local(extent->dropped_until).text);
}
