/* What the two servers report of a subscription, whatever the cause. */
#include "diagnose/subscriber/subscriber_private.h"

#include <inttypes.h>

enum {
    POLL_MS = 100,
    STEADY_MS = 1500, /* a worker that fails is gone by then */
    STALL_MS = 4000,
    BUSY_MS = 15000,
    LONGEST_RETRY_MS = 10000,
    NAMED_TABLES = 10
};

/* Times count from the start of the watch. */
typedef struct Watch {
    SubscriptionState first;
    Position goal;   /* the end of the publisher's WAL at the start; 0 if it is not known */
    Position passed; /* by the subscriber */
    uint64_t decoded;
    int64_t worker_since;
    int64_t active_at;  /* when the worker last got a message */
    int64_t moved_at;   /* when `passed` last rose */
    int64_t applied_at; /* when a transaction last arrived, as far as the role can see */
    int64_t unblocked_at;
    int64_t copiers_since;
    bool saw_attempt; /* a worker came and went */
} Watch;

static const SlotInfo *slot_of(const Subscriber *self)
{
    return slot_list_find(&self->slots, self->state.slot);
}

static bool sample(Subscriber *self, SubscriptionState *state)
{
    if (self->publisher && !slot_list_fetch(self->publisher, true, &self->slots, self->error))
        return false;
    return subscription_fetch_state(self->connection, self->options->subscription, state,
                                    self->error);
}

static void note_changes(Subscriber *self, Watch *watch, const SubscriptionState *before)
{
    const SubscriptionState *now = &self->state;
    const SlotInfo *slot = slot_of(self);
    Position passed = MAX(now->origin, slot ? slot->confirmed : 0);
    bool hears = now->heard_at != before->heard_at && !(slot && slot_awaits_standby(slot));
    if (now->worker_pid != before->worker_pid) {
        watch->saw_attempt |=
            before->worker_pid && (watch->worker_since || self->watched_ms > STEADY_MS);
        watch->worker_since = self->watched_ms;
    } else if (passed > watch->passed || hears) {
        watch->active_at = self->watched_ms;
    }
    if (watch->passed && passed > watch->passed)
        watch->moved_at = self->watched_ms;
    if (now->has_origin ? now->origin > before->origin : watch->moved_at == self->watched_ms)
        watch->applied_at = self->watched_ms;
    if (slot && !slot->holder_pid) {
        watch->saw_attempt |= watch->decoded && slot->decoded > watch->decoded;
        watch->decoded = slot->decoded;
    }
    if (!now->is_blocked || passed > watch->passed)
        watch->unblocked_at = self->watched_ms;
    if (!slice_equal(slice_of(now->copiers), slice_of(before->copiers)))
        watch->copiers_since = self->watched_ms;
    watch->passed = passed;
    self->apply_errors = position_distance(watch->first.apply_errors, now->apply_errors);
    self->copy_errors = position_distance(watch->first.copy_errors, now->copy_errors);
}

static int64_t patience_of(const Subscriber *self)
{
    return (int64_t)MIN(self->state.retry_ms, (uint64_t)LONGEST_RETRY_MS) + STEADY_MS;
}

static bool conclude(Subscriber *self, Flow flow)
{
    self->flow = flow;
    return true;
}

