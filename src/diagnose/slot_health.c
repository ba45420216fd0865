#include "diagnose/slot_health.h"

#include "base/map.h"
#include "base/timestamp.h"
#include "diagnose/open_report.h"
#include "pg/open_transactions.h"
#include "pg/slots.h"
#include "report/grid.h"
#include "report/json_line.h"

#include <inttypes.h>

enum {
    KEPT_SAMPLES = 64,
    SPARKLINE_CELLS = 8,
    HOLDER_NAME_BYTES = 16
};

typedef struct Sample {
    int64_t at_ms;
    uint64_t retained;
} Sample;
typedef struct Trend {
    Sample samples[KEPT_SAMPLES];
    size_t count;
} Trend;

struct SlotMonitor {
    ConnectionOptions options;
    Connection *connection;
    SlotList list;
    OpenTransactions open;
    Map trends; /* by slot name */
};

SlotMonitor *slot_monitor_create(const ConnectionOptions *options)
{
    SlotMonitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->options = *options;
    return monitor;
}

static const Trend *trend_of(const SlotMonitor *monitor, const SlotInfo *slot)
{
    return map_get(&monitor->trends, slice_of(slot->name));
}

/* The map is built anew, so that it forgets the slots that have gone. */
static void extend_trends(SlotMonitor *monitor)
{
    Map trends = {0};
    for (size_t i = 0; i < monitor->list.slots.count; i++) {
        const SlotInfo *slot = &monitor->list.slots.items[i];
        const Trend *old = trend_of(monitor, slot);
        Trend *trend = xcalloc(1, sizeof *trend);
        for (size_t j = old && old->count == KEPT_SAMPLES; old && j < old->count; j++)
            trend->samples[trend->count++] = old->samples[j];
        trend->samples[trend->count++] = (Sample){clock_ms(), slot_retained(slot)};
        map_put(&trends, slice_of(slot->name), trend);
    }
    map_free(&monitor->trends, free);
    monitor->trends = trends;
}

bool slot_monitor_sample(SlotMonitor *monitor, Wakeup *cancel, Error *error)
{
    if (!monitor->connection)
        monitor->connection = connection_open_any(&monitor->options, cancel, error);
    if (!monitor->connection)
        return false;
    monitor->connection->cancel = cancel;
    if (!slot_list_fetch(monitor->connection, true, &monitor->list, error) ||
        !open_transactions_fetch(monitor->connection, "", &monitor->open, error)) {
        connection_close(monitor->connection);
        monitor->connection = NULL;
        return false;
    }
    extend_trends(monitor);
    return true;
}

/* In bytes a second; 0 for a slot that holds no more than it did. */
static uint64_t growth_of(const Trend *trend)
{
    Sample first = trend->samples[0];
    Sample last = trend->samples[trend->count - 1];
    return last.at_ms > first.at_ms ? position_distance(first.retained, last.retained) * 1000 /
                                          (uint64_t)(last.at_ms - first.at_ms)
                                    : 0;
}

static bool find_seconds_left(const SlotInfo *slot, const Trend *trend, uint64_t *seconds)
{
    uint64_t growth = growth_of(trend);
    *seconds = growth ? slot->safe_size / growth : 0;
    return slot->has_safe_size && growth;
}

static Label sparkline_of(const Trend *trend, bool ascii)
{
    static const char *const levels[][8] = {{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                            {"_", ".", ",", "-", "=", "+", "*", "#"}};
    /* Or the few bytes that an idle server writes would fill the height. */
    const uint64_t smallest_range = 64 << 10;
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < trend->count; i++) {
        low = MIN(low, trend->samples[i].retained);
        high = MAX(high, trend->samples[i].retained);
    }
    if (high - low < smallest_range / 7)
        return (Label){"-"};
    Label line = {""};
    size_t cells = MIN(trend->count, (size_t)SPARKLINE_CELLS);
    for (size_t i = 1; i <= cells; i++) {
        uint64_t retained = trend->samples[i * trend->count / cells - 1].retained;
        line = label_format("%s%s", line.text,
                            levels[ascii][(retained - low) * 7 / MAX(high - low, smallest_range)]);
    }
    return line;
}

static Label holder_of(const SlotInfo *slot)
{
    if (slot_is_ours(slot))
        return (Label){"ours"};
    if (!slot->holder_pid)
        return slot->synced ? (Label){"synced"} : (Label){"none"};
    if (slot->holder_application && strlen(slot->holder_application) <= HOLDER_NAME_BYTES)
        return label_format("%s", slot->holder_application);
    return label_format("PID %" PRIu64, slot->holder_pid);
}

