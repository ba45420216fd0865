/* Causes that lie in no table: a worker that cannot start or connect, or a publisher that waits. */
#include "diagnose/subscriber/subscriber_private.h"

#include "base/sql_text.h"
#include "diagnose/standby.h"

#include <inttypes.h>

static bool check_room(Subscriber *self)
{
    PGresult *result =
        connection_query(self->connection, self->error,
                         "SELECT name, setting::int + 4 FROM pg_settings WHERE CASE name WHEN "
                         "'max_logical_replication_workers' THEN setting::int <= (SELECT "
                         "count(pid) FROM pg_stat_subscription) WHEN "
                         "'max_sync_workers_per_subscription' THEN setting::int = 0 AND %s END",
                         self->fails_to_copy ? "true" : "false");
    if (!result)
        return false;
    bool lacks_worker = self->flow == FLOW_NO_WORKER || (self->fails_to_copy && !self->copy_errors);
    for (int row = 0; lacks_worker && row < PQntuples(result); row++) {
        const char *name = cell_text(result, row, 0);
        Finding *finding =
            findings_add(&self->causes.findings, SEVERITY_PROBLEM, "no_worker_free", name,
                         "The subscriber has no room for another worker under %s.", name);
        Fix *fix = finding_add_fix(
            finding, xformat("ALTER SYSTEM SET %s = %s;", name, cell_text(result, row, 1)),
            "Raise it, and restart the server:");
        fix->run_on = RUN_ON_SUBSCRIBER;
    }
    PQclear(result);
    return true;
}

static void add_owner_cause(Subscriber *self, const CauseKind *kind, const char *owner,
                            char *statement)
{
    Remedy remedy = {0};
    remedy_add(&remedy, NULL, statement);
    subscriber_add_cause(
        self, kind, owner,
        xformat("Role \"%s\" owns the subscription, and %s.", owner, kind->message), &remedy);
}

static bool check_owner(Subscriber *self)
{
    static const CauseKind no_login = {"owner_cannot_log_in", "cannot log in",
                                       "Its worker runs as that role.", .stops = true};
    static const CauseKind no_password = {"password_required",
                                          "is no superuser, so it must connect with a password",
                                          "The publisher asks for none. Have it ask for one that "
                                          "the connection string gives, or lift the rule:",
                                          .stops = true};
    bool has_rule = PQserverVersion(self->connection->handle) >= 160000;
    PGresult *result =
        connection_query(self->connection, self->error,
                         "SELECT rolname, rolcanlogin, %s AND NOT rolsuper FROM pg_subscription s "
                         "JOIN pg_roles r ON r.oid = subowner WHERE s.oid = %u",
                         has_rule ? "subpasswordrequired" : "false", self->state.oid);
    if (!result)
        return false;
    const char *owner = PQntuples(result) ? cell_text(result, 0, 0) : NULL;
    char *role = sql_name(owner ? owner : "");
    char *name = sql_name(self->options->subscription);
    if (owner && !cell_is_true(result, 0, 1))
        add_owner_cause(self, &no_login, owner, xformat("ALTER ROLE %s LOGIN;", role));
    if (owner && cell_is_true(result, 0, 2) && self->publisher &&
        !PQconnectionUsedPassword(self->publisher->handle))
        add_owner_cause(self, &no_password, owner,
                        xformat("ALTER SUBSCRIPTION %s SET (password_required = false);", name));
    free(name);
    free(role);
    PQclear(result);
    return true;
}

static void check_publisher_side(Subscriber *self)
{
    const SlotInfo *slot = slot_list_find(&self->slots, self->state.slot);
    Findings *findings = &self->causes.findings;
    if (!self->publisher && !self->options->no_publisher_reason) {
        Finding *finding = findings_add(
            findings, SEVERITY_PROBLEM, "publisher_unreachable", self->options->subscription,
            "The subscription's connection string does not work from here either: %s.",
            self->no_publisher_reason);
        finding_add_fix(finding, NULL,
                        "If it fails on the subscriber too, correct it with ALTER SUBSCRIPTION ... "
                        "CONNECTION.");
    }
    bool is_taken = slot && slot->holder_pid && !self->state.worker_pid &&
                    slot->holder_application &&
                    strcmp(slot->holder_application, self->options->subscription) != 0;
    if (is_taken) {
        char *holder = slot_describe_holder(slot);
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "slot_taken", slot->name,
                                        "Slot \"%s\" is in use by %s.", slot->name, holder);
        char *sql = xformat("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots "
                            "WHERE slot_name = '%s' AND active_pid = %" PRIu64 ";",
                            slot->name, slot->holder_pid);
        Fix *fix = finding_add_fix(
            finding, sql,
            "Stop that consumer. Whatever it has confirmed is lost to the subscriber.");
        fix->run_on = RUN_ON_PUBLISHER;
        free(holder);
    }
    if (slot && slot_awaits_standby(slot)) {
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "waits_for_standby", slot->name,
                                        "The publisher holds the changes back for a standby.");
        standby_explain(slot, finding);
    }
}

bool servers_check(Subscriber *self)
{
    size_t problems = findings_count(&self->causes.findings, SEVERITY_PROBLEM);
    if (subscriber_is_stopped(self))
        check_publisher_side(self);
    bool lacks_worker =
        self->flow == FLOW_NO_WORKER || self->flow == FLOW_FAILING || self->fails_to_copy;
    bool checked = !lacks_worker || (check_room(self) && check_owner(self));
    self->causes.is_server_at_fault =
        findings_count(&self->causes.findings, SEVERITY_PROBLEM) > problems;
    return checked || subscriber_excuse(self, "the subscriber's settings");
}
