/* Decides when to look at the catalog. A look before each transaction would put all DDL exactly in
 * its place, so looks are made as long as they take only a small share of the time. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"
#include "pg/backlog_start.h"
#include "source/slot/steps.h"

enum {
    SHARE = 200, /* of the time, one part in so many */
    MOST_CREDIT_US = 3000000,
    RESERVE_US = 2800000, /* of that, for when DDL is likely */
    OVERDUE_US = 700000,
    OVERDUE_SHARE = 25,
    RETRY_US = 100000,
    FLUSH_WAIT_US = 450000,
    SHORTEST_INTERVAL_MS = 20,
    LONGEST_INTERVAL_MS = 640,
    FAILURES_BORNE = 10,
    MOST_OBJECTS = 20000,
    /* With a page header, and without the two invalidations that any DDL adds. */
    PLAIN_COMMIT_BYTES = 80
};

static bool is_on(const SlotSource *self)
{
    return self->source.feed->interest.in_schema && !self->looks.is_given_up;
}

static StepList start_steps(SlotSource *self, const CatalogMoment *now, SchemaEvidence evidence)
{
    const Source *source = &self->source;
    return (StepList){
        source->relations,
        {.provenance.evidence = evidence,
         .not_before = self->looks.moment.flushed,
         .horizon = now->inserted,
         .is_sent = source->info.has_empty_transactions || !self->format->uses_publications}};
}

static void hand_over(SlotSource *self, StepList *list)
{
    for (size_t i = 0; i < list->steps.count; i++)
        self->source.feed->expect(self->source.feed, list->steps.items[i]);
    self->catalog.generation += list->steps.count > 0;
    free(list->steps.items);
}

static void discard(StepList *list)
{
    for (size_t i = 0; i < list->steps.count; i++)
        catalog_entry_free(list->steps.items[i].today);
    list->steps.count = 0;
}

/* Gives the xid from which on all is surely pending, and narrows the range where it can. */
static Xid find_pending(SlotSource *self, XidRange *pending)
{
    const SourceOptions *options = &self->source.options;
    BacklogStart start = {0};
    Error ignored = {0};
    bool is_found = !options->direct &&
                    backlog_start_find(self->catalog_connection, options->slot, &start, &ignored);
    error_clear(&ignored);
    Xid first = xid_in(*pending, start.oldest) ? start.oldest : pending->end;
    if (is_found && start.is_complete)
        pending->first = first;
    return first;
}

static void hand_over_backlog(SlotSource *self, const CatalogMoment *now, Xid oldest)
{
    const Looks *looks = &self->looks;
    bool shows_history = self->source.feed->interest.in_schema_history;
    XidRange pending = {oldest, now->sight.running.end};
    StepList list = start_steps(self, now, EVIDENCE_LATE_CATALOG);
    steps_of_backlog(&list, &looks->entries, pending);
    Xid certain = list.steps.count ? find_pending(self, &pending) : pending.first;
    discard(&list);
    if (shows_history && !looks->has_consumer)
        steps_before_backlog(&list, &looks->entries, pending);
    steps_of_backlog(&list, &looks->entries, pending);
    for (size_t i = 0; i < list.steps.count; i++) {
        SchemaStep *step = &list.steps.items[i];
        if (step->provenance.is_confirmed || !xid_precedes(schema_step_xid(step), certain))
            continue;
        step->provenance.may_be_confirmed = true;
        step->waits_for_row = !shows_history;
    }
    hand_over(self, &list);
}

static bool fetch_oldest_pending(SlotSource *self, Xid *oldest, Error *error)
{
    const SourceOptions *options = &self->source.options;
    if (!options->slot || options->temporary || options->snapshot)
        return true;
    char *slot = sql_literal(options->slot);
    PGresult *result = connection_query(
        self->catalog_connection, error,
        "SELECT (SELECT catalog_xmin FROM pg_replication_slots WHERE slot_name = %s)", slot);
    free(slot);
    bool answered = result != NULL;
    *oldest = answered ? (Xid)cell_number(result, 0, 0) : 0;
    PQclear(result);
    return answered;
}

static char *list_changed(const EntryStamps *old, const EntryStamps *new)
{
    Buffer oids = {0};
    for (size_t i = 0, at = 0; i < new->count; i++) {
        while (at < old->count && old->items[at].oid < new->items[i].oid)
            at++;
        if (at == old->count || old->items[at].oid != new->items[i].oid ||
            old->items[at].stamp != new->items[i].stamp)
            buffer_printf(&oids, "%s%u", oids.length ? "," : "", new->items[i].oid);
    }
    return buffer_take(&oids);
}

