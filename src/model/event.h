/* One decoded thing in a stream. An event borrows everything it points to from whoever decoded it.
 */
#ifndef CDCSCOPE_MODEL_EVENT_H
#define CDCSCOPE_MODEL_EVENT_H

#include "base/timestamp.h"
#include "model/position.h"
#include "model/relation.h"
#include "model/xid.h"

/* Of the logical messages that carry DDL text. */
#define DDL_MESSAGE_PREFIX "cdcscope.ddl"

typedef enum ValueState {
    VALUE_NOT_SENT,
    VALUE_SENT,
    VALUE_NULL,
    VALUE_UNCHANGED,     /* a TOAST value that the update did not touch */
    VALUE_PROBABLY_NULL, /* absent from an old row that only today's catalog calls full */
} ValueState;

typedef struct Value {
    Slice text;
    ValueState state;
    bool is_json;        /* `text` is a JSON number, boolean, object or array, not a string */
    bool recalled;       /* not sent with this change, but remembered from an earlier one */
    bool may_be_padding; /* it counts as not sent, but `text` has what stood in its place */
    bool is_encoded;     /* `text` is the hex of a binary form that is not understood */
} Value;

/* Recordings hold these numbers and those of Grouping: add at the end only. */
typedef enum EventKind {
    EVENT_BEGIN,
    EVENT_COMMIT,
    EVENT_INSERT,
    EVENT_UPDATE,
    EVENT_DELETE,
    EVENT_READ, /* a row of a snapshot */
    EVENT_TRUNCATE,
    EVENT_MESSAGE,
    EVENT_ORIGIN,
    EVENT_SCHEMA,
    EVENT_GAP,
    EVENT_UNDECODABLE,
    EVENT_CONTROL, /* PREPARE TRANSACTION and the like, which the assembler takes out */
} EventKind;

typedef enum Grouping {
    GROUPING_TRANSACTION,
    GROUPING_BATCH, /* what became visible together; it may be several transactions */
    GROUPING_LONE,  /* one event outside any transaction */
    GROUPING_SNAPSHOT,
    GROUPING_NET_CHANGE, /* of several commits. In place of an xid it has their number, or 0. */
} Grouping;

/* Recordings hold these numbers too. */
typedef enum TransactionState {
    TRANSACTION_COMMITTED,
    TRANSACTION_CUT_SHORT, /* it committed, but its end is missing here */
    TRANSACTION_OPEN,      /* these two may yet be rolled back */
    TRANSACTION_PREPARED,
} TransactionState;

/* Recordings hold these numbers too. */
typedef enum SchemaEvidence {
    EVIDENCE_STREAM,
    EVIDENCE_CATALOG,      /* as it was before and after */
    EVIDENCE_LATE_CATALOG, /* as it was some time after */
    EVIDENCE_STATEMENT
} SchemaEvidence;

/* What is known of a schema change, besides the two definitions. */
typedef struct Provenance {
    SchemaEvidence evidence;
    XidRange xids;      /* empty where it is only the transaction that holds the event */
    bool rewrites_rows; /* without sending them, like the next */
    bool fills_rows;
    bool may_be_confirmed; /* the slot may be past it, */
    bool is_confirmed;     /* or surely is */
} Provenance;

typedef struct Event {
    EventKind kind;
    Position position;
    Timestamp time;
    Slice raw;
    Slice text; /* an origin, a control record, captured DDL, or why there is a gap or a failure */

    /* Row changes. An image has a value for each column, or is NULL. */
    const Relation *relation;
    Value *before;
    Value *after;
    Value *recalled;
    bool is_from_debezium; /* whose values only a schema can vouch for */
    bool hides_row;        /* the old values do not tell which row it is */

    union {
        struct {
            uint64_t xid;
            bool has_xid;
            TransactionState state; /* unless it is committed, a COMMIT only ends the group */
            Grouping grouping;
            Position commit_lsn;
            Position prepared_at; /* where that was seen. No frame keeps it. */
        } boundary;
        struct {
            const Relation **tables;
            size_t count;
            bool cascade;
            bool restart_identity;
        } truncate;
        struct {
            Slice prefix;
            Slice content;
            bool transactional;
        } message;
        Position gap_from; /* it ends at `position` */
        struct {
            const Relation *previous_relation; /* EVENT_SCHEMA; `relation` is the new version */
            Provenance provenance;
        };
    };
} Event;

static inline bool event_is_row_change(EventKind kind)
{
    return kind >= EVENT_INSERT && kind <= EVENT_READ;
}

static inline bool value_is_known(Value value)
{
    return value.state == VALUE_SENT || value.state == VALUE_NULL;
}

static inline bool value_equal(Value a, Value b)
{
    return a.state == b.state && a.is_json == b.is_json && slice_equal(a.text, b.text);
}

/* Whether the value is {"<tag>":"<hex digits>"}, which is how a changelog holds what JSON cannot.
 */
bool value_holds_hex(Value value, const char *tag, Slice *hex);
/* Whether it is a logical message with the text of DDL. */
bool event_holds_ddl(const Event *event);
/* INSERT, TRUNCATE, ... */
const char *event_name(EventKind kind);
/* As the JSON output has it. */
const char *grouping_name(Grouping grouping);
/* Debezium's letter for a row change. */
char event_op(EventKind kind);

#endif
