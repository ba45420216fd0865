/* Finds the transaction at fault, and runs the checks that may explain a stop. */
#include "diagnose/subscriber/subscriber_private.h"

#include "base/sql_text.h"
#include "diagnose/backlog/stats.h"
#include "export/export.h"
#include "model/change.h"
#include "source/kinds.h"

#include <inttypes.h>

enum {
    MAX_PASSED_OVER = 100,
    MAX_COPIES_CHECKED = 10,
    MAX_LATER_STEPS = 10,
    LOOK_AHEAD_MS = 1000
};

bool subscriber_follows(const Subscriber *self, const Relation *relation)
{
    char *name = relation_name(relation);
    bool is_ignored = map_get(&self->ignored, slice_of(name));
    free(name);
    return !is_ignored;
}

ScriptTarget subscriber_script_target(const Subscriber *self)
{
    ScriptTarget target = {self->options->subscription, self->state.slot,
                           .enables = !self->state.is_enabled};
    if (self->has_transaction && self->state.has_origin)
        target.before = self->walk.transaction.position;
    return target;
}

Finding *subscriber_add_cause(Subscriber *self, const CauseKind *kind, const char *table,
                              char *message, Remedy *remedy)
{
    Causes *causes = &self->causes;
    Finding *finding =
        findings_add(&causes->findings, kind->hint ? SEVERITY_PROBLEM : SEVERITY_NOTE, kind->id,
                     table, "%s", message);
    free(message);
    bool has_remedy = remedy->statements.count || remedy->refreshes;
    if (kind->stops) {
        causes->stopping++;
        remedy_merge(&causes->remedy, remedy);
    }
    if (kind->stops && self->has_transaction)
        finding->link = xformat("xid:%" PRIu64, self->walk.transaction.xid);
    if (has_remedy) {
        ScriptTarget target = subscriber_script_target(self);
        target.before = kind->stops ? target.before : 0;
        target.enables &= kind->stops || remedy->refreshes;
        Fix *fix = finding_add_fix(finding, remedy_script(remedy, &target), "%s", kind->hint);
        fix->run_on = RUN_ON_SUBSCRIBER;
        fix->touches = remedy_list_tables(remedy);
    } else if (kind->hint) {
        finding_add_fix(finding, NULL, "%s", kind->by_hand ? kind->by_hand : kind->hint);
    }
    remedy_free(remedy);
    return finding;
}

bool subscriber_excuse(Subscriber *self, const char *what)
{
    if (self->error->kind == ERROR_CANCELLED)
        return false;
    findings_add(&self->causes.findings, SEVERITY_NOTE, "not_checked", self->options->subscription,
                 "Not checked: %s, because of an error: %s.", what, self->error->message);
    error_clear(self->error);
    return true;
}

void causes_free(Causes *causes)
{
    findings_free(&causes->findings);
    remedy_free(&causes->remedy);
    for (size_t i = 0; i < causes->obstacles.count; i++)
        free(causes->obstacles.items[i].local_row);
    free(causes->obstacles.items);
    *causes = (Causes){0};
}

static bool has_stopping_cause(const Subscriber *self, const char *table)
{
    const Findings *findings = &self->causes.findings;
    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        if (finding->severity == SEVERITY_PROBLEM && slice_is(slice_of(finding->object), table))
            return true;
    }
    return false;
}

/* A table of the wrong shape cannot be asked about its rows. */
static bool check_tables(Subscriber *self, json_t *tables, const json_t *changes, bool *has_effect)
{
    bool goes_on = shape_check(self, tables, OCCASION_PENDING);
    for (size_t i = 0; goes_on && i < json_array_size(tables); i++) {
        char *name = sent_name(json_array_get(tables, i));
        string_list_add(&self->examined, name);
        if (!has_stopping_cause(self, name) && !map_get(&self->ignored, slice_of(name)))
            goes_on =
                rows_check(self, json_array_get(tables, i), json_array_get(changes, i), has_effect);
    }
    if (goes_on && *has_effect && !self->causes.stopping && self->flow != FLOW_BLOCKED &&
        self->flow != FLOW_BUSY && self->flow != FLOW_DISABLED)
        goes_on = shape_check(self, tables, OCCASION_SUSPECTS);
    return goes_on;
}

