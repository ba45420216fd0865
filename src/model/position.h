/* A place in a stream: an LSN, or a changelog's sequence number. */
#ifndef CDCSCOPE_MODEL_POSITION_H
#define CDCSCOPE_MODEL_POSITION_H

#include "base/buffer.h"
#include "base/units.h"

typedef uint64_t Position;

typedef enum PositionStyle {
    POSITION_LSN,
    POSITION_SEQUENCE
} PositionStyle;

void position_add(Buffer *out, PositionStyle style, Position position);
Label position_label(PositionStyle style, Position position);
/* 0/1A2B3C8, or a decimal number, which is how Debezium writes an LSN. */
bool position_parse(Slice text, Position *position);

static inline Label lsn_label(Position lsn)
{
    return position_label(POSITION_LSN, lsn);
}

/* How far `to` is ahead of `from`; 0 if it is not. */
static inline uint64_t position_distance(Position from, Position to)
{
    return to > from ? to - from : 0;
}

#endif
