/* The stream on disk. One thread writes it; any thread may read what has been published. */
#ifndef CDCSCOPE_STORE_STORE_H
#define CDCSCOPE_STORE_STORE_H

#include "base/error.h"
#include "format/frame.h"
#include "model/schema_step.h"
#include "model/stream_info.h"
#include "model/transaction.h"

typedef struct Store Store;

typedef struct StoreOptions {
    uint64_t segment_size;
    bool index_rows;       /* for recall and history */
    bool detect_schema;    /* unless the source carries schema events itself */
    bool reads_statements; /* then captured DDL makes them too */
} StoreOptions;

typedef struct StoreExtent {
    uint64_t first;       /* transaction numbers: the oldest that is kept, */
    uint64_t whole_end;   /* one past the last whole one, */
    uint64_t end;         /* and one past the one that is still arriving */
    uint64_t era_start;   /* the first since positions last went back */
    uint64_t inexact_end; /* one past the last that is a batch or a net change */
    StoreOffset start_offset;
    StoreOffset whole_end_offset;
    StoreOffset end_offset;
    uint64_t changes; /* these two count dropped ones too */
    uint64_t transactions;
    uint64_t dropped_changes;
    uint64_t dropped_transactions;
    Timestamp dropped_until; /* the time of the last that was dropped */
    uint64_t first_version;  /* numbers of relation versions: the oldest that is kept, */
    uint64_t version_end;    /* and one past the last */
    uint64_t generation;     /* raised when the transaction that was arriving is taken back */
    bool may_be_prepared;    /* the one that is arriving, which would then be taken back */
} StoreExtent;

/* Where a relation version, or an event that changes one, first appears. */
typedef struct RelationVersion {
    StoreOffset offset;
    uint64_t transaction;
    const Relation *relation;
    bool is_schema_event;
} RelationVersion;

/* The store borrows `info` and `relations`. */
Store *store_create(const StreamInfo *info, RelationSet *relations, StoreOptions options);
void store_free(Store *store);
const StreamInfo *store_info(const Store *store);
RelationSet *store_relations(const Store *store);

/* For the writer. */
void store_put(Store *store, const Frame *frame, const Event *event);
/* From now on, whatever its options said. */
void store_detect_schema(Store *store);
/* Whether it needs a row change's values, and not only its kind, position and relation. */
bool store_reads_rows(const Store *store);
/* Takes over a step, and makes a schema event of it when the stream comes to it. */
void store_expect(Store *store, SchemaStep step);
/* Says what a table is now, unless a step that is waiting says otherwise. */
void store_define(Store *store, const Relation *table);
/* All DDL from that position on comes as steps. */
void store_watch_catalog(Store *store, Position from);
/* Whatever commits before the position has been put. With `has_all`, so has every step's
 * transaction. */
void store_reach(Store *store, Position position, bool has_all);
void store_retract(Store *store);
/* Shows readers what was put. If the disk is full it still does, but fails. */
bool store_publish(Store *store, Error *error);

StoreExtent store_extent(Store *store);
bool store_transaction(Store *store, uint64_t number, Transaction *transaction);
/* The first transaction of the present era that ends after `position`; `whole_end` if none does. */
uint64_t store_first_after(Store *store, Position position);
/* The first transaction that ends after `offset`. */
uint64_t store_transaction_at(Store *store, StoreOffset offset);
/* The relation versions are numbered in stream order. */
bool store_version(Store *store, uint64_t number, RelationVersion *version);
/* The table's last version among those that were dropped. NULL if there is none. */
const Relation *store_dropped_version(Store *store, uint32_t table);
/* Drops the whole transactions before `number`, with all that the store knows of them. */
void store_drop_before(Store *store, uint64_t number);
uint64_t store_segment_size(const Store *store);

#endif
