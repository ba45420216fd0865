/* The table of source kinds, and a stream's retention. */
#include "tests/support/unit.h"

#include "source/kinds.h"
#include "source/slot/consumer.h"
#include "source/walk.h"
#include "sqlite/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    TRANSACTIONS = 20000,
    LIMIT = 256 << 10
};

static int write_capture(void **state)
{
    char *path = xstrdup("capture-XXXXXX");
    FILE *file = fdopen(mkstemp(path), "w");
    for (int i = 1; i <= TRANSACTIONS; i++)
        fprintf(file, "BEGIN %d\ntable public.t: INSERT: id[integer]:%d\nCOMMIT %d\n", i, i, i);
    *state = path;
    return fclose(file);
}

static int remove_capture(void **state)
{
    unlink(*state);
    free(*state);
    return 0;
}

static const char *noun_of(SourceOptions options)
{
    Error error = {0};
    const SourceKind *kind = source_kind_of(&options, &error);
    error_clear(&error);
    return kind ? kind->noun : "nothing";
}

static void options_name_one_kind(void **state)
{
    assert_string_equal(noun_of((SourceOptions){.slot = "s"}), "a slot");
    assert_string_equal(noun_of((SourceOptions){.temporary = true}), "a temporary slot");
    assert_string_equal(noun_of((SourceOptions){.path = *state}), "a capture");
    assert_string_equal(noun_of((SourceOptions){.path = "no such file"}), "nothing");
    Error error = {0};
    assert_true(source_kind_of(&(SourceOptions){.path = *state}, &error)->can_reread);
    assert_false(source_kind_of(&(SourceOptions){.path = "-"}, &error)->can_reread);
}

static void a_kind_without_tables_refuses_a_snapshot(void **state)
{
    Error error = {0};
    assert_null(source_open(&(SourceOptions){.path = *state, .snapshot = true}, NULL, &error));
    assert_string_equal(error.message, "cannot take a snapshot of a capture");
    error_clear(&error);
}

static Source *open_capture(const char *path)
{
    Error error = {0};
    Source *source = source_open(&(SourceOptions){.path = path}, NULL, &error);
    assert_non_null(source);
    return source;
}

/* Answers the reader as the viewer does, until it has finished or paused. */
static StreamState attend(Stream *stream, StoreOffset keep_from)
{
    StreamStatus status = {0};
    while (status.state != STREAM_FINISHED && status.state != STREAM_FULL) {
        wakeup_wait(stream_news(stream), NULL, -1);
        wakeup_lower(stream_news(stream));
        stream_status(stream, &status);
        stream_retain(stream, keep_from);
    }
    StreamState state = status.state;
    stream_status_clear(&status);
    return state;
}

static void the_oldest_are_dropped_and_counted(void **state)
{
    Stream *stream = stream_start(open_capture(*state), (StreamOptions){LIMIT});
    assert_int_equal(attend(stream, OFFSET_NONE), STREAM_FINISHED);
    StoreExtent extent = store_extent(stream_store(stream));
    assert_int_equal(extent.whole_end, TRANSACTIONS);
    assert_in_range(extent.end_offset - extent.start_offset, 1, LIMIT);
    assert_int_equal(extent.dropped_transactions, extent.first);
    assert_int_equal(extent.dropped_changes, extent.first);
    stream_stop(stream);
}

static void what_the_owner_keeps_is_never_dropped(void **state)
{
    Stream *stream = stream_start(open_capture(*state), (StreamOptions){LIMIT});
    assert_int_equal(attend(stream, 0), STREAM_FULL);
    StoreExtent extent = store_extent(stream_store(stream));
    assert_int_equal(extent.first, 0);
    assert_in_range(extent.whole_end, 1, TRANSACTIONS - 1);
    stream_stop(stream);
}

static void a_walk_meets_each_transaction_once_under_a_small_limit(void **state)
{
    Observer observer = {0};
    Walk walk = walk_start(open_capture(*state), (StreamOptions){LIMIT}, &observer);
    uint64_t count = 0;
    while (walk_next_transaction(&walk))
        assert_int_equal(walk.transaction.xid, ++count);
    Error error = {0};
    assert_true(walk_finish(&walk, &error));
    assert_int_equal(count, TRANSACTIONS);
}

static void a_consumer_that_comes_and_goes_without_confirming_is_failing(void **state)
{
    static const struct {
        int64_t at_ms;
        SlotInfo slot;
        ConsumerActivity expected;
    } looks[] = {
        {1000, {.confirmed = 1, .decoded = 5}, CONSUMER_ABSENT},
        {2000, {.confirmed = 1, .decoded = 6}, CONSUMER_FAILING},
        {3000, {.confirmed = 1, .holder_pid = 7}, CONSUMER_FAILING},
        {4000, {.confirmed = 2, .holder_pid = 7}, CONSUMER_CONNECTED},
        {5000, {.confirmed = 2, .decoded = 9}, CONSUMER_ABSENT},
        {6000, {.confirmed = 2, .holder_pid = 8}, CONSUMER_CONNECTED},
        {7000, {.confirmed = 2, .decoded = 9}, CONSUMER_FAILING},
        {60000, {.confirmed = 2, .decoded = 9}, CONSUMER_ABSENT},
    };
    ConsumerTrack track = {0};
    EACH (i, looks)
        assert_int_equal(consumer_track(&track, &looks[i].slot, looks[i].at_ms), looks[i].expected);
}

static void a_real_has_the_fewest_digits_that_read_back(void **state)
{
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        int64_t digits = ((int64_t)(random >> 15) >> (i % 49)) * (i % 2 ? 1 : -1);
        double number = strtod(label_format("%" PRId64 "e-%d", digits, i % 23).text, NULL);
        Label expected = label_format("%.15g", number);
        if (!strpbrk(expected.text, ".e"))
            expected = label_format("%s.0", expected.text);
        assert_string_equal(real_label(number).text, expected.text);
    }
    assert_string_equal(real_label(0.1 + 0.2).text, "0.30000000000000004");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_consumer_that_comes_and_goes_without_confirming_is_failing),
        cmocka_unit_test(a_real_has_the_fewest_digits_that_read_back),
        cmocka_unit_test(options_name_one_kind),
        cmocka_unit_test(a_kind_without_tables_refuses_a_snapshot),
        cmocka_unit_test(the_oldest_are_dropped_and_counted),
        cmocka_unit_test(what_the_owner_keeps_is_never_dropped),
        cmocka_unit_test(a_walk_meets_each_transaction_once_under_a_small_limit),
    };
    return cmocka_run_group_tests_name("source", tests, write_capture, remove_capture);
}