/* False until it can tell. */
static bool judge_apply(Subscriber *self, const Watch *watch)
{
    const SubscriptionState *state = &self->state;
    int64_t now = self->watched_ms;
    if (!state->is_enabled)
        return conclude(self, FLOW_DISABLED);
    bool is_connected = state->worker_pid && state->heard_at;
    bool is_steady = is_connected && now - watch->worker_since >= STEADY_MS;
    if (is_connected && watch->goal && watch->passed >= watch->goal && !state->is_blocked)
        return conclude(self, FLOW_CAUGHT_UP);
    if (self->apply_errors)
        return conclude(self, FLOW_FAILING);
    if (state->is_blocked)
        return now - watch->unblocked_at >= STEADY_MS && conclude(self, FLOW_BLOCKED);
    /* A worker that is busy may be on its way to the same failure as before. */
    bool is_busy = watch->active_at > watch->worker_since && now - watch->active_at < STEADY_MS;
    bool has_applied = watch->applied_at > watch->worker_since + STEADY_MS / 2;
    if (is_steady && (has_applied || (!watch->goal && !is_busy)))
        return conclude(self, FLOW_BEHIND);
    if (watch->saw_attempt && !state->worker_pid)
        return conclude(self, FLOW_FAILING);
    if (state->worker_pid && now - MAX(watch->worker_since, watch->active_at) >= STALL_MS)
        return conclude(self, FLOW_STALLED);
    if (state->worker_pid && now < BUSY_MS)
        return false;
    if (state->worker_pid && !watch->saw_attempt)
        return conclude(self, now - watch->moved_at < STALL_MS ? FLOW_BEHIND : FLOW_BUSY);
    bool is_late = now >= patience_of(self);
    return is_late && conclude(self, watch->saw_attempt ? FLOW_FAILING : FLOW_NO_WORKER);
}

static bool judge_copies(Subscriber *self, const Watch *watch)
{
    const SubscriptionState *state = &self->state;
    self->fails_to_copy = false;
    if (!state->unready.count || subscriber_is_stopped(self))
        return true;
    bool is_copying = state->copiers && self->watched_ms - watch->copiers_since >= STEADY_MS;
    bool is_progressing = state->unready.count < watch->first.unready.count;
    bool is_late = self->watched_ms >= patience_of(self);
    self->fails_to_copy = self->copy_errors || (is_late && !is_copying && !is_progressing);
    return self->fails_to_copy || is_late;
}

static void connect_to_publisher(Subscriber *self)
{
    const SourceOptions *options = self->options;
    Error error = {0};
    if (!options->no_publisher_reason)
        self->publisher = connection_open(&options->connection, &(ResolvedTarget){0}, ROLE_CATALOG,
                                          self->observer->cancel, &error);
    if (!self->publisher)
        self->no_publisher_reason =
            xstrdup(error.message ? error.message : options->no_publisher_reason);
    error_clear(&error);
}

static bool watch_until_sure(Subscriber *self, Watch *watch)
{
    int64_t start = clock_ms();
    for (;;) {
        SubscriptionState before = self->state;
        self->state = (SubscriptionState){0};
        bool sampled = sample(self, &self->state);
        self->watched_ms = clock_ms() - start;
        if (sampled)
            note_changes(self, watch, &before);
        subscription_state_free(&before);
        if (!sampled)
            return false;
        if (judge_apply(self, watch) && judge_copies(self, watch))
            return true;
        if (self->observer->waiting)
            self->observer->waiting(self->observer, "watching the subscription");
        wakeup_wait(self->observer->cancel, NULL, POLL_MS);
    }
}

bool subscriber_watch(Subscriber *self)
{
    self->connection = connection_open(&self->options->subscriber, &(ResolvedTarget){0},
                                       ROLE_CATALOG, self->observer->cancel, self->error);
    if (!self->connection)
        return false;
    connect_to_publisher(self);
    Watch watch = {0};
    bool watched = sample(self, &watch.first) && sample(self, &self->state);
    const SlotInfo *slot = slot_of(self);
    watch.goal = slot ? slot->wal_end : 0;
    watched = watched && watch_until_sure(self, &watch);
    subscription_state_free(&watch.first);
    return watched;
}

static Label watched_label(const Subscriber *self)
{
    return label_format("%.1f s", (double)MAX(self->watched_ms, POLL_MS) / 1000);
}

