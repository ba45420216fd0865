#include "model/change.h"

static Value value_in(const Value *image, size_t column)
{
    return image ? image[column] : (Value){0};
}

ColumnDiff change_column(const Event *change, size_t column)
{
    ColumnDiff diff = {value_in(change->before, column), value_in(change->after, column),
                       DIFFERENCE_ONE_SIDED};
    if (!value_is_known(diff.before) && value_is_known(value_in(change->recalled, column)))
        diff.before = change->recalled[column];
    if (change->kind != EVENT_UPDATE)
        return diff;

    if (diff.after.state == VALUE_UNCHANGED) {
        diff.difference = DIFFERENCE_NONE;
        if (diff.before.state == VALUE_SENT)
            diff.after = diff.before;
    } else if (value_is_known(diff.before) && value_is_known(diff.after)) {
        diff.difference =
            value_equal(diff.before, diff.after) ? DIFFERENCE_NONE : DIFFERENCE_CHANGED;
    } else {
        diff.difference = DIFFERENCE_UNKNOWN;
    }
    return diff;
}

Value change_key_value(const Event *change, size_t column, Side side)
{
    Value own = value_in(side == SIDE_BEFORE ? change->before : change->after, column);
    return value_is_known(own)
               ? own
               : value_in(side == SIDE_BEFORE ? change->after : change->before, column);
}

/* Keys that differ only in their last byte, as serial numbers do, get hashes side by side, so that
 * an index finds the next one in the CPU's cache. The byte goes into both halves. */
static uint64_t neighbourly_hash(Slice text, uint64_t seed)
{
    if (text.length == 0)
        return slice_hash(text, ~seed);
    uint64_t last = (unsigned char)text.data[text.length - 1];
    return slice_hash(slice_head(text, text.length - 1), seed) + last + (last << 32);
}

uint64_t change_key_hash(const Event *change, Side side)
{
    const Relation *relation = change->relation;
    uint64_t hash = 0;
    for (size_t i = 0; i < relation->column_count; i++) {
        if (!relation->columns[i].key)
            continue;
        Value value = change_key_value(change, i, side);
        if (value.state != VALUE_SENT)
            return 0;
        uint64_t seed = hash ? hash : relation->table * UINT64_C(0x9e3779b97f4a7c15);
        hash = neighbourly_hash(value.text, seed + value.is_json) | UINT64_C(1) << 63;
    }
    return hash;
}

bool change_has_key(const Event *change, Side side)
{
    return change_key_hash(change, side) != 0;
}

static size_t next_key_column(const Relation *relation, size_t from)
{
    while (from < relation->column_count && !relation->columns[from].key)
        from++;
    return from;
}

bool change_continues(const Event *earlier, const Event *later)
{
    const Relation *first = earlier->relation;
    const Relation *second = later->relation;
    if (first->table != second->table || !change_has_key(later, SIDE_BEFORE))
        return false;
    size_t i = next_key_column(first, 0);
    size_t j = next_key_column(second, 0);
    for (; i < first->column_count && j < second->column_count;
         i = next_key_column(first, i + 1), j = next_key_column(second, j + 1))
        if (!value_equal(change_key_value(earlier, i, SIDE_AFTER),
                         change_key_value(later, j, SIDE_BEFORE)))
            return false;
    return i == first->column_count && j == second->column_count;
}

bool change_has_encoded_value(const Event *event)
{
    for (size_t i = 0; event_is_row_change(event->kind) && i < event->relation->column_count; i++)
        if ((event->before && event->before[i].is_encoded) ||
            (event->after && event->after[i].is_encoded))
            return true;
    return false;
}
