#include "filter/filter.h"
#include "store/matches.h"
#include "tests/support/rig.h"
#include "tests/support/unit.h"

/* The letters name the events for assert_matches(). */
static const char *const stream[] = {
    "BEGIN 741",
    /* a */ "table public.orders: INSERT: id[integer]:1 status[text]:'new' amount[numeric]:990.00",
    /* b */
    "table public.orders: UPDATE: id[integer]:1 status[text]:'paid in full' amount[numeric]:990.00",
    /* c */ "table public.orders: UPDATE: id[integer]:2 status[text]:'null' amount[numeric]:null",
    "COMMIT 741 (at 2020-01-01 10:00:00+00)",
    "BEGIN 742",
    /* d */ "table depot.stock: INSERT: sku[text]:'K-1' amount[bigint]:9007199254740993",
    /* e */ "table public.orders: DELETE: id[integer]:1",
    /* f */ "table depot.stock: TRUNCATE: (no-flags)",
    /* g */ "message: transactional: 1 prefix: audit, sz: 4 content:PAID",
    "COMMIT 742 (at 2020-01-02 10:00:00+00)",
};
static const char letters[] = "-abc--defg-";

static int set_up(void **state)
{
    Rig *rig = *state = rig_create(FORMAT_TEST_DECODING);
    EACH (i, stream)
        rig_feed(rig, i, slice_of(stream[i]));
    rig_publish(rig);
    return 0;
}

static int tear_down(void **state)
{
    rig_free(*state);
    return 0;
}

static MatchProgress assert_matches(Rig *rig, const char *text, const char *expected)
{
    Error error = {0};
    Filter *filter = filter_parse(text, NULL, &error);
    assert_non_null(filter);
    Matches *matches = matches_create(rig->store, filter);
    assert_true(matches_scan(matches, INT64_MAX));
    Cursor *cursor = cursor_open(rig->store);
    Buffer found = {0};
    for (uint64_t rank = 0; cursor_seek(cursor, matches_offset(matches, rank)); rank++) {
        assert_int_equal(matches_rank(matches, cursor->offset), rank);
        if (letters[cursor->event.position] != '-')
            buffer_add_char(&found, letters[cursor->event.position]);
    }
    if (strcmp(buffer_string(&found), expected) != 0)
        fail_msg("%s matches \"%s\", not \"%s\"", text, buffer_string(&found), expected);
    MatchProgress progress = matches_progress(matches);
    buffer_free(&found);
    cursor_close(cursor);
    matches_free(matches);
    return progress;
}

static void tables_match_by_glob_with_or_without_their_schema(void **state)
{
    assert_matches(*state, "table:orders", "abce");
    assert_matches(*state, "table:depot.*", "df");
    assert_matches(*state, "table:STO?K,nothing", "df");
    assert_matches(*state, "table:p*", "");
}

static void terms_all_hold_and_alternatives_need_one(void **state)
{
    assert_matches(*state, "op:u,d", "bce");
    assert_matches(*state, "op:u,d xid:742", "e");
    assert_matches(*state, "!op:u table:orders", "ae");
    assert_matches(*state, "is:truncate,message", "fg");
}

static void times_are_those_of_the_commit(void **state)
{
    assert_matches(*state, "since:2020-01-02T10:00Z", "defg");
    assert_matches(*state, "until:2020-01-02T09:59Z", "abc");
    assert_matches(*state, "lsn>0/7", "fg");
}

static void numbers_compare_exactly(void **state)
{
    assert_matches(*state, "amount=990", "ab");
    assert_matches(*state, "amount>9007199254740992", "d");
    assert_matches(*state, "amount=9007199254740992", "");
    assert_matches(*state, "id!=1,3", "c");
}

static void null_is_neither_the_word_nor_a_value_that_was_not_sent(void **state)
{
    assert_matches(*state, "amount=null", "c");
    assert_matches(*state, "status=null", "");
    assert_matches(*state, "status=\"null\"", "c");
}

static void words_and_patterns_are_found_in_values(void **state)
{
    assert_matches(*state, "paid", "bg");
    assert_matches(*state, "\"in full\"", "b");
    assert_matches(*state, "sku~^K-[0-9]{1,2}$", "d");
}

static void changed_uses_recall_and_counts_what_it_cannot_judge(void **state)
{
    MatchProgress progress = assert_matches(*state, "changed:status", "b");
    assert_int_equal(progress.unjudged, 1);
    assert_int_equal(progress.shown_changes, 1);
    assert_matches(*state, "changed:amount", "");
}

static void a_mistake_is_named_and_located(void **state)
{
    const struct {
        const char *text;
        size_t at;
        const char *message;
    } cases[] = {
        {"op:u tabel:orders", 5, "unrecognized filter keyword"},
        {"op:u,x", 5, "unrecognized kind of event"},
        {"a=\"b", 2, "unterminated"},
        {"since:yesterdy", 6, "invalid time"},
        {"amount > 5", 7, "column name is missing"},
        {"a~(", 2, "invalid regular expression"},
        {"a~(x{999}){999}", 2, "too complex"},
        {"a~x+++++++++++++++++++++++++++++++++++", 2, "too complex"},
        {"a~((((((((((((x+)+)+)+)+)+)+)+)+)+)+)+)+", 2, "too complex"},
    };
    EACH (i, cases) {
        Error error = {0};
        size_t at = 0;
        assert_null(filter_parse(cases[i].text, &at, &error));
        assert_int_equal(at, cases[i].at);
        assert_non_null(strstr(error.message, cases[i].message));
        error_clear(&error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_match_by_glob_with_or_without_their_schema),
        cmocka_unit_test(terms_all_hold_and_alternatives_need_one),
        cmocka_unit_test(times_are_those_of_the_commit),
        cmocka_unit_test(numbers_compare_exactly),
        cmocka_unit_test(null_is_neither_the_word_nor_a_value_that_was_not_sent),
        cmocka_unit_test(words_and_patterns_are_found_in_values),
        cmocka_unit_test(changed_uses_recall_and_counts_what_it_cannot_judge),
        cmocka_unit_test(a_mistake_is_named_and_located),
    };
    return cmocka_run_group_tests_name("filter", tests, set_up, tear_down);
}