/* To end a session or a prepared transaction undoes its work, so the choice is the reader's. */
static void add_blocker(Subscriber *self, Finding *finding)
{
    Error error = {0};
    PGresult *result = connection_query(
        self->connection, &error,
        "SELECT concat_ws(', ', 'PID ' || pid, nullif(application_name, ''), 'user ' || usename, "
        "state), format('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %%s "
        "AND xact_start = %%L AND backend_type = ''client backend'';', pid, xact_start) FROM "
        "pg_stat_activity WHERE pid = %u",
        (unsigned)self->state.blocker_pid);
    PGresult *locks = connection_query(
        self->connection, &error,
        "SELECT DISTINCT relation::regclass::text FROM pg_locks JOIN pg_stat_subscription USING "
        "(pid) JOIN pg_class c ON c.oid = relation WHERE subid = %u AND relkind IN ('r', 'p') AND "
        "relnamespace <> 'pg_catalog'::regnamespace",
        self->state.oid);
    for (int row = 0; row < PQntuples(locks); row++)
        report_add(&finding->evidence, TONE_TEXT, "It is at work on table %s.",
                   PQgetvalue(locks, row, 0));
    Fix *fix;
    if (PQntuples(result))
        fix = finding_add_fix(
            finding, xstrdup(PQgetvalue(result, 0, 1)),
            "The lock is held by %s. Have its owner end that transaction, or undo its work:",
            PQgetvalue(result, 0, 0));
    else
        fix = finding_add_fix(finding, NULL,
                              "A prepared transaction on the subscriber holds the lock. Find it in "
                              "pg_prepared_xacts, and commit it or roll it back.");
    fix->run_on = RUN_ON_SUBSCRIBER;
    PQclear(locks);
    PQclear(result);
    error_clear(&error);
}

static void add_failure(Subscriber *self, Finding *finding)
{
    if (self->apply_errors)
        report_add(&finding->evidence, TONE_TEXT, "Its worker failed %s in %s, and %s in all.",
                   label_plural(self->apply_errors, "time").text, watched_label(self).text,
                   label_plural(self->state.apply_errors, "time").text);
    else
        report_add(&finding->evidence, TONE_TEXT, "Its worker started and ended again within %s.",
                   watched_label(self).text);
}

static void add_enabling(Subscriber *self, Finding *finding)
{
    const SubscriptionState *state = &self->state;
    if (state->disables_on_error && (state->apply_errors || state->copy_errors))
        report_add(&finding->evidence, TONE_TEXT,
                   "It has disable_on_error set, and has had errors.");
    if (self->causes.stopping)
        return;
    ScriptTarget target = subscriber_script_target(self);
    char *script = state->slot ? remedy_script(&(Remedy){0}, &target) : NULL;
    Fix *fix =
        finding_add_fix(finding, script, "%s",
                        state->slot ? "Unless that is on purpose, enable it:"
                                    : "It has no slot either. Give it one with ALTER SUBSCRIPTION "
                                      "... SET (slot_name = ...), and enable it.");
    fix->run_on = RUN_ON_SUBSCRIBER;
}

static void add_stop(Subscriber *self, Findings *findings)
{
    static const char *const texts[][2] = {
        [FLOW_DISABLED] = {"subscription_disabled", "is disabled"},
        [FLOW_FAILING] = {"apply_failing", "keeps failing"},
        [FLOW_NO_WORKER] = {"no_worker", "has no worker"},
        [FLOW_BLOCKED] = {"apply_blocked", "waits for a lock"},
        [FLOW_STALLED] = {"apply_stalled", "has a worker, but does not move"},
        [FLOW_BUSY] = {"apply_busy", "is still at work on one transaction"}};
    const char *name = self->options->subscription;
    Finding *finding =
        findings_add(findings, SEVERITY_PROBLEM, texts[self->flow][0], name,
                     "Changes do not arrive: subscription \"%s\" %s.", name, texts[self->flow][1]);
    if (self->has_transaction) {
        const Transaction *transaction = &self->walk.transaction;
        finding->link = xformat("xid:%" PRIu64, transaction->xid);
        char *tables = string_list_in_words(&self->examined, "and");
        report_add(&finding->evidence, TONE_TEXT, "Transaction %" PRIu64 " is next, with %s to %s.",
                   transaction->xid, label_plural(transaction->events, "change").text, tables);
        free(tables);
    }
    if (self->flow == FLOW_DISABLED)
        add_enabling(self, finding);
    else if (self->flow == FLOW_FAILING)
        add_failure(self, finding);
    else if (self->flow == FLOW_BLOCKED)
        add_blocker(self, finding);
    else if (self->flow == FLOW_BUSY)
        report_add(&finding->evidence, TONE_TEXT,
                   "Nothing was committed in %s. A large transaction takes time, but one that "
                   "fails near its end looks the same: see whether the error count, now %s, rises.",
                   watched_label(self).text,
                   self->state.has_counters ? label_count(self->state.apply_errors).text
                                            : "only in the log");
    else
        report_add(&finding->evidence, TONE_TEXT, "That was so for %s%s%s.",
                   watched_label(self).text,
                   self->state.worker_wait ? ", and its worker waits for " : "",
                   self->state.worker_wait ? self->state.worker_wait : "");
}

