#include "pg/subscription.h"

#include "base/sql_text.h"
#include "pg/connection.h"

#define OF_THIS_DATABASE                                                                           \
    "FROM pg_subscription JOIN pg_database d ON d.oid = subdbid AND datname = current_database()"

static bool refuse_name(Connection *connection, const char *name, Error *error)
{
    StringList names = {0};
    if (!connection_list(connection, &names, error,
                         "SELECT subname " OF_THIS_DATABASE " ORDER BY 1"))
        return false;
    error_set(error, ERROR_FAILED, "subscription \"%s\" does not exist in database \"%s\"", name,
              PQdb(connection->handle));
    error->choices = names;
    if (names.count)
        error_list_choices(error, "The subscriptions are");
    error_hint(error, "With --subscription, -d names the subscriber's database.");
    return false;
}

bool subscription_find(const ConnectionOptions *subscriber, const char *name,
                       Subscription *subscription, Error *error)
{
    Connection *connection =
        connection_open(subscriber, &(ResolvedTarget){0}, ROLE_CATALOG, NULL, error);
    if (!connection)
        return false;
    char *literal = sql_literal(name);
    PGresult *result =
        connection_query(connection, error,
                         "SELECT subconninfo, subslotname, (SELECT string_agg(quote_ident(p), ',') "
                         "FROM unnest(subpublications) p), to_jsonb(pg_subscription)->>'suborigin' "
                         "= 'none' " OF_THIS_DATABASE " WHERE subname = %s",
                         literal);
    if (error_has_code(error, "42501"))
        error_hint(error, "Only a superuser may read a subscription's connection string, unless "
                          "SELECT on pg_subscription has been granted. Connect "
                          "to the publisher with -d and -S instead.");
    bool found = result && (PQntuples(result) || refuse_name(connection, name, error));
    if (found)
        *subscription =
            (Subscription){xstrdup(cell_text(result, 0, 0)), xstrdup(cell_text(result, 0, 1)),
                           xstrdup(cell_text(result, 0, 2)), cell_is_true(result, 0, 3)};
    PQclear(result);
    free(literal);
    connection_close(connection);
    return found;
}

static bool fetch_subscription(Connection *subscriber, const char *name, SubscriptionState *state,
                               Error *error)
{
    state->has_counters = PQserverVersion(subscriber->handle) >= 150000;
    const char *counters =
        state->has_counters
            ? "subdisableonerr, (SELECT apply_error_count FROM pg_stat_subscription_stats WHERE "
              "subid = pg_subscription.oid), (SELECT sync_error_count FROM "
              "pg_stat_subscription_stats WHERE subid = pg_subscription.oid)"
            : "false, 0, 0";
    char *literal = sql_literal(name);
    PGresult *result =
        connection_query(subscriber, error,
                         "SELECT pg_subscription.oid, subslotname, subenabled, %s, "
                         "has_function_privilege('pg_show_replication_origin_status()', "
                         "'EXECUTE'), pg_has_role('pg_read_all_stats', 'USAGE'), (SELECT setting "
                         "FROM pg_settings WHERE name = 'wal_retrieve_retry_interval'), (SELECT "
                         "count(*) FROM pg_subscription_rel WHERE srsubid = pg_subscription.oid)"
                         " " OF_THIS_DATABASE " WHERE subname = %s",
                         counters, literal);
    free(literal);
    bool found = result && (PQntuples(result) || refuse_name(subscriber, name, error));
    if (found) {
        state->oid = (uint32_t)cell_number(result, 0, 0);
        state->slot = xstrdup(cell_text(result, 0, 1));
        state->is_enabled = cell_is_true(result, 0, 2);
        state->disables_on_error = cell_is_true(result, 0, 3);
        state->apply_errors = cell_number(result, 0, 4);
        state->copy_errors = cell_number(result, 0, 5);
        state->has_origin = cell_is_true(result, 0, 6);
        state->sees_waits = cell_is_true(result, 0, 7);
        state->retry_ms = cell_number(result, 0, 8);
        state->tables = cell_number(result, 0, 9);
    }
    PQclear(result);
    return found;
}

/* Parallel workers wait for their leader's locks all the time, so those do not count. */
static bool fetch_workers(Connection *subscriber, SubscriptionState *state, Error *error)
{
    char *origin = state->has_origin
                       ? xformat("(SELECT remote_lsn FROM pg_show_replication_origin_status() "
                                 "WHERE external_id = 'pg_%u')",
                                 state->oid)
                       : xstrdup("NULL");
    PGresult *result = connection_query(
        subscriber, error,
        "WITH workers AS (SELECT s.*, wait_event, wait_event_type FROM pg_stat_subscription s LEFT "
        "JOIN pg_stat_activity USING (pid) WHERE subid = %u AND pid IS NOT NULL), leader AS "
        "(SELECT * FROM workers w WHERE relid IS NULL AND to_jsonb(w)->>'leader_pid' IS NULL LIMIT "
        "1) SELECT (SELECT pid FROM leader), (SELECT (extract(epoch FROM last_msg_receipt_time) * "
        "1e6)::bigint FROM leader WHERE received_lsn IS NOT NULL), (SELECT wait_event FROM "
        "leader), (SELECT blocker FROM workers, unnest(pg_blocking_pids(pid)) blocker WHERE "
        "coalesce(wait_event_type, 'Lock') = 'Lock' AND blocker NOT IN (SELECT pid FROM workers) "
        "LIMIT 1), (SELECT string_agg(pid::text, ',' ORDER BY pid) FROM workers WHERE relid IS NOT "
        "NULL),"
        " %s",
        state->oid, origin);
    free(origin);
    if (!result)
        return false;
    state->worker_pid = cell_number(result, 0, 0);
    state->heard_at = cell_number(result, 0, 1);
    state->worker_wait = xstrdup(cell_text(result, 0, 2));
    state->is_blocked = cell_text(result, 0, 3);
    state->blocker_pid = cell_number(result, 0, 3);
    state->copiers = xstrdup(cell_text(result, 0, 4));
    state->origin = cell_number(result, 0, 5);
    PQclear(result);
    return true;
}

bool subscription_fetch_state(Connection *subscriber, const char *name, SubscriptionState *state,
                              Error *error)
{
    subscription_state_free(state);
    if (!fetch_subscription(subscriber, name, state, error) ||
        !fetch_workers(subscriber, state, error))
        return false;
    char *sql = xformat("SELECT nspname || '.' || relname FROM pg_subscription_rel JOIN pg_class c "
                        "ON c.oid = srrelid JOIN pg_namespace n ON n.oid = relnamespace WHERE "
                        "srsubid = %u AND srsubstate NOT IN ('r', 's') ORDER BY 1",
                        state->oid);
    bool listed = connection_list(subscriber, &state->unready, error, sql);
    free(sql);
    return listed;
}

void subscription_state_free(SubscriptionState *state)
{
    free(state->slot);
    free(state->worker_wait);
    free(state->copiers);
    string_list_free(&state->unready);
    *state = (SubscriptionState){0};
}
