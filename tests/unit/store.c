#include "store/history.h"
#include "store/recall.h"
#include "store/row_index.h"
#include "store/spool.h"
#include "tests/support/rig.h"
#include "tests/support/unit.h"

#define INSERT(id, status)                                                                         \
    "table public.orders: INSERT: id[integer]:" #id " status[text]:" status " amount[numeric]:1"
#define UPDATE(id, status)                                                                         \
    "table public.orders: UPDATE: id[integer]:" #id " status[text]:" status " amount[numeric]:1"
#define MOVE(from, to)                                                                             \
    "table public.orders: UPDATE: old-key: id[integer]:" #from " new-tuple: id[integer]:" #to      \
    " status[text]:'moved' amount[numeric]:1"
#define DELETE(id) "table public.orders: DELETE: id[integer]:" #id

enum {
    STATUS_COLUMN = 1
};

static int set_up(void **state)
{
    *state = rig_create(FORMAT_TEST_DECODING);
    return 0;
}

static int tear_down(void **state)
{
    rig_free(*state);
    return 0;
}

/* Gives the record's offset, which is its position too. */
static StoreOffset put(Rig *rig, const char *record)
{
    StoreOffset offset = store_extent(rig->store).end_offset;
    rig_feed(rig, offset, slice_of(record));
    rig_publish(rig);
    return offset;
}

static StoreOffset commit(Rig *rig, const char *record)
{
    put(rig, "BEGIN");
    StoreOffset offset = put(rig, record);
    put(rig, "COMMIT");
    return offset;
}

/* As when the connection is lost: the transaction will be sent again from its BEGIN. */
static void retract(Rig *rig)
{
    store_retract(rig->store);
    rig->scanner->in_transaction = false;
}

static void assert_recalls(Rig *rig, StoreOffset offset, RecallOutcome outcome, const char *status)
{
    Recall *recall = recall_create(rig->store);
    Cursor *cursor = cursor_open(rig->store);
    assert_true(cursor_seek(cursor, offset));
    assert_int_equal(recall_fill(recall, cursor), outcome);
    assert_slice(cursor->event.recalled ? cursor->event.recalled[STATUS_COLUMN].text : slice_of(""),
                 status);
    cursor_close(cursor);
    recall_free(recall);
}

static void a_spool_behaves_like_an_array(void **state)
{
    uint64_t seed = 3;
    Spool *spool = spool_create(100000);
    Buffer model = {0};
    Error error = {0};
    size_t start = 0;
    char bytes[70000];
    for (int step = 0; step < 400; step++) {
        size_t length = 1 + random_below(&seed, sizeof bytes);
        memset(bytes, step, length);
        spool_append(spool, &(Slice){bytes, length}, 1);
        buffer_add_bytes(&model, bytes, length);
        assert_true(spool_flush(spool, &error));

        size_t at = start + random_below(&seed, model.length - start);
        length = MIN(sizeof bytes, model.length - at);
        assert_true(spool_read(spool, at, bytes, length));
        assert_memory_equal(bytes, model.data + at, length);
        assert_false(spool_read(spool, model.length - 1, bytes, 2));
        if (step % 23 == 0)
            spool_truncate(spool, model.length = at);
        else if (step % 31 == 0)
            spool_drop_before(spool, start = at);
    }
    buffer_free(&model);
    spool_free(spool);
}

static void the_row_index_finds_rows_in_runs_that_went_to_disk(void **state)
{
    enum {
        ROWS = 1000000,
        EARLY = 5,
        LATE = ROWS / 2
    };
    RowIndex *index = row_index_create(1 << 20);
    uint64_t wanted = slice_hash(slice_of("wanted"), 0);
    for (StoreOffset offset = 0; offset < ROWS; offset++) {
        row_index_rotate(index, offset, false);
        row_index_put(
            index,
            offset == EARLY || offset == LATE ? wanted : slice_hash(slice_of("other"), offset << 8),
            offset);
    }
    assert_true(row_index_put(index, wanted, ROWS) == OFFSET_NONE);
    assert_int_equal(row_index_put(index, wanted, ROWS + 1), ROWS);
    assert_int_equal(row_index_find_older(index, wanted, ROWS), LATE);
    assert_int_equal(row_index_find_older(index, wanted, LATE), EARLY);
    assert_true(row_index_find_older(index, wanted, EARLY) == OFFSET_NONE);
    assert_true(row_index_find_older(index, wanted + 1, ROWS) == OFFSET_NONE);
    row_index_drop_before(index, LATE);
    assert_true(row_index_find_older(index, wanted, LATE) == OFFSET_NONE);
    assert_int_equal(row_index_find_older(index, wanted, ROWS), LATE);
    row_index_free(index);
}

static void a_cursor_sees_new_events_only_after_a_sync(void **state)
{
    Rig *rig = *state;
    Cursor *cursor = cursor_open(rig->store);
    StoreOffset offset = commit(rig, INSERT(1, "'new'"));
    assert_false(cursor_seek(cursor, offset));
    assert_false(cursor_sync(cursor));
    assert_true(cursor_seek(cursor, offset));
    assert_slice(cursor_event(cursor)->after[STATUS_COLUMN].text, "new");
    cursor_close(cursor);
}

