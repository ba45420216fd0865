#include "store/recall.h"

#include "format/formats.h"
#include "model/change.h"
#include "store/store_private.h"

enum {
#ifdef FUZZING
    SHORTCUTS = 4, /* so that they collide */
#else
    SHORTCUTS = 1 << 16,
#endif
    MAX_STEPS = 20000
};

/* Where the value of a column that was left unchanged at `from` stands. */
typedef struct Shortcut {
    StoreOffset from;
    StoreOffset origin;
    size_t column; /* plus one */
} Shortcut;

struct Recall {
    Arena arena;
    Cursor *cursors[2];
    Shortcut *shortcuts;
};

Recall *recall_create(Store *store)
{
    Recall *recall = xcalloc(1, sizeof *recall);
    *recall = (Recall){.cursors = {cursor_open(store), cursor_open(store)},
                       .shortcuts = xcalloc(SHORTCUTS, sizeof(Shortcut))};
    return recall;
}

void recall_free(Recall *recall)
{
    if (!recall)
        return;
    arena_free(&recall->arena);
    cursor_close(recall->cursors[0]);
    cursor_close(recall->cursors[1]);
    free(recall->shortcuts);
    free(recall);
}

StoreOffset recall_candidate(Cursor *cursor)
{
    if (!cursor->row_tag || cursor->row_back == ROW_TOO_FAR_BACK)
        return OFFSET_NONE;
    if (cursor->row_back)
        return cursor->offset - cursor->row_back;
    const Event *event = cursor_event(cursor);
    return event_is_row_change(event->kind)
               ? row_index_find_older(cursor->store->rows, change_key_hash(event, SIDE_BEFORE),
                                      cursor->offset)
               : OFFSET_NONE;
}

/* Moves `earlier` to the version of the row that `later` changed. */
static RecallOutcome step_back(Cursor *later, Cursor *earlier)
{
    if (!cursor_seek(earlier, recall_candidate(later)))
        return RECALL_NOT_SEEN;
    const Event *event = cursor_event(earlier);
    if (!event_is_row_change(event->kind) || !event->after ||
        !change_continues(event, cursor_event(later)))
        return RECALL_NOT_SEEN;
    return earlier->epoch == later->epoch ? RECALL_FOUND : RECALL_STALE;
}

/* The value that a change left in a column, as far as the change itself shows. */
static Value value_left_by(const Event *change, Slice name, size_t likely)
{
    size_t column = event_is_row_change(change->kind) && change->after
                        ? relation_find_column(change->relation, name, likely)
                        : SIZE_MAX;
    if (column == SIZE_MAX)
        return (Value){0};
    return change->after[column].state == VALUE_UNCHANGED && change->before &&
                   value_is_known(change->before[column])
               ? change->before[column]
               : change->after[column];
}

static bool inherits(const Cursor *cursor, Value value)
{
    /* A changelog's update may hold only the columns that changed. */
    return cursor->event.kind == EVENT_UPDATE &&
           (value.state == VALUE_UNCHANGED ||
            (value.state == VALUE_NOT_SENT &&
             wire_format_of(cursor->frame.format)->omits_unchanged));
}

static Shortcut *shortcut_for(Recall *recall, StoreOffset from, size_t column)
{
    return &recall->shortcuts[((from + column) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SHORTCUTS];
}

static Value trace_value(Recall *recall, StoreOffset start, Slice name, size_t column)
{
    Cursor *at = recall->cursors[0];
    Cursor *spare = recall->cursors[1];
    Value value = {0};
    bool found = cursor_seek(at, start);
    for (int step = 0; found; step++) {
        value = value_left_by(cursor_event(at), name, column);
        if (!inherits(at, value))
            break;
        const Shortcut *shortcut = shortcut_for(recall, at->offset, column);
        if (shortcut->from == at->offset && shortcut->column == column + 1) {
            found = cursor_seek(at, shortcut->origin);
            continue;
        }
        found = step < MAX_STEPS && step_back(at, spare) == RECALL_FOUND;
        Cursor *later = at;
        at = spare;
        spare = later;
    }
    if (!found || at->offset != start)
        *shortcut_for(recall, start, column) =
            (Shortcut){start, found ? at->offset : OFFSET_NONE, column + 1};
    return found ? value : (Value){0};
}

static bool lacks_old_values(const Event *event)
{
    if (event->kind != EVENT_UPDATE && event->kind != EVENT_DELETE)
        return false;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (!event->before || !value_is_known(event->before[i]))
            return true;
    return false;
}

RecallOutcome recall_fill(Recall *recall, Cursor *cursor)
{
    Event *event = cursor_event(cursor);
    event->recalled = NULL;
    if (!lacks_old_values(event))
        return RECALL_NOT_NEEDED;
    if (cursor->store->info->no_recall_reason)
        return RECALL_DISABLED;
    if (!cursor->row_tag)
        return RECALL_NO_KEY;
    if (recall->cursors[0]->extent.generation != cursor->extent.generation)
        memset(recall->shortcuts, 0, SHORTCUTS * sizeof(Shortcut));
    for (size_t i = 0; i < COUNT_OF(recall->cursors); i++) {
        if (recall->cursors[i]->extent.generation != cursor->extent.generation)
            cursor_sync(recall->cursors[i]);
        recall->cursors[i]->extent = cursor->extent;
    }
    RecallOutcome outcome = step_back(cursor, recall->cursors[0]);
    if (outcome != RECALL_FOUND)
        return outcome;

    StoreOffset previous = recall->cursors[0]->offset;
    arena_reset(&recall->arena);
    event->recalled = arena_alloc(&recall->arena, event->relation->column_count * sizeof(Value));
    for (size_t i = 0; i < event->relation->column_count; i++) {
        Value value = event->before && value_is_known(event->before[i])
                          ? (Value){0}
                          : trace_value(recall, previous, event->relation->columns[i].name, i);
        if (value_is_known(value))
            event->recalled[i] =
                (Value){arena_copy(&recall->arena, value.text), value.state, value.is_json, true};
    }
    return RECALL_FOUND;
}
