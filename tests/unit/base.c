#include "base/charset.h"
#include "base/json_text.h"
#include "base/map.h"
#include "base/sql_text.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "base/wire.h"
#include "report/report.h"
#include "tests/support/unit.h"

#include <locale.h>
#include <time.h>

static void numbers_stop_at_overflow(void **state)
{
    uint64_t number;
    assert_true(slice_to_number(slice_of("18446744073709551615"), &number));
    assert_true(number == UINT64_MAX);
    const char *const refused[] = {"18446744073709551616", "", "-1", "1 ", "0x10"};
    EACH (i, refused)
        assert_false(slice_to_number(slice_of(refused[i]), &number));
}

static void a_read_past_the_end_of_a_message_is_remembered(void **state)
{
    Wire wire = {.rest = BYTES("\x01\x02name\0unterminated")};
    assert_int_equal(wire_number(&wire, 2), 0x102);
    assert_slice(wire_string(&wire), "name");
    assert_false(wire.overrun);
    assert_slice(wire_string(&wire), "");
    assert_int_equal(wire_number(&wire, 4), 0);
    assert_true(wire.overrun);
}

static void a_map_keeps_its_entries_as_it_grows(void **state)
{
    Map map = {0};
    int values[1000];
    EACH (i, values)
        map_put(&map, slice_of(label_count(i).text), &values[i]);
    EACH (i, values)
        assert_ptr_equal(map_get(&map, slice_of(label_count(i).text)), &values[i]);
    assert_null(map_get(&map, BYTES("1\0")));
    map_free(&map, NULL);
}

static void an_arena_gives_zeroed_memory_after_a_reset(void **state)
{
    Arena arena = {0};
    const size_t sizes[] = {1, 100, 1 << 20, 7};
    for (int round = 0; round < 2; round++, arena_reset(&arena))
        EACH (i, sizes) {
            char *memory = arena_alloc(&arena, sizes[i]);
            assert_int_equal(memory[0] | memory[sizes[i] - 1], 0);
            memset(memory, 'x', sizes[i]);
        }
    arena_free(&arena);
}

static void malformed_utf8_is_recognised(void **state)
{
    const char *const malformed[] = {"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                                     "\x80",     "\xd0",         "\xff"};
    EACH (i, malformed)
        assert_false(utf8_valid(slice_of(malformed[i])));
    assert_true(utf8_valid(slice_of("Василёк 東京 \xf4\x8f\xbf\xbf")));
}

static void hidden_characters_are_made_visible(void **state)
{
    Buffer out = {0};
    text_add_visible(&out, BYTES("ё\x1b[2J\n\0\xc2\x9b\xe2\x80\x8b\xff"));
    assert_built(&out, "ё\\x1b[2J\\n\\x00\\u009b\\u200b\\xff");
}

static void a_search_minds_case_only_with_a_capital(void **state)
{
    assert_int_equal(text_search(slice_of("АО Василёк"), slice_of("василёк")), 5);
    assert_int_equal(text_search(slice_of("is PAID"), slice_of("paid")), 3);
    assert_true(text_search(slice_of("is PAID"), slice_of("Paid")) == SIZE_MAX);
}

static void json_is_read_strictly(void **state)
{
    const char *const valid[] = {"0", "-1.50e+300", " [1, {\"a\": null}] ", "\"\\u00e9\\/\"", "{}"};
    const char *const invalid[] = {"",        "01",     "1.",  "[1,]", "{\"a\"}", "{a:1}",
                                   "\"\\x\"", "\"\n\"", "nul", "1 2",  "[",       "1\f"};
    EACH (i, valid)
        assert_true(json_is_valid(slice_of(valid[i])));
    EACH (i, invalid)
        assert_false(json_is_valid(slice_of(invalid[i])));
}

static void json_nests_to_its_limit_and_no_further(void **state)
{
    char brackets[2 * (JSON_MAX_DEPTH + 1)];
    memset(brackets, '[', sizeof brackets / 2);
    memset(brackets + sizeof brackets / 2, ']', sizeof brackets / 2);
    assert_true(json_is_valid((Slice){brackets + 1, sizeof brackets - 2}));
    assert_false(json_is_valid((Slice){brackets, sizeof brackets}));
}

static void a_byte_is_escaped_alike_at_every_offset(void **state)
{
    Buffer alone = {0};
    Buffer out = {0};
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        buffer_clear(&alone);
        bool valid = json_add_string(&alone, (Slice){&(char){(char)byte}, 1});
        for (int at = 0; at < 17; at++) {
            char text[] = "abcdefghijklmnopq";
            char *expected = xformat("\"%.*s%.*s%s\"", at, text, (int)alone.length - 2,
                                     alone.data + 1, text + at + 1);
            text[at] = (char)byte;
            assert_int_equal(json_add_string(&out, (Slice){text, sizeof text - 1}), valid);
            assert_built(&out, expected);
            free(expected);
        }
    }
    buffer_free(&alone);
}

