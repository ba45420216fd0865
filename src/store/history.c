#include "store/history.h"

#include "model/change.h"
#include "store/recall.h"
#include "store/store_private.h"

History history_start(Store *store, StoreOffset offset)
{
    History history = {.latest = cursor_open(store), .scan = cursor_open(store)};
    ARRAY_PUSH(history.versions, offset);
    history.scan_offset = cursor_seek(history.latest, offset) ? history.latest->next : OFFSET_NONE;
    return history;
}

void history_free(History *history)
{
    free(history->versions.items);
    cursor_close(history->latest);
    cursor_close(history->scan);
}

static bool continues(Cursor *earlier, Cursor *later)
{
    const Event *first = cursor_event(earlier);
    const Event *second = cursor_event(later);
    return event_is_row_change(first->kind) && event_is_row_change(second->kind) &&
           change_continues(first, second);
}

static bool extend_back(History *history, int64_t deadline)
{
    while (cursor_seek(history->latest, ARRAY_LAST(history->versions)) &&
           cursor_seek(history->scan, recall_candidate(history->latest)) &&
           continues(history->scan, history->latest)) {
        ARRAY_PUSH(history->versions, history->scan->offset);
        if (clock_ms() >= deadline)
            return false;
    }
    for (StoreOffset *low = history->versions.items, *high = &ARRAY_LAST(history->versions);
         low < high; low++, high--) {
        StoreOffset offset = *low;
        *low = *high;
        *high = offset;
    }
    history->reached_start = true;
    return true;
}

static uint32_t tag_of_latest(History *history)
{
    bool found = cursor_seek(history->latest, ARRAY_LAST(history->versions)) &&
                 event_is_row_change(cursor_event(history->latest)->kind);
    return found ? row_tag_of(change_key_hash(&history->latest->event, SIDE_AFTER)) : 0;
}

static void forget_dropped(History *history)
{
    StoreOffset start = history->scan->extent.start_offset;
    size_t dropped = 0;
    while (dropped < history->versions.count && history->versions.items[dropped] < start)
        dropped++;
    history->versions.count -= dropped;
    history->dropped += dropped;
    memmove(history->versions.items, history->versions.items + dropped,
            history->versions.count * sizeof(StoreOffset));
}

bool history_extend(History *history, int64_t deadline)
{
    if (!history->reached_start && !extend_back(history, deadline))
        return false;
    StoreOffset whole_end = history->scan->extent.whole_end_offset;
    bool retracted = cursor_sync(history->scan);
    history->latest->extent = history->scan->extent;
    if (retracted && history->scan_offset > whole_end) {
        history->latest->offset = OFFSET_NONE;
        history->latest->window.length = 0;
        while (history->versions.count && ARRAY_LAST(history->versions) >= whole_end)
            history->versions.count--;
        history->scan_offset = whole_end;
    }
    forget_dropped(history);
    uint32_t tag = history->versions.count ? tag_of_latest(history) : 0;
    for (unsigned steps = 1; tag && cursor_seek(history->scan, history->scan_offset); steps++) {
        history->scan_offset = history->scan->next;
        if (history->scan->row_tag == tag && continues(history->latest, history->scan)) {
            ARRAY_PUSH(history->versions, history->scan->offset);
            tag = tag_of_latest(history);
        }
        if (steps % 256 == 0 && clock_ms() >= deadline)
            return false;
    }
    return true;
}
