#include "diagnose/verify/consumer.h"

#include "base/sql_text.h"
#include "diagnose/verify/postgres/postgres.h"
#include "diagnose/verify/sqlite/sqlite.h"

enum {
    /* An origin moves a moment before its transaction can be seen. */
    ORIGIN_SETTLES_MS = 20
};

static bool find_subscription(Consumer *consumer, const SourceOptions *options, bool has_stream,
                              Error *error)
{
    Connection *connection = postgres_connection(consumer->target, error);
    if (!connection)
        return false;
    const char *name = options->subscription ? options->subscription : options->slot;
    char *literal = sql_literal(name);
    PGresult *result =
        connection_query(connection, error,
                         "SELECT s.oid, subslotname, "
                         "has_function_privilege('pg_show_replication_origin_status()', 'EXECUTE')"
                         " FROM pg_subscription s JOIN pg_database d ON d.oid = subdbid AND "
                         "datname = current_database() WHERE %s = %s",
                         options->subscription ? "subname" : "subslotname", literal);
    free(literal);
    if (!result)
        return false;
    if (PQntuples(result) == 1) {
        consumer->subscription = (uint32_t)cell_number(result, 0, 0);
        consumer->is_exact = has_stream && options->slot &&
                             slice_is(slice_of(cell_text(result, 0, 1)), options->slot);
        consumer->may_read_origin = cell_is_true(result, 0, 2);
    }
    PQclear(result);
    return true;
}

/* The replica names its source, and after a comma any publications. */
static bool follows(Slice recorded, const char *identity)
{
    return identity && slice_skip(&recorded, identity) &&
           (!recorded.length || recorded.data[0] == ',');
}

static bool read_replica(Consumer *consumer, const Source *source, Error *error)
{
    sqlite3 *database = sqlite_database(consumer->target);
    int64_t columns = 0;
    if (!database_number(database, &columns, error,
                         "SELECT count(*) FROM pragma_table_info('cdcscope_replica')"))
        return false;
    if (!columns)
        return true;
    sqlite3_stmt *row = database_prepare(
        database, error, "SELECT source, filter, from_snapshot FROM cdcscope_replica");
    consumer->is_replica = sqlite3_step(row) == SQLITE_ROW;
    bool parsed = true;
    if (consumer->is_replica) {
        consumer->is_exact = source && follows(database_text(row, 0), source->info.identity);
        consumer->lacks_start = !sqlite3_column_int(row, 2);
        Slice filter = database_text(row, 1);
        consumer->filter = filter.length ? filter_parse(filter.data, NULL, error) : NULL;
        parsed = consumer->filter || !filter.length;
    }
    return database_finish(row, error) && parsed;
}

bool consumer_identify(Consumer *consumer, const SourceOptions *options, const Source *source,
                       Error *error)
{
    if (consumer->target->engine == ENGINE_SQLITE)
        return read_replica(consumer, source, error);
    return !(options->subscription || options->slot) ||
           find_subscription(consumer, options, source != NULL, error);
}

static bool read_replica_position(Consumer *consumer, Position *applied, Error *error)
{
    StringList positions = {0};
    bool read = database_list(sqlite_database(consumer->target), &positions, error,
                              "SELECT position FROM cdcscope_replica");
    if (read && !(positions.count && position_parse(slice_of(positions.items[0]), applied)))
        read = FAIL(error, "the replica has no valid position in cdcscope_replica");
    string_list_free(&positions);
    return read;
}

static bool read_origin(Consumer *consumer, Position *applied, Error *error)
{
    Connection *connection = postgres_connection(consumer->target, error);
    if (!connection)
        return false;
    PGresult *result =
        connection_query(connection, error,
                         "SELECT max(remote_lsn) FROM pg_show_replication_origin_status() WHERE "
                         "external_id = 'pg_%u'",
                         consumer->subscription);
    if (!result)
        return false;
    Position origin = cell_number(result, 0, 0);
    PQclear(result);
    if (origin != consumer->origin)
        consumer->origin_since = clock_ms();
    consumer->origin = origin;
    bool is_visible = !origin || clock_ms() - consumer->origin_since >= ORIGIN_SETTLES_MS;
    *applied = MAX(*applied, is_visible ? origin : origin - 1);
    return true;
}