static void add_copies(Subscriber *self, Findings *findings)
{
    const StringList *unready = &self->state.unready;
    StringList named = {unready->items, MIN(unready->count, (size_t)NAMED_TABLES)};
    char *names = string_list_join(&named, ", ");
    Label more = unready->count > named.count
                     ? label_format(" and %zu more", unready->count - named.count)
                     : (Label){""};
    if (self->fails_to_copy)
        findings_add(findings, SEVERITY_PROBLEM, "first_copy_failing", unready->items[0],
                     "Changes do not arrive for %s%s: the first copy %s.", names, more.text,
                     self->copy_errors ? "keeps failing" : "does not get done");
    else
        findings_add(findings, SEVERITY_NOTE, "first_copy_pending", unready->items[0],
                     "The first copy of %s%s is not done yet.", names, more.text);
    free(names);
}

static void add_health(Subscriber *self, Findings *findings)
{
    const SlotInfo *slot = slot_of(self);
    Label progress = {"stayed connected"};
    if (self->flow == FLOW_CAUGHT_UP)
        progress = (Label){"has taken all that was committed"};
    else if (slot)
        progress = label_format("is at work, %s behind", label_size(slot_lag(slot)).text);
    findings_add(
        findings, SEVERITY_OK, "subscription_works", self->options->subscription,
        "Watched for %s: subscription \"%s\" is enabled, its worker %s, and %s of %s %s ready.",
        watched_label(self).text, self->options->subscription, progress.text,
        label_count(self->state.tables - self->state.unready.count).text,
        label_plural(self->state.tables, "table").text, self->state.tables == 1 ? "is" : "are");
    findings_add(findings, SEVERITY_OK, "rows_not_compared", NULL,
                 "Not checked: whether the rows are equal on both sides.");
    if (!self->state.has_counters)
        findings_add(findings, SEVERITY_OK, "no_counters", NULL,
                     "Not checked: error counters, which PostgreSQL has from version 15 on.");
}

static void add_limits(Subscriber *self, Findings *findings)
{
    const char *name = self->options->subscription;
    if (!self->publisher)
        findings_add(findings, SEVERITY_NOTE, "not_checked", name,
                     "Not checked: the publisher, because %s.", self->no_publisher_reason);
    if (!self->state.has_origin)
        findings_add(findings, SEVERITY_NOTE, "not_checked", name,
                     "Not checked: the subscriber's own position, which needs EXECUTE on "
                     "pg_show_replication_origin_status().");
    if (!self->state.sees_waits)
        findings_add(
            findings, SEVERITY_NOTE, "not_checked", name,
            "Not checked: what its worker waits for, which needs the role pg_read_all_stats.");
    if (self->options->is_local_only)
        findings_add(findings, SEVERITY_NOTE, "origin_none", name,
                     "The subscription has origin = none, so it never gets changes that were "
                     "replicated to the publisher.");
}

void subscriber_add_outcome(Subscriber *self, Findings *findings)
{
    if (subscriber_is_stopped(self))
        add_stop(self, findings);
    else
        add_health(self, findings);
    if (self->state.unready.count)
        add_copies(self, findings);
    add_limits(self, findings);
}