/* Takes over the `fresh` entries, and gives back those that they replace or that are gone. */
static CatalogEntries renew_entries(Looks *looks, const EntryStamps *stamps,
                                    const CatalogEntries *fresh)
{
    CatalogEntries kept = {0};
    CatalogEntries stale = {0};
    const CatalogEntries *old = &looks->entries;
    for (size_t i = 0, at = 0, next = 0; i <= stamps->count; i++) {
        uint64_t oid = i < stamps->count ? stamps->items[i].oid : UINT64_MAX;
        bool is_fresh = next < fresh->count && fresh->items[next]->relation.oid == oid;
        for (; at < old->count && old->items[at]->relation.oid <= oid; at++)
            if (is_fresh || old->items[at]->relation.oid != oid)
                ARRAY_PUSH(stale, old->items[at]);
            else
                ARRAY_PUSH(kept, old->items[at]);
        if (is_fresh)
            ARRAY_PUSH(kept, fresh->items[next++]);
    }
    free(looks->entries.items);
    looks->entries = kept;
    return stale;
}

static bool read_changes(SlotSource *self, CatalogMoment *now, Error *error)
{
    Looks *looks = &self->looks;
    Connection *connection = self->catalog_connection;
    EntryStamps stamps = {0};
    CatalogEntries fresh = {0};
    Xid oldest = 0;
    if (looks->has_baseline)
        streaming_start_heartbeat(self);
    bool sound =
        entries_begin(connection, now, error) && entries_fetch_stamps(connection, &stamps, error);
    looks->is_given_up = stamps.count > MOST_OBJECTS;
    if (looks->is_given_up)
        source_notice(
            &self->source,
            "the database has more than %s tables and types, so only rows reveal schema changes",
            label_count(MOST_OBJECTS).text);
    char *oids = list_changed(&looks->stamps, &stamps);
    const StringList *publications =
        self->format->uses_publications ? &self->source.info.publications : &(StringList){0};
    if (sound && *oids && !looks->is_given_up)
        sound = entries_fetch(connection, looks->has_baseline ? oids : NULL, publications, &fresh,
                              error);
    free(oids);
    sound = sound && (looks->has_baseline || fetch_oldest_pending(self, &oldest, error)) &&
            connection_run(connection, error, "COMMIT");
    if (!sound || looks->is_given_up) {
        entries_free(&fresh);
        free(stamps.items);
        return sound;
    }
    CatalogEntries stale = renew_entries(looks, &stamps, &fresh);
    free(looks->stamps.items);
    looks->stamps = stamps;
    if (looks->has_baseline) {
        StepList list = start_steps(self, now, EVIDENCE_CATALOG);
        steps_between(&list, &stale, &fresh, visibility_gain(&looks->moment.sight, &now->sight));
        hand_over(self, &list);
    } else {
        if (oldest)
            hand_over_backlog(self, now, oldest);
        if (self->source.options.follow)
            self->source.feed->watches_catalog(self->source.feed, now->flushed);
    }
    looks->has_baseline = true;
    entries_free(&stale);
    free(fresh.items);
    return true;
}

/* A table can be locked or dropped in the middle of a look, or the connection lost. The next one
 * sees that. */
static bool bear_failure(SlotSource *self, Error *error)
{
    Connection *connection = self->catalog_connection;
    if (error->kind == ERROR_CANCELLED || PQtransactionStatus(connection->handle) == PQTRANS_ACTIVE)
        return false;
    if (++self->looks.failures == FAILURES_BORNE || !self->source.options.follow)
        source_notice(&self->source,
                      "could not read the catalog, so schema changes may be late or missing: %s",
                      error->message);
    error_clear(error);
    if (PQtransactionStatus(connection->handle) == PQTRANS_INERROR)
        return connection_run(connection, error, "ROLLBACK");
    return slot_source_catalog(self, error);
}

static bool look(SlotSource *self, Error *error)
{
    Looks *looks = &self->looks;
    CatalogMoment now = {0};
    int64_t start = clock_us();
    /* The server bears our silence for seconds, and most looks take a millisecond. */
    if (looks->has_baseline && looks->cost > RETRY_US)
        streaming_start_heartbeat(self);
    bool sound = !looks->has_baseline || entries_glance(self->catalog_connection, &now, error);
    looks->cost = clock_us() - start;
    if (sound && (!looks->has_baseline || now.stamp != looks->moment.stamp))
        sound = read_changes(self, &now, error);
    looks->credit = MIN(looks->credit + (start - looks->time) / SHARE, (int64_t)MOST_CREDIT_US);
    looks->time = clock_us();
    if (!sound) {
        catalog_moment_free(&now);
        looks->is_owed = true;
        return bear_failure(self, error);
    }
    looks->credit -= looks->time - start;
    looks->credit = MAX(looks->credit, 0);
    catalog_moment_free(&looks->moment);
    looks->moment = now;
    looks->failures = 0;
    looks->is_owed = looks->has_passed_any = false;
    return true;
}

