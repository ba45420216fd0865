/* The transactions that are open on the server, whether or not their rows reach us. */
#include "source/slot/slot_private.h"

#include "pg/open_transactions.h"
#include "pg/wal_end.h"

enum {
    ROLLED_BACK_KEPT = 10,
    LONGEST_WAIT_FOR_COMMIT_MS = 200
};

static const char *why_no_rows(const SlotSource *self)
{
    if (!self->format->uses_publications)
        return "test_decoding sends rows only at their commit; pgoutput sends them before";
    if (!self->blocks.are_on)
        return "an earlier transaction could not be read in blocks, so rows are being read only at "
               "their commit";
    if (!self->source.feed->interest.in_every_row)
        return "the server holds a small transaction back, which --uncommitted changes, and skips "
               "rows that the slot is past until more follow";
    if (self->server_version < 160000)
        return "before PostgreSQL 16 the server holds back up to 64 kB of rows, and it skips those "
               "that the slot is past until more follow";
    return "the server skips rows that the slot is past until more follow, and those of tables "
           "that are not published";
}

/* The server decodes only what is flushed, and an idle one flushes an open transaction's WAL late.
 */
static bool get_rows_flushed(SlotSource *self, Error *error)
{
    Interest interest = self->source.feed->interest;
    bool has_own = false;
    for (size_t i = 0; i < self->listed.count; i++)
        has_own |= !self->listed.items[i].is_elsewhere && !self->listed.items[i].gid;
    if (!has_own || !interest.in_every_row || !interest.may_commit ||
        !self->format->uses_publications)
        return true;
    WalEnd end;
    return wal_end_fetch(self->catalog_connection, &end, error) &&
           (end.inserted <= end.flushed || wal_end_request_flush(self->catalog_connection, error));
}

/* Those that were shown, and have been rolled back. */
static bool keep_rolled_back(SlotSource *self, OpenTransactions *shown, Error *error)
{
    OpenTransactions *before = &self->source.status.open;
    for (size_t i = 0; i < before->count; i++) {
        OpenTransaction *open = &before->items[i];
        if (!open->has_lasted || open_transactions_find(&self->listed, (Xid)open->xid))
            continue;
        if (!open->is_rolled_back &&
            !transaction_was_rolled_back(self->catalog_connection, open->xid, &open->is_rolled_back,
                                         error))
            return false;
        if (open->is_rolled_back)
            ARRAY_PUSH(*shown, open_transaction_copy(open));
    }
    while (shown->count > ROLLED_BACK_KEPT)
        open_transactions_remove(shown, shown->items);
    return true;
}

/* Any role may see that a session has an xid, but not that it only waits for a standby. */
static bool has_committed(const SlotSource *self, Xid xid)
{
    for (size_t i = 0; i < COUNT_OF(self->latest_commits); i++)
        if (self->latest_commits[i] == xid)
            return true;
    return false;
}

static bool list_open(SlotSource *self, Error *error)
{
    Buffer xids = {0};
    for (size_t i = 0; i < self->blocks.flights.count; i++)
        buffer_printf(&xids, "%s%u", i ? "," : "", self->blocks.flights.items[i].xid);
    OpenTransactions *listed = &self->listed;
    bool fetched =
        open_transactions_fetch(self->catalog_connection, buffer_string(&xids), listed, error);
    buffer_free(&xids);
    for (size_t i = listed->count; i-- > 0;)
        if (has_committed(self, (Xid)listed->items[i].xid))
            open_transactions_remove(listed, &listed->items[i]);
    return fetched;
}

bool open_look(SlotSource *self, Error *error)
{
    SourceStatus *status = &self->source.status;
    Interest interest = self->source.feed->interest;
    /* A command's stream is of the moment when it began. */
    if (!(interest.in_open || interest.in_prepared) ||
        (self->listed_at && !self->source.options.follow))
        return true;
    OpenTransactions *listed = &self->listed;
    if (!list_open(self, error))
        return false;
    bool has_lasting = false;
    for (size_t i = 0; i < listed->count; i++) {
        OpenTransaction *open = &listed->items[i];
        has_lasting |= open->has_lasted && !open->is_elsewhere;
        if (!open_transactions_find(&status->open, (Xid)open->xid))
            open->began_after = self->listed_at;
    }
    self->listed_at = MAX(status->end, 1);
    OpenTransactions shown = {0};
    bool sound =
        (!has_lasting || open_transactions_add_tables(self->catalog_connection, listed, error)) &&
        get_rows_flushed(self, error) && keep_rolled_back(self, &shown, error);
    for (size_t i = 0; i < listed->count; i++)
        ARRAY_PUSH(shown, open_transaction_copy(&listed->items[i]));
    status->open_version += listed->count || shown.count != status->open.count ||
                            (status->open.count && !ARRAY_LAST(status->open).is_rolled_back);
    status->why_no_rows = why_no_rows(self);
    open_transactions_free(&status->open);
    status->open = shown;
    return sound;
}

void open_note_commit(SlotSource *self, Xid xid)
{
    SourceStatus *status = &self->source.status;
    self->latest_commits[self->commit_count++ % COUNT_OF(self->latest_commits)] = xid;
    OpenTransaction *open = open_transactions_find(&status->open, xid);
    if (!open)
        return;
    open_transactions_remove(&status->open, open);
    status->open_version++;
}

bool open_await_commit(SlotSource *self, Error *error)
{
    bool is_listed = self->committing && self->source.status.read_upto >= self->backlog_end;
    for (int64_t deadline = clock_ms() + LONGEST_WAIT_FOR_COMMIT_MS;
         is_listed && clock_ms() < deadline;) {
        if (!transaction_is_listed(self->catalog_connection, self->committing, &is_listed, error))
            return false;
        if (is_listed)
            wakeup_wait(self->source.cancel, NULL, 2);
    }
    self->committing = 0;
    return true;
}

void open_explain_missing_rows(SlotSource *self)
{
    const OpenTransactions *list = &self->source.status.open;
    for (size_t i = 0; self->source.feed->interest.in_every_row && i < list->count; i++) {
        const OpenTransaction *open = &list->items[i];
        if (!open->is_elsewhere && !blocks_has_rows(&self->blocks, (Xid)open->xid))
            source_notice(&self->source, "transaction %u shows no rows: %s", (Xid)open->xid,
                          why_no_rows(self));
    }
}
