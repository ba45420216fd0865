#include "ui/views/stream/uncommitted.h"

#include "ui/event/event_line.h"

#include <inttypes.h>

const char *standing_name(Standing standing)
{
    static const char *const names[] = {"OPEN", "PREPARED", "LOADING", "ROLLED BACK"};
    return names[standing];
}

static Standing standing_of(const Attachment *attachment, const PendingSummary *rows,
                            const OpenTransaction *listed)
{
    if (rows->fate == FATE_ROLLED_BACK || (listed && listed->is_rolled_back))
        return STANDING_ROLLED_BACK;
    if (rows->fate == FATE_COMMITTED || (!listed && attachment->source->kind->is_server))
        return STANDING_LOADING;
    return rows->state == TRANSACTION_PREPARED || (listed && listed->gid) ? STANDING_PREPARED
                                                                          : STANDING_OPEN;
}

static int compare(const void *a, const void *b)
{
    const Uncommitted *first = a;
    const Uncommitted *second = b;
    int by_fate =
        (second->standing == STANDING_ROLLED_BACK) - (first->standing == STANDING_ROLLED_BACK);
    return by_fate ? by_fate
                   : xid_precedes(second->xid, first->xid) - xid_precedes(first->xid, second->xid);
}

void uncommitted_gather(const Attachment *attachment, UncommittedList *list)
{
    const OpenTransactions *open = &attachment->status.source.open;
    PendingSummaries pending = {0};
    pending_list(stream_pending(attachment->stream), &pending);
    list->count = 0;
    for (size_t i = 0; i < pending.count; i++) {
        const PendingSummary *rows = &pending.items[i];
        const OpenTransaction *listed = open_transactions_find(open, rows->xid);
        if (rows->frames)
            ARRAY_PUSH(*list, (Uncommitted){rows->xid, standing_of(attachment, rows, listed), *rows,
                                            listed});
    }
    size_t with_rows = list->count;
    for (size_t i = 0; i < open->count; i++) {
        const OpenTransaction *listed = &open->items[i];
        size_t known = 0;
        while (known < with_rows && list->items[known].listed != listed)
            known++;
        if (known == with_rows && listed->has_lasted)
            ARRAY_PUSH(*list, (Uncommitted){(Xid)listed->xid,
                                            standing_of(attachment, &(PendingSummary){0}, listed),
                                            .listed = listed});
    }
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare);
    free(pending.items);
}

/* Without its rows, only a bound is known: no slot restarts after an open transaction's first
 * write. */
static Label pinned_label(const Attachment *attachment, const Uncommitted *transaction)
{
    const SourceStatus *status = &attachment->status.source;
    if (!transaction->listed || transaction->standing > STANDING_PREPARED)
        return (Label){""};
    if (transaction->rows.start)
        return label_format("pins %s",
                            label_size(position_distance(transaction->rows.start,
                                                         MAX(status->end, status->read_upto)))
                                .text);
    uint64_t most = status->held ? MIN(status->held, status->retained) : status->retained;
    if (transaction->listed->began_after > 1)
        most = MIN(most, position_distance(transaction->listed->began_after, status->end));
    return label_format("pins up to %s", label_size(most).text);
}

static void add_tables(Line *line, const Uncommitted *transaction)
{
    const Relation *const *tables = transaction->rows.tables;
    for (size_t i = 0; i < PENDING_TABLES && tables[i]; i++) {
        line_add(line, STYLE_QUIET, i ? ", " : "  ");
        event_line_add_table(line, tables[i], false);
    }
    const OpenTransaction *listed = transaction->listed;
    if (tables[0] || !listed)
        return;
    line_add(line, STYLE_QUIET, listed->is_elsewhere ? "  in database " : "  ");
    line_add_data(line, STYLE_NAME,
                  slice_of(listed->is_elsewhere ? listed->database : listed->tables));
}

void uncommitted_add_line(Line *line, const Attachment *attachment, const Uncommitted *transaction)
{
    const OpenTransaction *listed = transaction->listed;
    line_add(line, transaction->standing == STANDING_LOADING ? STYLE_UPDATE : STYLE_WARNING,
             "%s %u", standing_name(transaction->standing), transaction->xid);
    if (listed && listed->since && transaction->standing <= STANDING_PREPARED)
        line_add(line, STYLE_QUIET, "  %s", label_duration(open_transaction_age_s(listed)).text);
    if (listed && listed->pid)
        line_add(line, STYLE_QUIET, "  PID %" PRIu64 "%s", listed->pid,
                 listed->application ? " " : "");
    else if (listed && listed->gid)
        line_pad(line, line->width + 2);
    if (listed) {
        int limit = line_open_field(
            line,
            MIN(text_width(slice_of(listed->gid ? listed->gid : listed->application), line->limit),
                line->limit / 5));
        line_add_data(line, STYLE_PLAIN, slice_of(listed->gid ? listed->gid : listed->application));
        line_close_field(line, limit);
    }
    Label pinned = pinned_label(attachment, transaction);
    line_add(line, STYLE_PLAIN, "%s%s", *pinned.text ? "  " : "", pinned.text);
    if (transaction->rows.frames)
        line_add(line, STYLE_PLAIN, "  %s", label_plural(transaction->rows.frames, "change").text);
    add_tables(line, transaction);
}

void uncommitted_describe(Report *notes, const Attachment *attachment,
                          const Uncommitted *transaction)
{
    static const char *const meanings[] = {
        [STANDING_OPEN] = "It has not committed, and may yet be rolled back. Until it ends, no "
                          "advance frees the WAL that it pins.",
        [STANDING_PREPARED] = "It waits for COMMIT PREPARED or ROLLBACK PREPARED. Until then, no "
                              "advance frees the WAL that it pins.",
        [STANDING_LOADING] = "It is still being read. It joins the stream when its commit comes.",
        [STANDING_ROLLED_BACK] = "It was rolled back. No consumer applies it."};
    const OpenTransaction *listed = transaction->listed;
    report_add(notes, transaction->standing == STANDING_LOADING ? TONE_TEXT : TONE_WARNING, "%s",
               meanings[transaction->standing]);
    if (!listed)
        return;
    char *owner = open_transaction_describe_owner(listed);
    report_add(notes, TONE_TEXT, "%s, in database %s", owner, listed->database);
    free(owner);
    if (listed->tables)
        report_add(notes, TONE_TEXT, "Locked for writing: %s", listed->tables);
    if (listed->is_elsewhere)
        report_add(notes, TONE_NOTE, "Its rows belong to another database's stream.");
    else if (!transaction->rows.frames)
        report_add(notes, TONE_NOTE, "No row shows: %s.", attachment->status.source.why_no_rows);
    else if (transaction->standing == STANDING_OPEN)
        report_add(notes, TONE_NOTE,
                   "The server may not have sent its latest rows, or a rollback to a savepoint.");
}
