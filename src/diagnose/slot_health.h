/* Every slot of a server, and how each has grown while it was watched. One thread at a time uses a
 * monitor. */
#ifndef CDCSCOPE_DIAGNOSE_SLOT_HEALTH_H
#define CDCSCOPE_DIAGNOSE_SLOT_HEALTH_H

#include "base/buffer.h"
#include "base/wakeup.h"
#include "pg/options.h"
#include "report/report.h"

typedef struct SlotMonitor SlotMonitor;

typedef enum SlotOrder {
    SLOTS_BY_NAME,
    SLOTS_BY_RETAINED,
    SLOTS_BY_LAG,
    SLOTS_BY_GROWTH,
    SLOT_ORDERS
} SlotOrder;

/* Does no I/O. The strings of `options` must outlive the monitor. */
SlotMonitor *slot_monitor_create(const ConnectionOptions *options);
/* Connects if it has to, and looks at the slots once. */
bool slot_monitor_sample(SlotMonitor *monitor, Wakeup *cancel, Error *error);
/* Takes a sample and describes it. The row of a slot that can be read links to the slot's name. */
bool slot_monitor_report(SlotMonitor *monitor, SlotOrder order, bool ascii, Wakeup *cancel,
                         Report *report, Error *error);
/* Of the last sample, as in "db1:5432"; NULL before there is one. The caller frees it. */
char *slot_monitor_server(const SlotMonitor *monitor);
/* The last sample, one object a slot. */
void slot_monitor_add_json(const SlotMonitor *monitor, Buffer *out);
/* Adds a line for each slot of the last sample that is lost, waits for an absent standby, or
 * retains more than `limit`. */
void slot_monitor_check(const SlotMonitor *monitor, uint64_t limit, Report *problems);
/* Accepts NULL. */
void slot_monitor_free(SlotMonitor *monitor);

#endif
