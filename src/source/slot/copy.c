/* The temporary slots that we read. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"
#include "pg/server_errors.h"

enum {
    BLOCKER_POLL_MS = 200
};

bool slot_spare_walsender(const SlotList *list, uint64_t taking, Error *error)
{
    /* With none left to take, the server's own refusal says so. */
    if (list->walsenders + taking != list->max_walsenders)
        return true;
    for (size_t i = 0; i < list->slots.count; i++) {
        const SlotInfo *slot = &list->slots.items[i];
        if (slot->holder_pid || slot->synced || slot_is_lost(slot))
            continue;
        error_set(error, ERROR_TRANSIENT,
                  "cannot use the last WAL sender, because the consumer of slot \"%s\" needs it to "
                  "connect",
                  slot->name);
        error_hint(error, "Raise max_wal_senders and restart the server. " DIRECT_HINT);
        return false;
    }
    return true;
}

static bool limit_temp_files(SlotCopy *copy, Error *error)
{
    enum {
        LIMIT_KB = 240 << 10
    };
    Connection *connection = copy->connection;
    PGresult *result = connection_query(
        connection, error,
        "SELECT setting::bigint BETWEEN 0 AND %d FROM pg_settings WHERE name = 'temp_file_limit'",
        LIMIT_KB);
    if (!result)
        return false;
    copy->limits_temp_files = cell_is_true(result, 0, 0);
    PQclear(result);
    if (copy->limits_temp_files)
        return true;
    copy->limits_temp_files = connection_try_setting(
        connection, label_format("temp_file_limit = %d", LIMIT_KB).text, error);
    return !error->message;
}

/* At logical_decoding_work_mem, PostgreSQL 18 discards a transaction that it knows to have rolled
 * back, and then tells the plugin that its subtransactions were streamed. test_decoding crashes on
 * that, and takes the server down. A session that spills every change discards none. */
static bool avoid_crash(const SlotSource *self, SlotCopy *copy, Error *error)
{
    return self->server_version < 180000 || self->format->uses_publications ||
           connection_run(copy->connection, error,
                          "SET debug_logical_replication_streaming = immediate");
}

bool slot_copy_configure(const SlotSource *self, SlotCopy *copy, Error *error)
{
    return limit_temp_files(copy, error) && avoid_crash(self, copy, error);
}

bool slot_copy_connect(const SlotSource *self, Wakeup *cancel, SlotCopy *copy, Error *error)
{
    *copy =
        (SlotCopy){.connection = connection_open(&self->source.options.connection, &self->target,
                                                 ROLE_REPLICATION, cancel, error)};
    if (!copy->connection)
        return false;
    copy->name = label_format(OWN_SLOT_PREFIX "%d", PQbackendPID(copy->connection->handle));
    /* It is tried now, because any later error would drop the copy. */
    return slot_copy_configure(self, copy, error);
}

bool slot_copy_from(const SlotSource *self, SlotCopy *copy, const char *original, Error *error)
{
    char *name = sql_literal(original);
    PGresult *result =
        connection_query(copy->connection, error,
                         "SELECT lsn FROM pg_copy_logical_replication_slot(%s, '%s', true, '%s')",
                         name, copy->name.text, self->source.info.plugin);
    free(name);
    if (!result) {
        if (error_has_code(error, "58P01") || error_has_code(error, "42501"))
            error_hint(error,
                       "The server must have the plugin \"%s\" installed and allowed. Try another "
                       "with --plugin.",
                       self->source.info.plugin);
        return false;
    }
    copy->start = cell_number(result, 0, 0);
    PQclear(result);
    return true;
}

void slot_copy_close(SlotCopy *copy)
{
    connection_close(copy->connection);
    copy->connection = NULL;
}

static bool name_blockers(SlotSource *self, int pid, Error *error)
{
    PGresult *result = connection_query(
        self->catalog_connection, error,
        "SELECT string_agg(CASE WHEN b = 0 THEN 'prepared transaction ' || (SELECT "
        "string_agg(quote_literal(gid), ', ') FROM pg_prepared_xacts)"
        " ELSE 'PID ' || b || ' (' || concat_ws(', ', nullif(application_name, ''), 'user ' || "
        "usename, state) || ')' END, ' and '), pg_is_in_recovery()"
        " FROM unnest(pg_blocking_pids(%d)) b LEFT JOIN pg_stat_activity ON pid = b",
        pid);
    if (!result)
        return false;
    char *activity = cell_text(result, 0, 0)
                         ? xformat("a new slot must wait for the open transaction of %s",
                                   cell_text(result, 0, 0))
                         : NULL;
    if (!activity && cell_is_true(result, 0, 1))
        activity = xstrdup("on a standby, a new slot waits for the primary to log its running "
                           "transactions; SELECT pg_log_standby_snapshot() there does that");
    PQclear(result);
    if (activity && !slice_is(slice_of(self->source.status.activity), activity))
        source_notice(&self->source, "%s", activity);
    replace_string(&self->source.status.activity, activity);
    self->source.feed->publish(self->source.feed);
    return true;
}

PGresult *slot_create(SlotSource *self, Connection *connection, const char *name,
                      bool export_snapshot, Error *error)
{
    /* Both give the slot's position in the second column. */
    char *command = xformat(
        export_snapshot ? "CREATE_REPLICATION_SLOT %s TEMPORARY LOGICAL %s EXPORT_SNAPSHOT"
                        : "SELECT * FROM pg_create_logical_replication_slot('%s', '%s', true)",
        name, self->source.info.plugin);
    bool going = connection_send(connection, command, error);
    free(command);
    for (int64_t next_look = clock_ms() + BLOCKER_POLL_MS; going && PQisBusy(connection->handle);) {
        going = connection_wait(connection, NULL, BLOCKER_POLL_MS, error);
        if (going && clock_ms() >= next_look) {
            going = name_blockers(self, PQbackendPID(connection->handle), error);
            next_look = clock_ms() + BLOCKER_POLL_MS;
        }
    }
    replace_string(&self->source.status.activity, NULL);
    return going ? connection_result(connection, error) : NULL;
}
