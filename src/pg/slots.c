#include "pg/slots.h"

#include "base/sql_text.h"
#include "pg/connection.h"

/* Columns that only some versions have are read through JSON. */
static const char slot_columns[] =
    "SELECT s.slot_name, s.plugin, s.database, s.wal_status, to_jsonb(s)->>'invalidation_reason', "
    "to_jsonb(s)->>'inactive_since',"
    " s.temporary, s.two_phase, greatest(s.safe_wal_size, s.safe_wal_size * 0), "
    "age(coalesce(s.catalog_xmin, s.xmin)), s.restart_lsn, s.confirmed_flush_lsn, " SQL_WAL_END
    ", s.active_pid, (to_jsonb(s)->>'synced')::bool AND pg_is_in_recovery(),"
    " (SELECT count(*) FROM pg_stat_get_wal_senders()), current_setting('max_wal_senders'),"
    " (SELECT x FROM pg_snapshot_xip(pg_current_snapshot()) x LIMIT 1), pg_is_in_recovery(), "
    "greatest(extract(epoch FROM now() - (to_jsonb(s)->>'inactive_since')::timestamptz), "
    "0)::bigint, CASE WHEN s.active_pid IS NULL AND s.plugin IS NOT NULL THEN (SELECT total_txns + "
    "spill_count + stream_count FROM pg_stat_get_replication_slot(s.slot_name::text)) END, (SELECT "
    "string_agg(name, ', ') FROM "
    "regexp_split_to_table(lower(current_setting('synchronized_standby_slots', true)), '[\", ]+') "
    "name WHERE (to_jsonb(s)->>'failover')::bool AND name <> '' AND name NOT IN (SELECT slot_name "
    "FROM pg_replication_slots WHERE active))";

static const char *keep(SlotList *list, const PGresult *result, int row, int column)
{
    const char *text = column < PQnfields(result) ? cell_text(result, row, column) : NULL;
    return text && *text ? arena_copy(&list->arena, slice_of(text)).data : NULL;
}

bool slot_list_fetch(Connection *connection, bool with_holders, SlotList *list, Error *error)
{
    PGresult *result = connection_query(
        connection, error, "%s%s ORDER BY 1", slot_columns,
        with_holders ? ", a.application_name, a.usename, host(a.client_addr), a.query, "
                       "a.wait_event, r.sent_lsn FROM pg_replication_slots s"
                       " LEFT JOIN pg_stat_activity a ON a.pid = s.active_pid LEFT JOIN "
                       "pg_stat_replication r ON r.pid = s.active_pid"
                     : " FROM pg_replication_slots s");
    if (!result)
        return false;
    slot_list_free(list);
    for (int row = 0; row < PQntuples(result); row++)
        ARRAY_PUSH(list->slots,
                   (SlotInfo){.name = keep(list, result, row, 0),
                              .plugin = keep(list, result, row, 1),
                              .database = keep(list, result, row, 2),
                              .wal_status = keep(list, result, row, 3),
                              .invalidation_reason = keep(list, result, row, 4),
                              .inactive_since = keep(list, result, row, 5),
                              .awaited_standbys = keep(list, result, row, 21),
                              .has_idle_time = cell_text(result, row, 5),
                              .idle_s = cell_number(result, row, 19),
                              .decoded = cell_number(result, row, 20),
                              .temporary = cell_is_true(result, row, 6),
                              .two_phase = cell_is_true(result, row, 7),
                              .has_safe_size = cell_text(result, row, 8),
                              .safe_size = cell_number(result, row, 8),
                              .has_xmin = cell_text(result, row, 9),
                              .xmin_age = cell_number(result, row, 9),
                              .restart = cell_number(result, row, 10),
                              .confirmed = cell_number(result, row, 11),
                              .wal_end = cell_number(result, row, 12),
                              .holder_pid = cell_number(result, row, 13),
                              .synced = cell_is_true(result, row, 14),
                              .holder_application = keep(list, result, row, 22),
                              .holder_user = keep(list, result, row, 23),
                              .holder_address = keep(list, result, row, 24),
                              .holder_query = keep(list, result, row, 25),
                              .holder_wait = keep(list, result, row, 26),
                              .sent = with_holders ? cell_number(result, row, 27) : 0});
    if (PQntuples(result)) {
        list->walsenders = cell_number(result, 0, 15);
        list->max_walsenders = cell_number(result, 0, 16);
        list->oldest_open_xid = cell_number(result, 0, 17);
        list->is_standby = cell_is_true(result, 0, 18);
    }
    PQclear(result);
    return true;
}