static void add_row(Grid *grid, const SlotInfo *slot, const Trend *trend, bool ascii)
{
    const Label none = {"-"};
    uint64_t seconds = 0;
    Label left = none;
    if (find_seconds_left(slot, trend, &seconds))
        left = label_duration((int64_t)seconds);
    else if (slot->has_safe_size)
        left = label_size(slot->safe_size);
    bool lost = slot_is_lost(slot);
    Label lag = lost ? none : label_size(slot_lag(slot));
    Label retained = lost ? none : label_size(slot_retained(slot));
    Label xmin_age = slot->has_xmin ? label_count(slot->xmin_age) : none;
    grid_add(grid,
             (const char *[]){slot->name, slot->database ? slot->database : none.text, lag.text,
                              retained.text, sparkline_of(trend, ascii).text, holder_of(slot).text,
                              lost               ? "lost"
                              : slot->wal_status ? slot->wal_status
                                                 : none.text,
                              left.text, slot->plugin ? slot->plugin : "physical", xmin_age.text},
             slot->plugin && !lost && !slot_is_ours(slot) ? xstrdup(slot->name) : NULL, 0);
}

static void advise(const SlotInfo *slot, Report *report)
{
    if (slice_is(slice_of(slot->wal_status), "unreserved")) {
        report_gap(report);
        report_add(report, TONE_WARNING,
                   "Slot \"%s\" is past max_slot_wal_keep_size, and the next checkpoint will "
                   "invalidate it.",
                   slot->name);
    }
    if (slot->holder_pid && slot->awaited_standbys) {
        report_gap(report);
        report_add(report, TONE_WARNING,
                   "Slot \"%s\" is held back for the standby of slot %s, which is not connected.",
                   slot->name, slot->awaited_standbys);
    }
    if (slot->holder_pid || slot->synced)
        return;
    report_gap(report);
    bool is_abandoned = slot_looks_abandoned(slot, 0);
    if (slot_is_lost(slot))
        report_add(report, TONE_WARNING,
                   "Slot \"%s\" has been invalidated (%s). Its consumer needs a new slot and a new "
                   "snapshot:",
                   slot->name,
                   slot->invalidation_reason ? slot->invalidation_reason : "its WAL was removed");
    else if (slot->has_idle_time)
        report_add(report, TONE_TEXT, "Slot \"%s\" has had no consumer for %s, and holds %s.%s",
                   slot->name, label_duration((int64_t)slot->idle_s).text,
                   label_size(slot_retained(slot)).text,
                   is_abandoned ? " If it is abandoned, drop it:" : "");
    else
        report_add(report, TONE_TEXT, "Slot \"%s\" has no consumer now, and holds %s.", slot->name,
                   label_size(slot_retained(slot)).text);
    char *drop = slot_is_lost(slot) || is_abandoned ? slot_drop_statement(slot) : NULL;
    report_add_code(report, drop);
    free(drop);
}

static uint64_t weight_of(const SlotMonitor *monitor, const SlotInfo *slot, SlotOrder order)
{
    const uint64_t weights[SLOT_ORDERS] = {0, slot_retained(slot), slot_lag(slot),
                                           growth_of(trend_of(monitor, slot))};
    return weights[order];
}

/* The largest first. Those that tie stay in the order of their names. */
static void sort_slots(SlotMonitor *monitor, SlotOrder order)
{
    SlotInfo *slots = monitor->list.slots.items;
    for (size_t i = 1; i < monitor->list.slots.count; i++) {
        SlotInfo slot = slots[i];
        size_t place = i;
        for (; place &&
               weight_of(monitor, &slots[place - 1], order) < weight_of(monitor, &slot, order);
             place--)
            slots[place] = slots[place - 1];
        slots[place] = slot;
    }
}

char *slot_monitor_server(const SlotMonitor *monitor)
{
    PGconn *handle = monitor->connection ? monitor->connection->handle : NULL;
    return handle ? xformat("%s:%s", PQhost(handle), PQport(handle)) : NULL;
}

