#include "diagnose/backlog/slot_watch.h"

#include "base/sql_text.h"
#include "pg/open_transactions.h"

enum {
    POLL_MS = 100,
    GLANCE_MS = 1000,
    LASTING_MS = 2000,
    /* A subscriber tries again after 5 s, and most clients report their position every 10 s. */
    RETRY_MS = 6500,
    CONFIRM_MS = 11000,
};

/* A failing consumer holds the slot too briefly to be seen, but it leaves these behind. */
typedef struct Traces {
    uint64_t decoded;
    uint64_t released; /* when, in microseconds; 0 before version 17 */
    uint64_t idle_ms;
} Traces;

static bool look(Connection *connection, const char *name, SlotWatch *watch, Traces *traces,
                 Error *error)
{
    char *literal = sql_literal(name);
    PGresult *result = connection_query(
        connection, error,
        "SELECT total_txns + spill_count + stream_count, (extract(epoch FROM since) * "
        "1e6)::bigint, greatest(extract(epoch FROM now() - since) * 1e3, 0)::bigint"
        " FROM pg_replication_slots s LEFT JOIN pg_stat_replication_slots USING (slot_name), "
        "CAST(to_jsonb(s)->>'inactive_since' AS timestamptz) since WHERE slot_name = %s",
        literal);
    free(literal);
    if (!result)
        return false;
    if (PQntuples(result))
        *traces = (Traces){cell_number(result, 0, 0), cell_number(result, 0, 1),
                           cell_number(result, 0, 2)};
    PQclear(result);
    watch->slot = slot_list_fetch(connection, true, &watch->list, error)
                      ? slot_list_require(&watch->list, name, error)
                      : NULL;
    return watch->slot;
}

static int64_t patience_for(const BacklogStats *stats, const SlotInfo *slot, const Traces *traces)
{
    if (!stats->has_first)
        return slot->holder_pid && slot->confirmed < stats->status.read_upto ? GLANCE_MS : 0;
    if (!slot->holder_pid)
        return traces->decoded && traces->idle_ms < RETRY_MS ? RETRY_MS : 0;
    int64_t waited = stats->first.time ? (timestamp_now() - stats->first.time) / 1000 : 0;
    return MAX(GLANCE_MS, CONFIRM_MS - MAX(waited, 0));
}

/* A subscriber that fails may first confirm what it applied at its last try. So progress proves
 * health only if it takes in everything, or if the consumer stays. */
static bool is_settled(const BacklogStats *stats, const SlotWatch *watch, int64_t held_ms)
{
    Position confirmed = watch->slot->confirmed;
    if (slot_awaits_standby(watch->slot) && watch->watched_ms >= GLANCE_MS)
        return true;
    if (!stats->has_first)
        return confirmed >= stats->status.read_upto;
    return watch->retried || confirmed >= stats->last ||
           (confirmed >= stats->first.position && held_ms >= GLANCE_MS);
}

static bool watch_consumer(Connection *connection, const BacklogStats *stats, Observer *observer,
                           SlotWatch *watch, Error *error)
{
    const char *name = stats->info->name;
    Traces before = {0};
    if (!look(connection, name, watch, &before, error))
        return false;
    int64_t patience = patience_for(stats, watch->slot, &before);
    /* Version 14's statistics lag behind. */
    if (stats->has_first && PQserverVersion(connection->handle) < 150000)
        patience = MAX(patience, (int64_t)GLANCE_MS + GLANCE_MS);
    int64_t start = clock_ms();
    int64_t held_from = 0;
    int64_t moved_at = -GLANCE_MS;
    bool arrived = false;
    while (watch->watched_ms < patience &&
           !is_settled(stats, watch, watch->slot->holder_pid ? watch->watched_ms - held_from : 0)) {
        uint64_t holder = watch->slot->holder_pid;
        Position confirmed = watch->slot->confirmed;
        if (observer->waiting)
            observer->waiting(observer, "watching what the consumer does");
        wakeup_wait(observer->cancel, NULL, POLL_MS);
        Traces now = {0};
        if (!look(connection, name, watch, &now, error))
            return false;
        watch->watched_ms = clock_ms() - start;
        uint64_t pid = watch->slot->holder_pid;
        bool flitted =
            !holder && !pid && (now.decoded != before.decoded || now.released != before.released);
        if (watch->slot->confirmed != confirmed)
            moved_at = watch->watched_ms;
        watch->retried = stats->has_first && watch->watched_ms - moved_at >= GLANCE_MS &&
                         (flitted || (arrived && pid != holder));
        if (flitted || pid != holder) {
            held_from = watch->watched_ms;
            patience = MIN(watch->watched_ms + RETRY_MS, (int64_t)CONFIRM_MS + RETRY_MS);
        }
        arrived |= pid && pid != holder;
        before = now;
    }
    watch->moved =
        stats->has_first && !watch->retried && watch->slot->confirmed >= stats->first.position;
    return true;
}

/* On a busy server some transaction is always open, so one is to blame only if it lasts. */
static bool watch_open_transactions(Connection *connection, Observer *observer, SlotWatch *watch,
                                    Error *error)
{
    OpenTransactions *open = &watch->open;
    if (!open_transactions_fetch(connection, "", open, error))
        return false;
    if (!open->count)
        return true;
    uint64_t xid = open->items[0].xid;
    bool matters = position_distance(watch->slot->restart, watch->slot->confirmed) >= MUCH_WAL;
    if (matters ? open_transaction_age_s(&open->items[0]) * 1000 < LASTING_MS
                : !open->items[0].has_lasted) {
        wakeup_wait(observer->cancel, NULL, matters ? LASTING_MS : GLANCE_MS / 2);
        if (!open_transactions_fetch(connection, "", open, error))
            return false;
    }
    watch->oldest_has_stayed = matters && open->count && open->items[0].xid == xid;
    return open_transactions_add_tables(connection, open, error);
}

bool slot_watch(const SourceOptions *options, const BacklogStats *stats, Observer *observer,
                SlotWatch *watch, Error *error)
{
    Connection *connection =
        connection_open(&options->connection, &(ResolvedTarget){.database = stats->info->database},
                        ROLE_CATALOG, observer->cancel, error);
    bool watched = connection && watch_consumer(connection, stats, observer, watch, error) &&
                   watch_open_transactions(connection, observer, watch, error);
    connection_close(connection);
    return watched;
}

void slot_watch_free(SlotWatch *watch)
{
    slot_list_free(&watch->list);
    open_transactions_free(&watch->open);
    *watch = (SlotWatch){0};
}