const SlotInfo *slot_list_find(const SlotList *list, const char *name)
{
    for (size_t i = 0; name && i < list->slots.count; i++)
        if (strcmp(list->slots.items[i].name, name) == 0)
            return &list->slots.items[i];
    return NULL;
}

void slot_list_free(SlotList *list)
{
    arena_free(&list->arena);
    free(list->slots.items);
    memset(list, 0, sizeof *list);
}

bool slot_is_lost(const SlotInfo *slot)
{
    return slice_is(slice_of(slot->wal_status), "lost") || slot->invalidation_reason;
}

bool slot_is_ours(const SlotInfo *slot)
{
    return slot->temporary && slice_starts(slice_of(slot->name), OWN_SLOT_PREFIX);
}

bool slot_awaits_standby(const SlotInfo *slot)
{
    return slice_is(slice_of(slot->holder_wait), "WaitForStandbyConfirmation") ||
           (slot->holder_pid && slot->awaited_standbys);
}

bool slot_looks_abandoned(const SlotInfo *slot, int64_t waited_s)
{
    enum {
        ABANDONED_S = 300
    };
    if (slot->holder_pid || slot->synced)
        return false;
    if (slot->has_idle_time)
        return slot->idle_s >= ABANDONED_S;
    return waited_s >= ABANDONED_S;
}

char *slot_drop_statement(const SlotInfo *slot)
{
    Buffer sql = {0};
    buffer_add(&sql, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE "
                     "NOT active AND slot_name = ");
    sql_add_literal(&sql, slice_of(slot->name));
    if (slot->confirmed)
        buffer_printf(&sql, " AND confirmed_flush_lsn = '%s'", lsn_label(slot->confirmed).text);
    buffer_add_char(&sql, ';');
    return buffer_take(&sql);
}

uint64_t slot_retained(const SlotInfo *slot)
{
    return slot->restart && !slot_is_lost(slot) ? position_distance(slot->restart, slot->wal_end)
                                                : 0;
}

uint64_t slot_lag(const SlotInfo *slot)
{
    return slot->confirmed ? position_distance(slot->confirmed, slot->wal_end)
                           : slot_retained(slot);
}

char *slot_describe_holder(const SlotInfo *slot)
{
    const char *const facts[][2] = {{"", slot->holder_application},
                                    {"user ", slot->holder_user},
                                    {"from ", slot->holder_address}};
    Buffer text = {0};
    buffer_add(&text, "PID ");
    buffer_add_number(&text, slot->holder_pid);
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1]) {
            buffer_printf(&text, "%s%s%s", any ? ", " : " (", facts[i][0], facts[i][1]);
            any = true;
        }
    buffer_add(&text, any ? ")" : "");
    return buffer_take(&text);
}

static void list_logical_slots(const SlotList *list, Error *error)
{
    for (size_t i = 0; i < list->slots.count; i++)
        if (list->slots.items[i].plugin && !slot_is_ours(&list->slots.items[i]))
            string_list_add(&error->choices, xstrdup(list->slots.items[i].name));
    if (error->choices.count)
        error_list_choices(error, "The logical slots are");
    else
        error_detail(error, "The server has no logical slots.");
    error_hint(error, "Name a slot with -S, or watch from now on with --temporary.");
}

const SlotInfo *slot_list_require(const SlotList *list, const char *name, Error *error)
{
    const SlotInfo *slot = slot_list_find(list, name);
    if (!name) {
        error_set(error, ERROR_NEEDS_CHOICE, "no replication slot was given");
        error->subject = "slot";
        list_logical_slots(list, error);
    } else if (!slot) {
        error_set(error, ERROR_FAILED, "replication slot \"%s\" does not exist", name);
        list_logical_slots(list, error);
    } else if (!slot->plugin) {
        error_set(error, ERROR_FAILED,
                  "replication slot \"%s\" is a physical slot, which has no row changes to show",
                  name);
        list_logical_slots(list, error);
    } else if (slot_is_lost(slot)) {
        error_set(error, ERROR_FAILED,
                  "replication slot \"%s\" has been invalidated, and its changes are lost", name);
        if (slot->invalidation_reason && strcmp(slot->invalidation_reason, "wal_removed") != 0)
            error_detail(error, "The server gives the reason \"%s\".", slot->invalidation_reason);
        else
            error_detail(error, "The server removed WAL that it needed, because it fell more than "
                                "max_slot_wal_keep_size behind.");
        error_hint(error,
                   "Drop it with SELECT pg_drop_replication_slot('%s'); then create it again and "
                   "give its consumer a new snapshot.",
                   name);
    } else {
        return slot;
    }
    return NULL;
}
