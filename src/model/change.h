/* Reading a row change: its two sides column by column, and which row it is about. */
#ifndef CDCSCOPE_MODEL_CHANGE_H
#define CDCSCOPE_MODEL_CHANGE_H

#include "model/event.h"

typedef enum Difference {
    DIFFERENCE_NONE,
    DIFFERENCE_CHANGED,
    DIFFERENCE_UNKNOWN,   /* a side is not known */
    DIFFERENCE_ONE_SIDED, /* an insert or a delete */
} Difference;

typedef struct ColumnDiff {
    Value before;
    Value after;
    Difference difference;
} ColumnDiff;

/* Both sides at their best: recalled values fill in, and an unchanged value shows on both. */
ColumnDiff change_column(const Event *change, size_t column);

typedef enum Side {
    SIDE_BEFORE,
    SIDE_AFTER
} Side;

/* A key column's value on one side, from what was sent. An update that sends no old key kept it. */
Value change_key_value(const Event *change, size_t column, Side side);
/* Whether the table has a key and the change shows all of it on that side. */
bool change_has_key(const Event *change, Side side);
/* A hash of the table and the key; 0 where there is no key. */
uint64_t change_key_hash(const Event *change, Side side);
/* Whether `later` is about the row that `earlier` left behind. */
bool change_continues(const Event *earlier, const Event *later);
bool change_has_encoded_value(const Event *event);

#endif