static bool check_transaction(Subscriber *self, bool *is_at_fault)
{
    json_t *changes = NULL;
    json_t *tables = arrivals_pending(self, NULL, &changes);
    bool has_effect = !tables;
    bool goes_on = tables ? check_tables(self, tables, changes, &has_effect)
                          : subscriber_excuse(self, "the pending changes");
    *is_at_fault = has_effect || self->causes.stopping;
    json_decref(tables);
    json_decref(changes);
    return goes_on;
}

bool subscriber_check_change(Subscriber *self, Cursor *cursor)
{
    json_t *changes = NULL;
    json_t *tables = arrivals_pending(self, cursor, &changes);
    bool has_effect = false;
    bool checked = tables && rows_check(self, json_array_get(tables, 0), json_array_get(changes, 0),
                                        &has_effect);
    json_decref(tables);
    json_decref(changes);
    return checked;
}

static bool is_pending(const Subscriber *self)
{
    const Transaction *transaction = &self->walk.transaction;
    bool has_rows = transaction->changes || transaction_holds(transaction, EVENT_TRUNCATE);
    return has_rows && transaction->position > self->state.origin;
}

/* The origin does not move past a transaction that writes nothing here, so those are passed over.
 */
static bool find_transaction(Subscriber *self)
{
    for (size_t count = 0; count < MAX_PASSED_OVER && walk_next_transaction(&self->walk);) {
        if (!is_pending(self) || (self->is_wanted && !self->is_wanted(self)))
            continue;
        count++;
        self->has_transaction = true;
        bool is_at_fault = false;
        if (!check_transaction(self, &is_at_fault))
            return false;
        if (is_at_fault || self->is_wanted)
            return true;
        self->has_transaction = false;
        causes_free(&self->causes);
        string_list_free(&self->examined);
    }

    error_copy(self->error, &self->walk.error);
    return !self->error->message || subscriber_excuse(self, "the pending changes");
}

static void add_later_step(Subscriber *self, const Event *event, size_t *count)
{
    if (event->kind != EVENT_SCHEMA || (*count)++ >= MAX_LATER_STEPS)
        return;
    Buffer text = {0};
    export_describe(&text, store_info(self->walk.cursor->store), event);
    char *name = relation_name(event->relation);
    findings_add(&self->causes.findings, SEVERITY_NOTE, "later_step", name,
                 "For later, when it stops at transaction %" PRIu64 ": %s.",
                 self->walk.transaction.xid, buffer_string(&text));
    free(name);
    buffer_free(&text);
}

static void note_moved_key(Subscriber *self, const Event *event)
{
    if (event->kind != EVENT_UPDATE || !event->before ||
        change_key_hash(event, SIDE_BEFORE) == change_key_hash(event, SIDE_AFTER))
        return;
    char *name = relation_name(event->relation);
    map_put(&self->moves_keys, slice_of(name), self);
    free(name);
}

/* Reads for a moment, and then goes back to the start. */
static void look_ahead(Subscriber *self)
{
    Walk *walk = &self->walk;
    int64_t deadline = clock_ms() + LOOK_AHEAD_MS;
    bool has_more = true;
    while (has_more && clock_ms() < deadline) {
        has_more = walk_next_transaction(walk);
        while (has_more && transaction_holds(&walk->transaction, EVENT_UPDATE) &&
               walk_next_event(walk))
            if (walk->cursor->event.kind == EVENT_UPDATE)
                note_moved_key(self, cursor_event(walk->cursor));
    }
    self->has_read_all = !has_more && !walk->error.message;
    error_clear(&walk->error);
    walk->next = 0;
}

