/* A value on one line, drawn so that no state can be taken for another. */
#ifndef CDCSCOPE_UI_WIDGETS_VALUE_TEXT_H
#define CDCSCOPE_UI_WIDGETS_VALUE_TEXT_H

#include "diff/comparison.h"
#include "model/change.h"
#include "ui/term/line.h"

/* It borrows the values. */
typedef struct ValuePair {
    Value values[2]; /* by Side */
    Difference difference;
    Span middles[2]; /* the parts that differ */
    Side good_side;  /* which is drawn as added, and the other as removed */
} ValuePair;

ValuePair value_pair(ColumnDiff diff);
/* A row change's column, a message's content or an undecodable record's bytes. */
ColumnDiff event_value(const Event *event, size_t column);
/* How many of those an event has. */
size_t event_value_count(const Event *event);
/* Adds at most `width` columns, which hold the difference if there is one. */
void value_text_add(Line *line, const ValuePair *pair, Side side, int width);

#endif
