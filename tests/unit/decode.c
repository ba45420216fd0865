#include "base/wire.h"
#include "format/formats.h"
#include "format/json/changelog.h"
#include "format/json/connect_types.h"
#include "format/pgoutput/types.h"
#include "tests/support/rig.h"
#include "tests/support/unit.h"

#define RELATION                                                                                   \
    "R\0\0\0\x07public\0orders\0d\0\x03"                                                           \
    "\x01id\0\0\0\0\x17\xff\xff\xff\xff"                                                           \
    "\0status\0\0\0\0\x19\xff\xff\xff\xff"                                                         \
    "\0amount\0\0\0\x06\xa4\xff\xff\xff\xff"
#define UPDATE                                                                                     \
    "U\0\0\0\x07"                                                                                  \
    "K\0\x03t\0\0\0\x01"                                                                           \
    "1nn"                                                                                          \
    "N\0\x03t\0\0\0\x01"                                                                           \
    "2un"

static void add_image(Buffer *out, const Relation *relation, const Value *image)
{
    static const char *const states[] = {[VALUE_NOT_SENT] = "?",
                                         [VALUE_SENT] = "",
                                         [VALUE_NULL] = "NULL",
                                         [VALUE_UNCHANGED] = "unchanged",
                                         [VALUE_PROBABLY_NULL] = "NULL?"};
    buffer_add(out, " (");
    for (size_t i = 0; image && i < relation->column_count; i++) {
        const char *quote = image[i].state == VALUE_SENT && !image[i].is_json ? "'" : "";
        buffer_printf(out, "%s%.*s=%s%s%.*s%s", i ? " " : "", SLICE_ARGS(relation->columns[i].name),
                      states[image[i].state], quote, SLICE_ARGS(image[i].text), quote);
    }
    buffer_add(out, ")");
}

/* Compares the last event that is no COMMIT, as "UPDATE table (before) (after)". */
static void assert_last(Rig *rig, const char *expected)
{
    rig_publish(rig);
    Buffer out = {0};
    Cursor *cursor = cursor_open(rig->store);
    for (StoreOffset offset = 0; cursor_seek(cursor, offset); offset = cursor->next) {
        const Event *event = cursor_event(cursor);
        if (event->kind == EVENT_COMMIT)
            continue;
        buffer_clear(&out);
        buffer_add(&out, event_name(event->kind));
        if (event_is_row_change(event->kind)) {
            buffer_add(&out, " ");
            relation_add_name(&out, event->relation);
            add_image(&out, event->relation, event->before);
            add_image(&out, event->relation, event->after);
        }
    }
    cursor_close(cursor);
    assert_built(&out, expected);
}

static void assert_decodes(Format format, const char *record, const char *expected)
{
    Rig *rig = rig_create(format);
    rig_feed(rig, 1, slice_of(record));
    assert_last(rig, expected);
    rig_free(rig);
}

static void pgoutput_nulls_outside_an_old_key_were_not_sent(void **state)
{
    Rig *rig = rig_create(FORMAT_PGOUTPUT);
    rig_feed(rig, 1, BYTES(RELATION));
    rig_feed(rig, 2, BYTES(UPDATE));
    assert_last(
        rig,
        "UPDATE public.orders (id='1' status=? amount=?) (id='2' status=unchanged amount=NULL)");
    rig_free(rig);
}

static void a_pgoutput_message_that_is_cut_or_early_is_undecodable(void **state)
{
    Rig *rig = rig_create(FORMAT_PGOUTPUT);
    rig_feed(rig, 1, BYTES(UPDATE));
    assert_last(rig, event_name(EVENT_UNDECODABLE));
    rig_feed(rig, 2, BYTES(RELATION));
    for (size_t length = 0; length < BYTES(UPDATE).length; length++) {
        rig_feed(rig, 3, slice_head(BYTES(UPDATE), length));
        assert_last(rig, event_name(EVENT_UNDECODABLE));
    }
    assert_int_equal(store_extent(rig->store).changes, 0);
    rig_free(rig);
}