static void json_keeps_digits_and_characters(void **state)
{
    Buffer out = {0};
    json_add_compact(&out, slice_of("{ \"a b\" : [ 12345678901234567890.10 ,\n\"\\\" \" ] }"));
    assert_built(&out, "{\"a b\":[12345678901234567890.10,\"\\\" \"]}");
    Arena arena = {0};
    assert_slice(json_unquote(&arena, slice_of("\"\\ud83d\\ude00\\t\\\\\"")), "😀\t\\");
    arena_free(&arena);
}

static void sql_text_cannot_leave_its_quotes(void **state)
{
    Buffer out = {0};
    sql_add_literal(&out, slice_of("it's"));
    assert_built(&out, "'it''s'");
    sql_add_literal(&out, slice_of("\\'; --\n"));
    assert_built(&out, "E'\\\\''; --\\n'");
    sql_add_table(&out, slice_of("a\"b"), slice_of("c\x1b"));
    assert_built(&out, "\"a\"\"b\".U&\"c\\+00001B\"");
    sqlite_add_literal(&out, BYTES("a\0b"));
    assert_built(&out, "('a' || (char(0) || 'b'))");
}

static void every_latin_encoding_is_converted_or_refused(void **state)
{
    static const char *const cases[][3] = {{"LATIN1", "\xe9", "é"}, {"LATIN2", "\xb3", "ł"},
                                           {"LATIN3", "\xb1", "ħ"}, {"LATIN4", "\xba", "ē"},
                                           {"LATIN5", "\xf0", "ğ"}, {"LATIN6", "\xbf", "ŋ"},
                                           {"LATIN7", "\xe0", "ą"}, {"LATIN8", "\xf0", "ŵ"},
                                           {"LATIN9", "\xa4", "€"}, {"LATIN10", "\xba", "ș"}};
    Arena arena = {0};
    Error error = {0};
    EACH (i, cases) {
        Charset *charset = charset_open_reader(cases[i][0]);
        assert_slice(charset_convert(charset, &arena, slice_of(cases[i][1])), cases[i][2]);
        charset_close(charset);
    }
    assert_false(charset_check("MULE_INTERNAL", &error));
    error_clear(&error);
    arena_free(&arena);
}

static void a_map_keeps_what_is_not_removed(void **state)
{
    Map map = {0};
    bool present[200] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t number = random_below(&seed, COUNT_OF(present));
        Slice key = {(const char *)&number, sizeof number};
        assert_int_equal(map_get(&map, key) != NULL, present[number]);
        if (present[number])
            map_remove(&map, key);
        else
            map_put(&map, key, &map);
        present[number] = !present[number];
    }
    map_free(&map, NULL);
}

static void times_are_read_in_their_zone(void **state)
{
    const char *const cases[][2] = {
        {"2026-08-14 14:02:11.204+03", "2026-08-14T11:02:11.204000Z"},
        {"2026-08-14T14:02:11-0330", "2026-08-14T17:32:11.000000Z"},
        {"2026-08-14 14:02", "2026-08-14T12:02:00.000000Z"},
        {"1969-12-31 23:59:59.5Z", "1969-12-31T23:59:59.500000Z"},
        {"10m", "1999-12-31T23:50:00.000000Z"},
        {"14:30", "2000-01-01T12:30:00.000000Z"},
    };
    Timestamp time;
    EACH (i, cases) {
        assert_true(timestamp_parse_typed(slice_of(cases[i][0]), POSTGRES_EPOCH, &time));
        assert_string_equal(timestamp_iso(time).text, cases[i][1]);
    }
}

static void the_calendar_agrees_with_libc(void **state)
{
    const Timestamp year_1 = -62135596800 * MICROSECONDS;
    const Timestamp year_10000 = 253402300800 * MICROSECONDS;
    const Timestamp step = (23 * 86400 + 3671) * MICROSECONDS + 7919;
    Timestamp parsed;
    for (Timestamp time = year_1; time < year_10000; time += step) {
        assert_true(timestamp_parse(slice_of(timestamp_iso(time).text), ZONE_UTC, &parsed));
        assert_true(parsed == time);
    }
    assert_string_equal(timestamp_iso(year_10000).text, "10000-01-01T00:00:00.000000Z");
    assert_false(timestamp_parse(slice_of("2100-02-29"), ZONE_UTC, &parsed));
}

