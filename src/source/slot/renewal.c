/* A copy that never confirms pins the WAL where it started. So it is replaced now and then: copied
 * on a new connection, advanced to what we have read, and swapped in between two transactions.
 * Where that cannot be done, it is dropped and the user's slot is copied again. */
#include "source/slot/slot_private.h"

#include <inttypes.h>

enum {
    RENEW_AT = 32 << 20,
    WARN_AT = 64 << 20,
    MOST_BEHIND = 1 << 30, /* of WAL that only we have still to read */
    SEGMENT = 16 << 20,
    SHORTEST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 8000
};

/* A slot's restart position follows its confirmed one a step at a time. */
static bool advance_fresh_copy(Renewal *renewal)
{
    enum {
        MAX_STEPS = 50
    };
    const char *name = renewal->fresh.name.text;
    for (int step = 0; step < MAX_STEPS; step++) {
        PGresult *result =
            connection_query(renewal->fresh.connection, &renewal->error,
                             "SELECT pg_replication_slot_advance('%s', '%s'); SELECT restart_lsn "
                             "FROM pg_replication_slots WHERE slot_name = '%s'",
                             name, lsn_label(renewal->target).text, name);
        if (!result)
            return false;
        Position restart = PQntuples(result) ? cell_number(result, 0, 0) : 0;
        PQclear(result);
        if (restart <= renewal->restart)
            break;
        renewal->restart = restart;
        renewal->helps = true;
    }
    return true;
}

static void renew(void *argument, Wakeup *cancel)
{
    SlotSource *self = argument;
    Renewal *renewal = &self->renewal;
    if (!slot_copy_connect(self, cancel, &renewal->fresh, &renewal->error) ||
        !slot_copy_from(self, &renewal->fresh, renewal->old_name.text, &renewal->error) ||
        !advance_fresh_copy(renewal))
        renewal->helps = false;
}

/* No slot can restart after the start of an open transaction, and each attempt makes the server
 * read all the WAL since then. So there is at most one behind each, and only if it can gain. */
static bool is_futile(Renewal *renewal, const SlotList *list, const SlotInfo *copy)
{
    if (list->oldest_open_xid != renewal->open_xid) {
        renewal->open_xid = list->oldest_open_xid;
        renewal->open_seen_at = copy->wal_end;
        renewal->tried_behind_open = false;
    }
    return renewal->open_xid &&
           (renewal->tried_behind_open ||
            position_distance(copy->restart, renewal->open_seen_at) < RENEW_AT);
}

static void set_warning(SlotSource *self, char *warning)
{
    SourceStatus *status = &self->source.status;
    if (warning && !status->warning)
        source_notice(&self->source, "%s", warning);
    replace_string(&status->warning, warning);
}

static void start_attempt(SlotSource *self, const SlotList *list, const SlotInfo *copy)
{
    Renewal *renewal = &self->renewal;
    Error refusal = {0};
    renewal->helps = false;
    if (!slot_spare_walsender(list, 1, &refusal)) {
        error_clear(&refusal);
        renewal->lacks_room = true;
        return;
    }
    renewal->old_name = self->copy.name;
    renewal->target = MAX(blocks_resume_position(self), self->copy.start);
    renewal->restart = copy->restart;
    renewal->tried_behind_open = true;
    renewal->thread = thread_start(renew, self, NULL);
}

