/* The server's replication slots. A list starts zeroed and owns its strings. */
#ifndef CDCSCOPE_PG_SLOTS_H
#define CDCSCOPE_PG_SLOTS_H

#include "base/arena.h"
#include "base/error.h"
#include "model/position.h"

#define OWN_SLOT_PREFIX "cdcscope_"

typedef struct SlotInfo {
    const char *name;
    const char *plugin; /* NULL for a physical slot */
    const char *database;
    const char *wal_status;
    const char *invalidation_reason;
    const char *inactive_since;
    const char *awaited_standbys; /* inactive slots that must have its changes first */
    bool has_idle_time;           /* from version 17 on */
    uint64_t idle_s;
    uint64_t decoded; /* transactions so far; known only while it is not in use */
    bool temporary;
    bool two_phase;
    bool synced; /* a standby's copy of a slot on the primary */
    bool has_safe_size;
    uint64_t safe_size; /* WAL that can still be written before the slot is lost */
    bool has_xmin;
    uint64_t xmin_age;
    Position restart;
    Position confirmed;
    Position wal_end;

    uint64_t holder_pid; /* 0 if it is not in use */
    /* What the role may not see of the holder is NULL or 0. */
    const char *holder_application;
    const char *holder_user;
    const char *holder_address;
    const char *holder_query;
    const char *holder_wait;
    Position sent;
} SlotInfo;

typedef struct SlotList {
    Arena arena;
    ARRAY(SlotInfo) slots;
    /* Of the server; known only if it has a slot. */
    uint64_t walsenders;
    uint64_t max_walsenders;
    uint64_t oldest_open_xid; /* 0 if no transaction is open */
    bool is_standby;
} SlotList;

struct Connection;

/* Replaces the list. Holders cost the server more, and are described only on request. */
bool slot_list_fetch(struct Connection *connection, bool with_holders, SlotList *list,
                     Error *error);
const SlotInfo *slot_list_find(const SlotList *list, const char *name);
void slot_list_free(SlotList *list);

bool slot_is_lost(const SlotInfo *slot);
bool slot_is_ours(const SlotInfo *slot);
/* Its walsender holds changes back until a standby has them. */
bool slot_awaits_standby(const SlotInfo *slot);
/* `waited_s` is the age of its oldest pending change, or 0 where that is not known. */
bool slot_looks_abandoned(const SlotInfo *slot, int64_t waited_s);
/* Drops the slot unless it is in use or has moved since. The caller frees it. */
NEVER_NULL char *slot_drop_statement(const SlotInfo *slot);
uint64_t slot_lag(const SlotInfo *slot);
uint64_t slot_retained(const SlotInfo *slot);
/* "PID 12 (debezium, user app, from 10.0.0.5)". The caller frees it. */
NEVER_NULL char *slot_describe_holder(const SlotInfo *slot);
/* Fails, with the cause and the fix, unless the list has a logical slot of that name to read. */
const SlotInfo *slot_list_require(const SlotList *list, const char *name, Error *error);

#endif
