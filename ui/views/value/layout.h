/* One value's two sides, compared and wrapped for a whole screen. A layout starts zeroed, borrows
 * the values and owns the rest. */
#ifndef CDCSCOPE_UI_VIEWS_VALUE_LAYOUT_H
#define CDCSCOPE_UI_VIEWS_VALUE_LAYOUT_H

#include "base/arena.h"
#include "base/wakeup.h"
#include "ui/widgets/value_text.h"

typedef enum ValueForm {
    FORM_JSON,
    FORM_TEXT,
    FORM_HEX,
    FORM_BEST, /* becomes one of the others */
} ValueForm;

typedef struct WrappedRow {
    LinePair pair;
    bool continues;
    bool has_partner; /* the line is on both sides */
} WrappedRow;

typedef struct ValueLayout {
    ColumnDiff diff;
    bool is_bytea;
    ValueForm form;
    int width;

    bool has[2];   /* by Side; one alone is shown where they are the same */
    bool is_split; /* side by side */
    bool is_compared;
    Comparison comparison;
    ARRAY(WrappedRow) rows;
    Arena arena;
    Slice bytes[2]; /* for hex, whose rows are not kept */
    size_t row_length;
} ValueLayout;

/* Slow for a large value. It compares once, and wraps again at each call. */
void value_layout_make(ValueLayout *layout, Wakeup *cancel);
size_t value_layout_count(const ValueLayout *layout);
void value_layout_render(const ValueLayout *layout, size_t row, Line *line);
bool value_layout_differs(const ValueLayout *layout, size_t row);
bool value_layout_holds(const ValueLayout *layout, size_t row, Slice text);
/* Where the second side starts, if they are side by side. */
int value_layout_divider(const ValueLayout *layout);
void value_layout_free(ValueLayout *layout);

#endif