static void built_in_types_are_named_with_their_modifiers(void **state)
{
    const struct {
        const char *internal;
        int32_t modifier;
        const char *name;
    } cases[] = {{"int8", -1, "bigint"},
                 {"numeric", (10 << 16 | 2) + 4, "numeric(10,2)"},
                 {"_varchar", 24, "character varying(20)[]"},
                 {"timestamptz", 3, "timestamp(3) with time zone"}};
    EACH (i, cases) {
        Buffer name = {0};
        assert_true(
            pg_type_add_name(&name, pg_type_oid(slice_of(cases[i].internal)), cases[i].modifier));
        assert_built(&name, cases[i].name);
    }
}

static void test_decoding_values_can_look_like_its_own_syntax(void **state)
{
    assert_decodes(FORMAT_TEST_DECODING,
                   "table \"a.b\".\"c: \"\"d\": INSERT: \"x[y]:\"[text[]]:'it''s new-tuple: "
                   "z[int]:1' n[text]:'null' m[text]:null",
                   "INSERT a.b.c: \"d () (x[y]:='it's new-tuple: z[int]:1' n='null' m=NULL)");
}

static void test_decoding_values_are_spelled_as_pgoutput_spells_them(void **state)
{
    assert_decodes(FORMAT_TEST_DECODING,
                   "table s.t: INSERT: a[boolean]:true b[bit]:B'01' c[real]:NaN",
                   "INSERT s.t () (a='t' b='01' c='NaN')");
}

static void a_column_missing_from_an_old_row_is_not_taken_for_null(void **state)
{
    assert_decodes(FORMAT_TEST_DECODING, "table public.orders: DELETE: id[integer]:1",
                   "DELETE public.orders (id='1' status=? amount=?) ()");
    assert_decodes(FORMAT_TEST_DECODING, "table public.full_orders: DELETE: id[integer]:1",
                   "DELETE public.full_orders (id='1' status=NULL? amount=NULL?) ()");
}

static void malformed_records_are_undecodable(void **state)
{
    const struct {
        Format format;
        const char *record;
    } cases[] = {
        {FORMAT_TEST_DECODING, "table s.t: INSERT: a[text]:'open"},
        {FORMAT_TEST_DECODING, "table s.t: UPSERT: a[integer]:1"},
        {FORMAT_CHANGELOG, "short"},
        {FORMAT_DEBEZIUM, "{\"op\":\"c\",\"after\":{\"a\":1}"},
        {FORMAT_OWN_JSON, "{\"type\":\"change\",\"op\":\"x\",\"table\":\"t\"}"},
    };
    EACH (i, cases)
        assert_decodes(cases[i].format, cases[i].record, event_name(EVENT_UNDECODABLE));
}

static void a_changelog_keeps_json_types_and_digits(void **state)
{
    Rig *rig = rig_create(FORMAT_CHANGELOG);
    Slice fields[CHANGELOG_FIELDS] = {slice_of("u"), slice_of("t"),
                                      slice_of("{\"a\":\"1\",\"b\":null}"),
                                      slice_of("{\"a\":1,\"b\":12345678901234567890.10}")};
    Buffer record = {0};
    changelog_write(&record, fields);
    rig_feed(rig, 1, buffer_slice(&record));
    assert_last(rig, "UPDATE t (a='1' b=NULL) (a=1 b=12345678901234567890.10)");
    buffer_free(&record);
    rig_free(rig);
}

static void debezium_placeholders_are_unchanged_values(void **state)
{
    assert_decodes(FORMAT_DEBEZIUM,
                   "{\"op\":\"u\",\"before\":null,\"after\":{\"id\":1,\"body\":\"__debezium_"
                   "unavailable_value\"},\"source\":{\"schema\":\"s\",\"table\":\"t\"}}",
                   "UPDATE s.t () (id=1 body=unchanged)");
}

