/* What a slot's consumer does over a few seconds, and what else on the server holds WAL back. */
#ifndef CDCSCOPE_DIAGNOSE_BACKLOG_SLOT_WATCH_H
#define CDCSCOPE_DIAGNOSE_BACKLOG_SLOT_WATCH_H

#include "diagnose/backlog/stats.h"
#include "model/open_transaction.h"
#include "pg/slots.h"

enum {
    MUCH_WAL = 8 << 20
};

/* It starts zeroed and owns what it points to. */
typedef struct SlotWatch {
    SlotList list;
    const SlotInfo *slot; /* at the end */
    int64_t watched_ms;
    bool moved;   /* past the first pending transaction, and not to fail at a later one */
    bool retried; /* a consumer came and went, and the slot did not move */
    OpenTransactions open;
    bool oldest_has_stayed; /* while much WAL was held */
} SlotWatch;

/* Watches for no longer than it takes to tell the cases apart. Free the watch whatever the result.
 */
bool slot_watch(const SourceOptions *options, const BacklogStats *stats, Observer *observer,
                SlotWatch *watch, Error *error);
void slot_watch_free(SlotWatch *watch);

#endif
