/* A copy that never confirms pins the WAL where it started. So it is replaced now and then: copied
 * on a new connection, advanced to what we have read, and swapped in between two transactions. */
#include "source/postgres/slot_private.h"

enum {
    RENEW_AT = 32 << 20,
    WARN_AT = 64 << 20,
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

void renewal_consider(SlotSource *self, const SlotInfo *copy, const SlotInfo *slot)
{
    Renewal *renewal = &self->renewal;
    SourceStatus *status = &self->source.status;
    uint64_t held = slot_retained(copy);
    if (renewal->job)
        return;
    /* While the user's slot is no further on, the copy costs nothing. */
    bool trails = slot && copy->restart < slot->restart;
    bool alone_holds_segment = slot && copy->restart / SEGMENT < slot->restart / SEGMENT;
    /* The user's slot has moved on, so whatever defeated the earlier attempts is gone. */
    if (trails && !renewal->trailed && !renewal->helps)
        renewal->pause_ms = renewal->not_before = 0;
    const char *obstacle =
        renewal->error.message ? renewal->error.message
        : held > WARN_AT && (trails || !slot) && renewal->pause_ms == LONGEST_PAUSE_MS
            ? "an open transaction or unread changes need it"
            : NULL;
    char *warning = obstacle ? xformat("cannot renew our copy, which holds %s of WAL: %s",
                                       label_size(held).text, obstacle)
                             : NULL;
    if (warning && !status->warning)
        source_notice(&self->source, "%s", warning);
    replace_string(&status->warning, warning);

    bool due = alone_holds_segment || (trails && renewal->wanted) ||
               (held > RENEW_AT && (status->caught_up || trails));
    if (!due || clock_ms() < renewal->not_before)
        return;
    error_clear(&renewal->error);
    renewal->old_name = self->copy.name;
    renewal->target = status->read_upto;
    renewal->restart = copy->restart;
    renewal->helps = false;
    renewal->trailed = trails;
    renewal->job = job_start(renew, self, NULL);
}

bool renewal_is_ready(const SlotSource *self)
{
    return self->renewal.job && job_is_done(self->renewal.job);
}

bool renewal_complete(SlotSource *self, Error *error)
{
    Renewal *renewal = &self->renewal;
    if (!renewal_is_ready(self) || (renewal->helps && self->in_transaction))
        return true;
    job_finish(renewal->job);
    renewal->job = NULL;
    renewal->pause_ms = renewal->helps ? SHORTEST_PAUSE_MS
                                       : MIN(MAX(renewal->pause_ms * 2, (int64_t)SHORTEST_PAUSE_MS),
                                             (int64_t)LONGEST_PAUSE_MS);
    renewal->not_before = clock_ms() + renewal->pause_ms;
    if (!renewal->helps) {
        slot_copy_close(&renewal->fresh);
        return true;
    }
    renewal->wanted = false;

    slot_copy_close(&self->copy);
    self->copy = renewal->fresh;
    self->copy.connection->cancel = self->source.cancel;
    self->warnings_shown = 0;
    renewal->fresh.connection = NULL;
    return streaming_start(self, error);
}

void renewal_cancel(SlotSource *self)
{
    job_finish(self->renewal.job);
    slot_copy_close(&self->renewal.fresh);
    error_clear(&self->renewal.error);
    self->renewal = (Renewal){0};
    replace_string(&self->source.status.warning, NULL);
}