static void kafka_connect_types_are_shown_as_people_read_them(void **state)
{
    const char *const cases[][3] = {
        {"{\"type\":\"bytes\",\"name\":\"org.apache.kafka.connect.data.Decimal\",\"parameters\":{"
         "\"scale\":\"2\"}}",
         "/w==", "-0.01"},
        {"{\"type\":\"int32\",\"name\":\"io.debezium.time.Date\"}", "-1", "1969-12-31"},
    };
    EACH (i, cases) {
        Arena arena = {0};
        Column column = connect_column(&arena, slice_of(cases[i][0]));
        Value value = {slice_of(cases[i][1]), VALUE_SENT, .is_json = cases[i][1][0] == '-'};
        assert_slice(connect_value(&arena, &column, value).text, cases[i][2]);
        arena_free(&arena);
    }
}

static void a_capture_reads_the_same_however_it_is_cut(void **state)
{
    Slice capture =
        slice_of("\xef\xbb\xbf"
                 "BEGIN 1\r\ntable s.t: INSERT: a[text]:'x\r\nCOMMIT 1\r\n'\r\nCOMMIT 1\r\n");
    for (size_t step = 1; step <= capture.length; step++) {
        Rig *rig = rig_create(FORMAT_NONE);
        assert_true(rig_read_capture(rig, capture, step));
        assert_last(rig, "INSERT s.t () (a='x\nCOMMIT 1\n')");
        rig_free(rig);
    }
}

static void files_of_other_kinds_are_refused(void **state)
{
    const Slice files[] = {BYTES("id,name\n1,x\n"),
                           BYTES("\x7f"
                                 "ELF\2\1\1\0\0\0\0\0"),
                           BYTES("\xff\xfe"
                                 "B\0E\0G\0")};
    EACH (i, files) {
        Rig *rig = rig_create(FORMAT_NONE);
        assert_false(rig_read_capture(rig, files[i], files[i].length));
        rig_free(rig);
    }
}

static void a_damaged_frame_is_undecodable(void **state)
{
    RelationSet *relations = relation_set_create();
    Codec codec = codec_open(relations, NULL);
    Buffer context = {0};
    Event event = {.kind = EVENT_MESSAGE, .message = {slice_of("prefix"), BYTES("a\0b"), true}};
    Frame frame = frame_of(&event, FORMAT_NONE, &context);
    frame_decode(&codec, &frame, &event);
    assert_true(event.kind == EVENT_MESSAGE && slice_equal(event.message.content, BYTES("a\0b")));
    while (frame.context.length--) {
        frame_decode(&codec, &frame, &event);
        assert_int_equal(event.kind, EVENT_UNDECODABLE);
    }
    buffer_free(&context);
    codec_close(&codec);
    relation_set_free(relations);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pgoutput_nulls_outside_an_old_key_were_not_sent),
        cmocka_unit_test(a_pgoutput_message_that_is_cut_or_early_is_undecodable),
        cmocka_unit_test(built_in_types_are_named_with_their_modifiers),
        cmocka_unit_test(test_decoding_values_can_look_like_its_own_syntax),
        cmocka_unit_test(test_decoding_values_are_spelled_as_pgoutput_spells_them),
        cmocka_unit_test(a_column_missing_from_an_old_row_is_not_taken_for_null),
        cmocka_unit_test(malformed_records_are_undecodable),
        cmocka_unit_test(a_changelog_keeps_json_types_and_digits),
        cmocka_unit_test(debezium_placeholders_are_unchanged_values),
        cmocka_unit_test(kafka_connect_types_are_shown_as_people_read_them),
        cmocka_unit_test(a_capture_reads_the_same_however_it_is_cut),
        cmocka_unit_test(files_of_other_kinds_are_refused),
        cmocka_unit_test(a_damaged_frame_is_undecodable),
    };
    return cmocka_run_group_tests_name("decode", tests, NULL, NULL);
}