static bool may_look(const Looks *looks, bool is_likely_ddl)
{
    int64_t since = clock_us() - looks->time;
    if (looks->failures > 1)
        return since >= (looks->failures < FAILURES_BORNE ? RETRY_US : MOST_CREDIT_US);
    return looks->credit + since / SHARE > (is_likely_ddl ? looks->cost : RESERVE_US) ||
           since >= MAX((int64_t)OVERDUE_US, looks->cost * OVERDUE_SHARE);
}

bool looks_start(SlotSource *self, const SlotInfo *slot, Error *error)
{
    Looks *looks = &self->looks;
    if (!is_on(self))
        return true;
    if (!looks->has_baseline && slot)
        looks->has_consumer = slot->holder_pid;
    bool sound = look(self, error);
    looks->credit = MOST_CREDIT_US;
    return sound;
}

void looks_introduce(SlotSource *self, uint32_t oid)
{
    const CatalogEntry *entry = entries_find(&self->looks.entries, oid);
    if (!entry || !is_on(self) || !self->source.options.follow || !self->source.status.caught_up)
        return;
    Relation draft = entry->relation;
    draft.table = relation_set_table(self->source.relations, &draft);
    self->source.feed->define(self->source.feed,
                              relation_set_intern(self->source.relations, &draft));
}

bool looks_suspect_commit(Position start, Position end)
{
    return start && end - start > PLAIN_COMMIT_BYTES;
}

void looks_cover(SlotSource *self, Xid xid, bool is_likely_ddl)
{
    Looks *looks = &self->looks;
    if (!is_on(self) || !self->source.options.follow || !xid || self->catalog_error.message ||
        (looks->has_baseline && visibility_sees(&looks->moment.sight, xid)))
        return;
    looks->is_owed = looks->has_passed_any = true;
    if (!may_look(looks, is_likely_ddl))
        return;
    self->committing = is_likely_ddl ? xid : self->committing;
    if (is_likely_ddl && !open_await_commit(self, &self->catalog_error))
        return;
    if (look(self, &self->catalog_error))
        looks->is_owed |= !visibility_sees(&looks->moment.sight, xid);
}

/* pgoutput passes over DDL in silence, and tells only how far it has read. A commit reaches the WAL
 * before it can be seen, so the question is asked again, at growing intervals. */
static bool ask_for_commits(SlotSource *self, Error *error)
{
    Looks *looks = &self->looks;
    if (looks->asked_upto != self->source.status.read_upto)
        looks->interval = SHORTEST_INTERVAL_MS;
    if (looks->is_owed || clock_ms() < looks->asked_at + looks->interval)
        return true;
    looks->asked_upto = self->source.status.read_upto;
    looks->asked_at = clock_ms();
    looks->interval = MIN(2 * looks->interval, (int64_t)LONGEST_INTERVAL_MS);
    return entries_are_behind(self->catalog_connection, &looks->moment, &looks->is_owed, error) ||
           bear_failure(self, error);
}

bool looks_keep_up(SlotSource *self, bool is_finished, Error *error)
{
    Looks *looks = &self->looks;
    const SourceStatus *status = &self->source.status;
    looks->wake_at = INT64_MAX;
    if (!self->source.feed->interest.in_schema || self->in_transaction ||
        self->phase == PHASE_SNAPSHOT)
        return true;
    bool watches = is_on(self) && self->source.options.follow;
    if (watches && !ask_for_commits(self, error))
        return false;
    if (watches && looks->is_owed && may_look(looks, !looks->has_passed_any) && !look(self, error))
        return false;
    /* An idle server may leave the end of its WAL unflushed. */
    bool has_waited = clock_us() - looks->time > FLUSH_WAIT_US;
    bool has_all = status->read_upto >= looks->moment.flushed && has_waited;
    self->source.feed->reach(self->source.feed, status->read_upto,
                             has_all || (is_finished && !status->is_partial));
    if (watches && (looks->is_owed || !has_waited))
        looks->wake_at = clock_ms() + SHORTEST_INTERVAL_MS;
    else if (watches && looks->interval < LONGEST_INTERVAL_MS)
        looks->wake_at = looks->asked_at + looks->interval;
    return true;
}

bool looks_conclude(SlotSource *self, Error *error)
{
    for (unsigned attempt = 0; is_on(self) && attempt < FAILURES_BORNE; attempt++) {
        if (!look(self, error))
            return false;
        if (!self->looks.failures)
            return true;
    }
    return !is_on(self) ||
           FAIL(error, "could not read the catalog, so schema changes may be missing");
}

void looks_free(Looks *looks)
{
    catalog_moment_free(&looks->moment);
    free(looks->stamps.items);
    entries_free(&looks->entries);
}