/* Of what has been read by now. It goes back to the transaction at fault. */
static void find_later_steps(Subscriber *self)
{
    Walk *walk = &self->walk;
    Transaction at_fault = walk->transaction;
    size_t count = 0;
    while (walk_has_more(walk) && walk_next_transaction(walk))
        while (transaction_holds(&walk->transaction, EVENT_SCHEMA) && walk_next_event(walk))
            if (walk->cursor->event.kind == EVENT_SCHEMA)
                add_later_step(self, cursor_event(walk->cursor), &count);
    walk->transaction = at_fault;
    walk->next = at_fault.number + 1;
}

static bool list_into(Subscriber *self, Map *names, const char *sql)
{
    PGresult *result = connection_query(self->connection, self->error, "%s", sql);
    for (int row = 0; row < PQntuples(result); row++)
        map_put(names, slice_of(PQgetvalue(result, row, 0)), self);
    bool listed = result != NULL;
    PQclear(result);
    return listed;
}

static bool list_local_facts(Subscriber *self)
{
    char *ignored =
        xformat("SELECT nspname || '.' || relname FROM pg_class c JOIN pg_namespace n ON n.oid = "
                "relnamespace WHERE relkind IN ('r', 'p') AND c.oid NOT IN (SELECT srrelid FROM "
                "pg_subscription_rel WHERE srsubid = %u AND srsubstate IN ('r', 's'))",
                self->state.oid);
    bool listed = list_into(self, &self->ignored, ignored) &&
                  list_into(self, &self->identities,
                            "SELECT nspname || '.' || relname || '.' || attname FROM pg_attribute "
                            "JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = "
                            "relnamespace WHERE attidentity = 'a'");
    free(ignored);
    return listed;
}

/* A worker that was only busy may have finished meanwhile, and its own rows would be in the way. */
static bool confirm_transaction(Subscriber *self)
{
    SubscriptionState now = {0};
    bool asked =
        subscription_fetch_state(self->connection, self->options->subscription, &now, self->error);
    if (asked && now.origin >= self->walk.transaction.position) {
        causes_free(&self->causes);
        self->has_transaction = self->has_read_all = false;
        self->flow = FLOW_BEHIND;
    }
    subscription_state_free(&now);
    return asked;
}

static bool read_pending(Subscriber *self)
{
    if (!list_local_facts(self))
        return false;
    SourceOptions pending = options_for_pending(self->options);
    pending.plugin = "pgoutput";
    Source *source = source_open(&pending, self->observer->cancel, self->error);
    if (!source)
        return subscriber_excuse(self, "the pending changes");
    self->walk = walk_start(source, (StreamOptions){0}, self->observer);
    self->walk.kept_bytes = DEFAULT_MAX_STORE / 2;
    look_ahead(self);
    if (!find_transaction(self))
        return false;
    if (!self->has_transaction)
        return true;
    find_later_steps(self);
    return confirm_transaction(self);
}

static void add_refused_copy(Subscriber *self, const json_t *table)
{
    char *name = sent_name(table);
    char *identifier = sent_identifier_today(table);
    char *role = sql_name(PQuser(self->publisher->handle));
    Finding *finding = findings_add(&self->causes.findings, SEVERITY_PROBLEM, "copy_refused", name,
                                    "The publisher does not let role %s read %s: %s.", role, name,
                                    self->error->message);
    bool is_policy = strstr(self->error->message, "row-level security");
    char *sql = is_policy ? NULL : xformat("GRANT SELECT ON %s TO %s;", identifier, role);
    Fix *fix = finding_add_fix(finding, sql, "A first copy needs to read all of it.");
    fix->run_on = RUN_ON_PUBLISHER;
    error_clear(self->error);
    free(role);
    free(identifier);
    free(name);
}

static bool check_first_copy(Subscriber *self, json_t *table)
{
    json_t *rows = arrivals_first_copy(self, table);
    bool has_effect = false;
    bool goes_on = true;
    if (rows)
        goes_on = rows_check(self, table, rows, &has_effect);
    else if (error_has_code(self->error, "42501"))
        add_refused_copy(self, table);
    else
        goes_on = subscriber_excuse(self, "the rows of a first copy");
    json_decref(rows);
    return goes_on;
}