static void a_retracted_transaction_leaves_no_trace(void **state)
{
    Rig *rig = *state;
    commit(rig, INSERT(1, "'kept'"));
    StoreExtent before = store_extent(rig->store);
    put(rig, "BEGIN");
    StoreOffset lost = put(rig, UPDATE(1, "'lost'"));
    put(rig, "table public.orders: TRUNCATE: (no-flags)");
    Cursor *cursor = cursor_open(rig->store);
    assert_true(cursor_seek(cursor, lost));

    retract(rig);
    StoreExtent after = store_extent(rig->store);
    assert_true(after.end == before.end && after.end_offset == before.end_offset &&
                after.changes == before.changes);
    assert_int_equal(commit(rig, UPDATE(1, "'sent'")), lost);
    assert_true(cursor_sync(cursor));
    assert_true(cursor_seek(cursor, lost));
    assert_slice(cursor_event(cursor)->after[STATUS_COLUMN].text, "sent");
    assert_recalls(rig, lost, RECALL_FOUND, "kept");
    cursor_close(cursor);
}

static void recall_reaches_through_unchanged_values_but_not_a_truncate(void **state)
{
    Rig *rig = *state;
    commit(rig, INSERT(1, "'long'"));
    commit(rig, UPDATE(1, "unchanged-toast-datum"));
    assert_recalls(rig, commit(rig, UPDATE(1, "'short'")), RECALL_FOUND, "long");
    assert_recalls(rig, commit(rig, DELETE(2)), RECALL_NOT_SEEN, "");
    commit(rig, "table public.orders: TRUNCATE: (no-flags)");
    assert_recalls(rig, commit(rig, DELETE(1)), RECALL_STALE, "");
}

static void dropped_transactions_are_gone_and_the_rest_keep_their_numbers(void **state)
{
    Rig *rig = *state;
    StoreOffset dropped = commit(rig, INSERT(1, "'new'"));
    StoreOffset kept = commit(rig, UPDATE(1, "'paid'"));
    store_drop_before(rig->store, 1);
    StoreOffset later = commit(rig, DELETE(1));

    Transaction transaction;
    assert_false(store_transaction(rig->store, 0, &transaction));
    assert_int_equal(store_transaction_at(rig->store, kept), 1);
    Cursor *cursor = cursor_open(rig->store);
    assert_false(cursor_seek(cursor, dropped));
    cursor_close(cursor);
    assert_recalls(rig, kept, RECALL_NOT_SEEN, "");
    assert_recalls(rig, later, RECALL_FOUND, "paid");
}

static void a_position_divides_consumed_from_pending(void **state)
{
    Rig *rig = *state;
    for (int i = 0; i < 5; i++)
        commit(rig, DELETE(1));
    for (uint64_t number = 0; number < 5; number++) {
        Transaction transaction;
        assert_true(store_transaction(rig->store, number, &transaction));
        assert_int_equal(store_first_after(rig->store, transaction.position - 1), number);
        assert_int_equal(store_first_after(rig->store, transaction.position), number + 1);
    }
}

static void history_follows_a_row_across_a_change_of_key(void **state)
{
    Rig *rig = *state;
    StoreOffset versions[4];
    versions[0] = commit(rig, INSERT(1, "'new'"));
    commit(rig, INSERT(3, "'another row'"));
    versions[1] = commit(rig, MOVE(1, 2));
    commit(rig, INSERT(1, "'another row with the old key'"));
    versions[2] = commit(rig, UPDATE(2, "'paid'"));
    versions[3] = commit(rig, DELETE(2));
    EACH (i, versions) {
        History history = history_start(rig->store, versions[i]);
        /* A deadline that has passed makes it work in the smallest steps. */
        while (!history_extend(&history, 0))
            continue;
        assert_int_equal(history.versions.count, COUNT_OF(versions));
        assert_memory_equal(history.versions.items, versions, sizeof versions);
        history_free(&history);
    }
}

static void recall_agrees_with_a_table_under_random_retractions(void **state)
{
    Rig *rig = *state;
    uint64_t seed = 4;
    struct {
        Label status[8];
    } committed = {0}, open;
    for (int round = 0; round < 60; round++) {
        open = committed;
        put(rig, "BEGIN");
        for (size_t left = random_below(&seed, 5); left; left--) {
            size_t id = random_below(&seed, COUNT_OF(open.status));
            Label old = open.status[id];
            open.status[id] = label_count(seed);
            char *record = xformat(
                "table public.orders: UPDATE: id[integer]:%zu status[text]:'%s' amount[numeric]:1",
                id, open.status[id].text);
            assert_recalls(rig, put(rig, record), *old.text ? RECALL_FOUND : RECALL_NOT_SEEN,
                           old.text);
            free(record);
        }
        if (random_below(&seed, 3) == 0) {
            retract(rig);
        } else {
            put(rig, "COMMIT");
            committed = open;
        }
    }
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spool_behaves_like_an_array),
        cmocka_unit_test(the_row_index_finds_rows_in_runs_that_went_to_disk),
        STORE_TEST(a_cursor_sees_new_events_only_after_a_sync),
        STORE_TEST(a_retracted_transaction_leaves_no_trace),
        STORE_TEST(recall_reaches_through_unchanged_values_but_not_a_truncate),
        STORE_TEST(dropped_transactions_are_gone_and_the_rest_keep_their_numbers),
        STORE_TEST(a_position_divides_consumed_from_pending),
        STORE_TEST(history_follows_a_row_across_a_change_of_key),
        STORE_TEST(recall_agrees_with_a_table_under_random_retractions),
    };
    return cmocka_run_group_tests_name("store", tests, NULL, NULL);
}
