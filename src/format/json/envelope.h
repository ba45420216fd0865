/* Finds a Debezium event in a line, whatever printed it and however a converter or a transform has
 * reshaped it. An envelope lives in the line and the arena. */
#ifndef CDCSCOPE_FORMAT_JSON_ENVELOPE_H
#define CDCSCOPE_FORMAT_JSON_ENVELOPE_H

#include "base/arena.h"

enum {
    OP,
    BEFORE,
    AFTER,
    SOURCE,
    TRANSACTION,
    TS_MS,
    MESSAGE,
    UPDATE_DESCRIPTION,
    STATUS,
    DDL,
    ID,
    PAYLOAD,
    SCHEMA,
    KEY,
    CLOUD_OP,
    DATA,
    FLAT_OP,
    FLAT_DELETED,
    ENVELOPE_MEMBERS
};
enum {
    CONNECTOR,
    SOURCE_NAME,
    DB,
    SOURCE_SCHEMA,
    TABLE,
    COLLECTION,
    TX_ID,
    LSN,
    GTID,
    COMMIT_LSN,
    SESSION,
    TXN_NUMBER,
    SOURCE_TS_MS,
    SOURCE_TS_US,
    SOURCE_MEMBERS
};

typedef struct Envelope {
    Slice members[ENVELOPE_MEMBERS];
    Slice source[SOURCE_MEMBERS];
    Slice schema; /* of the wrapper */
    Slice key;    /* the message key, where it was printed */
    Slice whole;  /* the connector's own object; empty if that has been reshaped */
    bool is_heartbeat;
    bool is_flat; /* the image has the event's facts among its columns */
    bool is_avro; /* each value that may be null is wrapped in the name of its type */
} Envelope;

typedef enum LineKind {
    LINE_EVENT,
    LINE_NOTHING, /* a tombstone or a heartbeat */
    LINE_OTHER_JSON,
    LINE_INVALID
} LineKind;

LineKind envelope_read(Arena *arena, Slice line, Envelope *envelope);
/* The value inside one of Avro's wrappers; anything else as it is. */
Slice avro_unwrap(Slice json);

#endif