static void times_that_do_not_exist_are_refused(void **state)
{
    const char *const refused[] = {"",      "2026-13-01", "2026-02-30", "2025-02-29 10:00",
                                   "25:00", "10 parsecs", "14:30+"};
    Timestamp time;
    EACH (i, refused)
        assert_false(timestamp_parse_typed(slice_of(refused[i]), POSTGRES_EPOCH, &time));
    assert_true(timestamp_parse_typed(slice_of("2024-02-29"), POSTGRES_EPOCH, &time));
}

static void sizes_are_read_and_shown_in_powers_of_1024(void **state)
{
    const char *const cases[][2] = {
        {"1", "1 byte"}, {"1.5 gb", "1.5 GB"}, {"64M", "64 MB"}, {"2048kB", "2.0 MB"}};
    uint64_t bytes;
    EACH (i, cases) {
        assert_true(parse_size(cases[i][0], &bytes));
        assert_string_equal(label_size(bytes).text, cases[i][1]);
    }
    const char *const refused[] = {"", "-1", "MB", "1 parsec", "1e30"};
    EACH (i, refused)
        assert_false(parse_size(refused[i], &bytes));
    assert_string_equal(label_count(199998).text, "199,998");
}

static void server_encodings_become_utf8(void **state)
{
    const char *const cases[][3] = {{"WIN1251", "\xc0\xce", "АО"},
                                    {"LATIN9", "\xa4", "€"},
                                    {"EUC_JP", "\xc5\xec", "東"},
                                    {"KOI8R", "\xe1", "А"}};
    EACH (i, cases) {
        Arena arena = {0};
        Charset *charset = charset_open_reader(cases[i][0]);
        assert_slice(charset_convert(charset, &arena, slice_of(cases[i][1])), cases[i][2]);
        charset_close(charset);
        arena_free(&arena);
    }
}

static void an_error_may_be_rewritten_from_itself(void **state)
{
    Error error = {0};
    error_set(&error, ERROR_TRANSIENT, "refused");
    error_hint(&error, "Try again.");
    error_set(&error, ERROR_FAILED, "could not connect: %s", error.message);
    assert_string_equal(error.message, "could not connect: refused");
    assert_null(error.hint);
    error_clear(&error);
}

static void wait_to_be_cancelled(void *was_cancelled, Wakeup *cancel)
{
    wakeup_wait(cancel, NULL, -1);
    *(bool *)was_cancelled = wakeup_is_raised(cancel);
}

static void finishing_a_job_cancels_it(void **state)
{
    bool was_cancelled = false;
    Thread *thread = thread_start(wait_to_be_cancelled, &was_cancelled, NULL);
    assert_false(thread_is_done(thread));
    thread_finish(thread);
    assert_true(was_cancelled);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    setenv("TZ", "EET-2", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_stop_at_overflow),
        cmocka_unit_test(a_read_past_the_end_of_a_message_is_remembered),
        cmocka_unit_test(a_map_keeps_its_entries_as_it_grows),
        cmocka_unit_test(an_arena_gives_zeroed_memory_after_a_reset),
        cmocka_unit_test(malformed_utf8_is_recognised),
        cmocka_unit_test(hidden_characters_are_made_visible),
        cmocka_unit_test(a_search_minds_case_only_with_a_capital),
        cmocka_unit_test(json_is_read_strictly),
        cmocka_unit_test(json_nests_to_its_limit_and_no_further),
        cmocka_unit_test(a_byte_is_escaped_alike_at_every_offset),
        cmocka_unit_test(json_keeps_digits_and_characters),
        cmocka_unit_test(sql_text_cannot_leave_its_quotes),
        cmocka_unit_test(every_latin_encoding_is_converted_or_refused),
        cmocka_unit_test(a_map_keeps_what_is_not_removed),
        cmocka_unit_test(times_are_read_in_their_zone),
        cmocka_unit_test(the_calendar_agrees_with_libc),
        cmocka_unit_test(times_that_do_not_exist_are_refused),
        cmocka_unit_test(sizes_are_read_and_shown_in_powers_of_1024),
        cmocka_unit_test(server_encodings_become_utf8),
        cmocka_unit_test(an_error_may_be_rewritten_from_itself),
        cmocka_unit_test(finishing_a_job_cancels_it),
    };
    return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