/* The subscription goes on listing a table that has left the publication, as ready. */
static bool check_unpublished(Subscriber *self, const json_t *published)
{
    static const CauseKind kind = {
        "table_no_longer_published",
        .hint = "If that is on purpose, run ALTER SUBSCRIPTION ... REFRESH PUBLICATION. "
                "Otherwise publish it again, and copy it afresh: its changes since then are lost."};
    char *tables = json_as_literal(published);
    PGresult *orphans =
        connection_query(self->connection, self->error,
                         "SELECT coalesce(jsonb_agg(o), '[]') FROM (SELECT nspname, relname FROM "
                         "pg_subscription_rel JOIN pg_class c ON c.oid = srrelid JOIN pg_namespace "
                         "n ON n.oid = relnamespace WHERE srsubid = %u EXCEPT SELECT * FROM "
                         "jsonb_to_recordset(%s) t (schemaname name, tablename name)) o",
                         self->state.oid, tables);
    free(tables);
    char *listed = sql_literal(orphans ? cell_text(orphans, 0, 0) : "[]");
    char *sql =
        xformat("SELECT nspname || '.' || relname FROM pg_class c JOIN pg_namespace n ON n.oid = "
                "relnamespace JOIN jsonb_to_recordset(%s) o (nspname name, relname name) USING "
                "(nspname, relname) WHERE EXISTS (SELECT FROM pg_publication) ORDER BY 1",
                listed);
    StringList names = {0};
    bool checked = orphans && connection_list(self->publisher, &names, self->error, sql);
    for (size_t i = 0; i < names.count; i++)
        subscriber_add_cause(self, &kind, names.items[i],
                             xformat("Changes do not arrive for %s: the subscription follows it, "
                                     "but it is not published.",
                                     names.items[i]),
                             &(Remedy){0});
    string_list_free(&names);
    free(sql);
    free(listed);
    PQclear(orphans);
    return checked || subscriber_excuse(self, "the tables that are no longer published");
}

/* A copy that works would find its own rows in the way. */
static bool check_published(Subscriber *self)
{
    json_t *tables = arrivals_published(self);
    if (!tables)
        return subscriber_excuse(self, "the published tables");
    bool goes_on = shape_check(self, tables, OCCASION_PUBLISHED) && check_unpublished(self, tables);
    bool checks_copies =
        self->fails_to_copy || (self->flow == FLOW_DISABLED && self->state.copy_errors);
    size_t count = 0;
    for (size_t i = 0; goes_on && checks_copies && i < json_array_size(tables); i++) {
        char *name = sent_name(json_array_get(tables, i));
        if (string_list_has(&self->state.unready, name) && !has_stopping_cause(self, name) &&
            count++ < MAX_COPIES_CHECKED)
            goes_on = check_first_copy(self, json_array_get(tables, i));
        free(name);
    }
    json_decref(tables);
    return goes_on;
}

bool subscriber_find_causes(Subscriber *self)
{
    bool is_stopped = subscriber_is_stopped(self);
    if (is_stopped && self->publisher && self->state.slot && !read_pending(self))
        return false;
    if (!servers_check(self))
        return false;
    return !self->publisher || check_published(self);
}

void subscriber_free(Subscriber *self)
{
    Error ignored = {0};
    if (self->walk.stream)
        walk_finish(&self->walk, &ignored);
    error_clear(&ignored);
    connection_close(self->connection);
    connection_close(self->publisher);
    free(self->no_publisher_reason);
    subscription_state_free(&self->state);
    slot_list_free(&self->slots);
    map_free(&self->ignored, NULL);
    map_free(&self->moves_keys, NULL);
    map_free(&self->identities, NULL);
    string_list_free(&self->examined);
    causes_free(&self->causes);
}
