/* Input: a filter. Judging an event by its outline must never contradict judging it whole. */
#include "filter/filter.h"
#include "tests/support/properties.h"

static const char stream[] =
    "BEGIN 741\n"
    "table public.orders: INSERT: id[integer]:1 status[text]:'new' amount[numeric]:990.00\n"
    "table public.orders: UPDATE: id[integer]:1 status[text]:'paid' amount[numeric]:null\n"
    "table public.orders: DELETE: id[integer]:1\n"
    "table \"My schema\".stock: INSERT: sku[text]:'K-1'\n"
    "table public.orders: TRUNCATE: (no-flags)\n"
    "message: transactional: 1 prefix: audit, sz: 2 content:hi\n"
    "COMMIT 741 (at 2026-08-14 14:02:11.204+00)\n";

static void judge_stream(Filter *filter)
{
    Rig *rig = rig_create(FORMAT_NONE);
    REQUIRE(rig_read_capture(rig, slice_of(stream), sizeof stream));
    Transaction transaction;
    REQUIRE(store_transaction(rig->store, 0, &transaction));
    Cursor *cursor = cursor_open(rig->store);
    for (StoreOffset offset = 0; cursor_seek(cursor, offset); offset = cursor->next) {
        Match outline = filter_prejudge(filter, &transaction, &cursor->event);
        const Event *event = cursor_event(cursor);
        Match whole = filter_judge(filter, &transaction, event);
        REQUIRE(outline == MATCH_UNKNOWN || outline == whole);
        if (event_is_row_change(event->kind) && !filter_admits_relation(filter, event->relation))
            REQUIRE(whole == MATCH_NO);
    }
    cursor_close(cursor);
    rig_free(rig);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char *text = slice_dup((Slice){data, size});
    Error error = {0};
    size_t mistake_at = 0;
    Filter *filter = filter_parse(text, &mistake_at, &error);
    if (filter)
        judge_stream(filter);
    else
        REQUIRE(error.message && mistake_at <= strlen(text));
    filter_free(filter);
    error_clear(&error);
    free(text);
    return 0;
}