void renewal_consider(SlotSource *self, const SlotList *list, const SlotInfo *copy,
                      const SlotInfo *slot)
{
    Renewal *renewal = &self->renewal;
    const SourceStatus *status = &self->source.status;
    uint64_t held = slot_retained(copy);
    bool futile = is_futile(renewal, list, copy);
    if (renewal->thread)
        return;
    /* While the user's slot is no further on, the copy costs nothing. */
    bool trails = slot && copy->restart < slot->restart;
    bool alone_holds_segment = slot && copy->restart / SEGMENT < slot->restart / SEGMENT;
    /* The user's slot has moved on, so whatever defeated the earlier attempts is gone. */
    if (trails && !renewal->trailed && !renewal->helps)
        renewal->pause_ms = renewal->not_before = 0;
    bool blames_open = !slot && futile && held > WARN_AT;
    set_warning(self,
                blames_open
                    ? xformat("our slot holds %s of WAL, which open transaction %" PRIu64 " needs",
                              label_size(held).text, renewal->open_xid & UINT32_MAX)
                    : NULL);

    bool due = alone_holds_segment || (trails && renewal->wanted) ||
               (held > RENEW_AT && (trails || (status->caught_up && !futile)));
    /* A new copy starts where the user's slot is, and a new temporary slot waits for open ones. */
    bool new_copy_gains = slot ? trails : !futile;
    uint64_t behind = position_distance(status->read_upto, slot ? slot->confirmed : copy->wal_end);
    renewal->must_replace =
        new_copy_gains && (behind > MOST_BEHIND || (due && renewal->lacks_room));
    renewal->trailed = trails;
    if (!due || renewal->must_replace || clock_ms() < renewal->not_before)
        return;
    renewal->lacks_room = false;
    start_attempt(self, list, copy);
}

bool renewal_is_ready(const SlotSource *self)
{
    return self->renewal.must_replace ||
           (self->renewal.thread && thread_is_done(self->renewal.thread));
}

static bool swap_in(SlotSource *self, SlotCopy *fresh, Error *error)
{
    slot_copy_close(&self->copy);
    self->copy = *fresh;
    self->copy.connection->cancel = self->source.cancel;
    self->warnings_shown = 0;
    fresh->connection = NULL;
    return streaming_start(self, error);
}

bool renewal_complete(SlotSource *self, Error *error)
{
    Renewal *renewal = &self->renewal;
    if (renewal->must_replace) {
        if (self->in_transaction)
            return true;
        renewal_cancel(self);
        return slot_replace_copy(self, error);
    }
    if (!renewal_is_ready(self) || (renewal->helps && self->in_transaction))
        return true;
    thread_finish(renewal->thread);
    renewal->thread = NULL;
    renewal->pause_ms = renewal->helps ? SHORTEST_PAUSE_MS
                                       : MIN(MAX(renewal->pause_ms * 2, (int64_t)SHORTEST_PAUSE_MS),
                                             (int64_t)LONGEST_PAUSE_MS);
    renewal->not_before = clock_ms() + renewal->pause_ms;
    if (!renewal->helps) {
        renewal->lacks_room = renewal->error.message;
        error_clear(&renewal->error);
        slot_copy_close(&renewal->fresh);
        return true;
    }
    renewal->wanted = false;
    renewal->fresh.start = renewal->target;
    return swap_in(self, &renewal->fresh, error);
}

bool renewal_force(SlotSource *self, Error *error)
{
    renewal_cancel(self);
    SlotList list = {0};
    SlotCopy fresh = {0};
    Error refusal = {0};
    /* A call has moved our own copy past what must be read again. */
    bool has_copy = self->phase == PHASE_STREAMING &&
                    slot_source_fetch_slots(self, false, &list, &refusal) &&
                    slot_spare_walsender(&list, 1, &refusal) &&
                    slot_copy_connect(self, self->source.cancel, &fresh, &refusal) &&
                    slot_copy_from(self, &fresh, self->copy.name.text, &refusal);
    slot_list_free(&list);
    error_clear(&refusal);
    if (has_copy)
        return swap_in(self, &fresh, error);
    slot_copy_close(&fresh);
    return slot_replace_copy(self, error);
}

void renewal_cancel(SlotSource *self)
{
    thread_finish(self->renewal.thread);
    slot_copy_close(&self->renewal.fresh);
    error_clear(&self->renewal.error);
    self->renewal = (Renewal){0};
    replace_string(&self->source.status.warning, NULL);
}