bool consumer_position(Consumer *consumer, Position confirmed, Position *applied, Error *error)
{
    *applied = confirmed;
    if (!consumer->is_exact)
        return true;
    if (consumer->is_replica)
        return read_replica_position(consumer, applied, error);
    return !consumer->may_read_origin || read_origin(consumer, applied, error);
}

Position consumer_reach(const Consumer *consumer, Position confirmed)
{
    bool is_known = consumer->is_exact && consumer->subscription && consumer->may_read_origin;
    return is_known ? MAX(consumer->origin, confirmed) : 0;
}

static bool qualify_subscribed(Consumer *consumer, Arena *arena, TablePair *pair, Error *error)
{
    Connection *connection = postgres_connection(consumer->target, error);
    if (!connection)
        return false;
    uint32_t oid = pair->ends[END_TARGET]->relation->oid;
    /* Changes that come under the names of partitions are followed under those. */
    PGresult *result = connection_query(
        connection, error,
        "WITH tree AS (SELECT %u::oid relid UNION SELECT relid FROM pg_partition_tree(%u::oid))"
        " SELECT (SELECT string_agg(srsubstate::text, '') FROM pg_subscription_rel JOIN tree ON "
        "relid = srrelid WHERE srsubid = %u),"
        " (SELECT min(subname) FROM pg_subscription s JOIN pg_subscription_rel ON srsubid = s.oid "
        "WHERE s.oid <> %u"
        " AND srrelid IN (TABLE tree UNION SELECT relid FROM pg_partition_ancestors(%u::oid)))",
        oid, oid, consumer->subscription, consumer->subscription, oid);
    if (!result)
        return false;
    const char *states = PQgetvalue(result, 0, 0);
    pair->is_streamed &= *states != '\0';
    pair->is_never_ahead = pair->is_streamed && !states[strspn(states, "r")];
    if (strlen(states) < pair->stream_names.count)
        string_list_add(&pair->outcome.findings,
                        xformat("the subscription does not follow %s; ALTER SUBSCRIPTION ... "
                                "REFRESH PUBLICATION adds what the target has",
                                *states ? "all the partitions of this table" : "this table"));
    if (states[strspn(states, "rs")]) {
        Error unready = {0};
        error_set(&unready, ERROR_FAILED, "its first copy is not done");
        error_hint(&unready, "\"cdcscope doctor\" says why, if it does not end.");
        pair_fail(pair, &unready);
    }
    if (cell_text(result, 0, 1)) {
        char *excuse =
            xformat("subscription \"%s\" writes to the table too", cell_text(result, 0, 1));
        pair->excuses[ROW_EXTRA] = arena_copy(arena, slice_of(excuse)).data;
        free(excuse);
    }
    PQclear(result);
    return true;
}

bool consumer_qualify(Consumer *consumer, Arena *arena, TablePair *pair, Error *error)
{
    if (filter_count_value_terms(consumer->filter))
        pair->excuses[ROW_MISSING] = "the replica keeps only the rows that match its filter";
    for (size_t kind = 0; filter_picks_events(consumer->filter) && kind < DIFFERENCE_KINDS; kind++)
        pair->excuses[kind] = "the replica takes only the changes that match its filter";
    if (consumer->subscription)
        return qualify_subscribed(consumer, arena, pair, error);
    return consumer->target->engine != ENGINE_POSTGRES ||
           postgres_describe_references(consumer->target, arena, pair->ends[END_TARGET], error);
}

void consumer_free(Consumer *consumer)
{
    filter_free(consumer->filter);
}