bool slot_monitor_report(SlotMonitor *monitor, SlotOrder order, bool ascii, Wakeup *cancel,
                         Report *report, Error *error)
{
    if (!slot_monitor_sample(monitor, cancel, error))
        return false;
    sort_slots(monitor, order);
    const SlotInfo *slots = monitor->list.slots.items;
    size_t count = monitor->list.slots.count;
    if (!count) {
        report_add(report, TONE_TEXT,
                   "The server has no replication slots. To watch a database from now on, use "
                   "--temporary.");
        return true;
    }
    Grid grid = {.align = "llrrlllrlr"};
    grid_add(&grid,
             (const char *[]){"slot", "database", "lag", "retained", "growth", "holder", "status",
                              "left", "plugin", "xmin age"},
             NULL, 0);
    bool has_limit = false;
    bool has_idle = false;
    for (size_t i = 0; i < count; i++) {
        add_row(&grid, &slots[i], trend_of(monitor, &slots[i]), ascii);
        has_limit |= slots[i].has_safe_size;
        has_idle |=
            slots[i].plugin && !slots[i].holder_pid && !slots[i].synced && !slot_is_lost(&slots[i]);
    }
    grid_finish(&grid, report);
    if (has_limit) {
        report_gap(report);
        report_add(report, TONE_NOTE,
                   "\"left\" is the room under max_slot_wal_keep_size: a time at the growth seen, "
                   "else a size.");
    }
    if (has_idle) {
        report_gap(report);
        report_add(report, TONE_NOTE,
                   "A consumer that keeps failing looks absent too. Before you drop a slot, see "
                   "its backlog.");
    }
    for (size_t i = 0; i < count; i++)
        advise(&slots[i], report);
    open_report_add(&monitor->open, report);
    if (monitor->list.is_standby) {
        report_gap(report);
        report_add(report, TONE_NOTE,
                   "The server is a standby. A synced slot is a copy of the primary's, and is "
                   "dropped there.");
    }
    return true;
}

static json_t *json_of_lsn(Position lsn)
{
    return lsn ? json_string(lsn_label(lsn).text) : json_null();
}

void slot_monitor_add_json(const SlotMonitor *monitor, Buffer *out)
{
    for (size_t i = 0; i < monitor->list.slots.count; i++) {
        const SlotInfo *slot = &monitor->list.slots.items[i];
        const Trend *trend = trend_of(monitor, slot);
        uint64_t seconds = 0;
        bool runs_out = find_seconds_left(slot, trend, &seconds);
        char *holder = slot->holder_pid ? slot_describe_holder(slot) : NULL;
        json_t *object = json_object();
        json_object_set_new(object, "slot", json_of_text(slot->name));
        json_object_set_new(object, "plugin", json_of_text(slot->plugin));
        json_object_set_new(object, "database", json_of_text(slot->database));
        json_object_set_new(object, "active", json_boolean(slot->holder_pid));
        json_object_set_new(object, "holder", json_of_text(holder));
        json_object_set_new(object, "ours", json_boolean(slot_is_ours(slot)));
        json_object_set_new(object, "lag_bytes", json_of_count(true, slot_lag(slot)));
        json_object_set_new(object, "retained_bytes", json_of_count(true, slot_retained(slot)));
        json_object_set_new(object, "wal_status", json_of_text(slot->wal_status));
        json_object_set_new(object, "confirmed_flush_lsn", json_of_lsn(slot->confirmed));
        json_object_set_new(object, "restart_lsn", json_of_lsn(slot->restart));
        json_object_set_new(object, "growth_bytes_per_second",
                            json_of_count(true, growth_of(trend)));
        json_object_set_new(object, "safe_bytes",
                            json_of_count(slot->has_safe_size, slot->safe_size));
        json_object_set_new(object, "seconds_left", json_of_count(runs_out, seconds));
        json_object_set_new(object, "xmin_age", json_of_count(slot->has_xmin, slot->xmin_age));
        json_object_set_new(object, "open_transactions",
                            slot->plugin ? open_report_json(&monitor->open) : json_array());
        json_line_add(out, object);
        free(holder);
    }
}

void slot_monitor_check(const SlotMonitor *monitor, uint64_t limit, Report *problems)
{
    for (size_t i = 0; i < monitor->list.slots.count; i++) {
        const SlotInfo *slot = &monitor->list.slots.items[i];
        if (slot_is_lost(slot))
            report_add(problems, TONE_WARNING, "slot \"%s\" has been invalidated", slot->name);
        else if (slot->holder_pid && slot->awaited_standbys)
            report_add(problems, TONE_WARNING,
                       "slot \"%s\" waits for a standby that is not connected", slot->name);
        else if (slot_retained(slot) > limit)
            report_add(problems, TONE_WARNING, "slot \"%s\" retains %s, more than %s", slot->name,
                       label_size(slot_retained(slot)).text, label_size(limit).text);
    }
}

void slot_monitor_free(SlotMonitor *monitor)
{
    if (!monitor)
        return;
    connection_close(monitor->connection);
    slot_list_free(&monitor->list);
    open_transactions_free(&monitor->open);
    map_free(&monitor->trends, free);
    free(monitor);
}
