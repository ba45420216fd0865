#include "diff/comparison.h"
#include "diff/schema_impact.h"
#include "diff/schema_summary.h"
#include "diff/sequence_diff.h"
#include "model/change.h"
#include "model/decimal.h"
#include "tests/support/unit.h"

static int compare_decimals(const char *first, const char *second)
{
    Decimal a;
    Decimal b;
    assert_true(decimal_parse(slice_of(first), &a));
    assert_true(decimal_parse(slice_of(second), &b));
    return decimal_compare(a, b);
}

static void decimals_are_ordered_beyond_the_reach_of_a_double(void **state)
{
    const char *const ascending[] = {"-Infinity",
                                     "-1e400",
                                     "-10",
                                     "-9.99",
                                     "0",
                                     "1e-400",
                                     "0.1",
                                     "0.10000000000000000001",
                                     "9007199254740992",
                                     "9007199254740993",
                                     "1e+400",
                                     "Infinity"};
    EACH (i, ascending)
        for (size_t j = 0; j < i; j++)
            assert_true(compare_decimals(ascending[j], ascending[i]) < 0 &&
                        compare_decimals(ascending[i], ascending[j]) > 0);
}

static void a_decimal_has_many_spellings(void **state)
{
    const char *const equal[][2] = {
        {"1500.00", "1.5e3"}, {"-0.0", "0"}, {"007", "7."}, {".5", "50E-2"}};
    EACH (i, equal)
        assert_int_equal(compare_decimals(equal[i][0], equal[i][1]), 0);
    const char *const refused[] = {"", "NaN", "-", ".", "1.2.3", "1e", "12a"};
    Decimal decimal;
    EACH (i, refused)
        assert_false(decimal_parse(slice_of(refused[i]), &decimal));
}

static void positions_are_read_as_lsns_or_numbers(void **state)
{
    Position position;
    assert_true(position_parse(slice_of("ff/1a2b3c8"), &position));
    assert_string_equal(lsn_label(position).text, "FF/1A2B3C8");
    assert_true(position_parse(slice_of("4294967297"), &position));
    assert_string_equal(lsn_label(position).text, "1/1");
    const char *const refused[] = {"", "0/", "/1", "0/123456789", "0/1/2", "0/G", "-1"};
    EACH (i, refused)
        assert_false(position_parse(slice_of(refused[i]), &position));
}

enum {
    LONGEST_SEQUENCE = 30
};

static size_t longest_common_run(const Sequence *a, const Sequence *b)
{
    size_t table[LONGEST_SEQUENCE + 1][LONGEST_SEQUENCE + 1] = {{0}};
    for (size_t i = 0; i < a->hashes.count; i++)
        for (size_t j = 0; j < b->hashes.count; j++)
            table[i + 1][j + 1] = a->hashes.items[i] == b->hashes.items[j]
                                      ? table[i][j] + 1
                                      : MAX(table[i][j + 1], table[i + 1][j]);
    return table[a->hashes.count][b->hashes.count];
}

static Buffer unchanged_items(const Sequence *sequence)
{
    Buffer items = {0};
    for (size_t i = 0; i < sequence->hashes.count; i++)
        if (!sequence->changed[i])
            buffer_add_number(&items, sequence->hashes.items[i]);
    return items;
}

static void a_sequence_diff_keeps_a_longest_common_run(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        Sequence sides[2] = {0};
        size_t alphabet = 1 + random_below(&seed, 6);
        EACH (side, sides)
            for (size_t left = random_below(&seed, LONGEST_SEQUENCE + 1); left; left--)
                ARRAY_PUSH(sides[side].hashes, random_below(&seed, alphabet));
        sequence_diff(&sides[0], &sides[1]);
        Buffer kept[] = {unchanged_items(&sides[0]), unchanged_items(&sides[1])};
        assert_int_equal(kept[0].length, longest_common_run(&sides[0], &sides[1]));
        assert_built(&kept[0], buffer_string(&kept[1]));
        buffer_free(&kept[1]);
        EACH (side, sides)
            sequence_free(&sides[side]);
    }
}

static void assert_emphasis(const Comparison *comparison, Side side, const char *expected)
{
    Buffer words = {0};
    for (size_t i = 0; i < comparison->emphasis[side].count; i++) {
        Span span = comparison->emphasis[side].items[i];
        buffer_add_slice(
            &words,
            slice_from(slice_head(buffer_slice(&comparison->texts[side]), span.end), span.start));
    }
    assert_built(&words, expected);
}

static void texts_are_compared_by_line_and_then_by_word(void **state)
{
    Slice before = slice_of("same\nцена была низкой\nend");
    Slice after = slice_of("same\nцена стала низкой\nend\nmore");
    Comparison comparison = compare_text(&before, &after);
    assert_int_equal(comparison.pairs.count, 4);
    for (size_t i = 0; i < comparison.pairs.count; i++)
        assert_int_equal(comparison.pairs.items[i].changed, i % 2);
    assert_false(ARRAY_LAST(comparison.pairs).present[SIDE_BEFORE]);
    assert_emphasis(&comparison, SIDE_BEFORE, "была");
    assert_emphasis(&comparison, SIDE_AFTER, "стала");
    comparison_free(&comparison);
}

static void json_is_compared_by_path_whatever_the_order_of_keys(void **state)
{
    Slice before = slice_of("{\"a\":1,\"b\":{\"c\":[1,2]},\"gone\":{\"x\":0}}");
    Slice after = slice_of("{\"b\": {\"c\": [1, 3]}, \"a\": 1, \"new\": null}");
    Comparison comparison = compare_json(&before, &after);
    assert_int_equal(comparison.path_count, 3);
    const char *const paths[] = {"$.b.c[1] changed", "$.gone removed", "$.new added"};
    EACH (i, paths)
        assert_true(string_list_has(&comparison.paths, paths[i]));
    comparison_free(&comparison);
}

static void repeated_json_names_are_compared_in_order(void **state)
{
    Slice before = slice_of("{\"a\":[1],\"a\":\"x\"}");
    const struct {
        const char *after;
        const char *path;
    } cases[] = {
        {"{\"a\":[1],\"a\":\"x\"}", NULL},
        {"{\"a\":[2],\"a\":\"x\"}", "$.a[0] changed"},
        {"{\"a\":[1]}", "$.a removed"},
        {"{\"a\":[1],\"a\":\"x\",\"a\":0}", "$.a added"},
    };
    EACH (i, cases) {
        Slice after = slice_of(cases[i].after);
        Comparison comparison = compare_json(&before, &after);
        assert_int_equal(comparison.path_count, cases[i].path != NULL);
        assert_true(!cases[i].path || string_list_has(&comparison.paths, cases[i].path));
        comparison_free(&comparison);
    }
}

static void an_unknown_old_value_is_never_called_a_change(void **state)
{
    Value sent = {slice_of("1"), VALUE_SENT};
    Value other = {slice_of("2"), VALUE_SENT};
    const struct {
        Value before;
        Value after;
        Difference difference;
    } cases[] = {
        {sent, sent, DIFFERENCE_NONE},
        {sent, other, DIFFERENCE_CHANGED},
        {{.state = VALUE_NULL}, {slice_of(""), VALUE_SENT}, DIFFERENCE_CHANGED},
        {{.state = VALUE_NOT_SENT}, {.state = VALUE_NULL}, DIFFERENCE_UNKNOWN},
        {{.state = VALUE_PROBABLY_NULL}, sent, DIFFERENCE_UNKNOWN},
        {{.state = VALUE_NOT_SENT}, {.state = VALUE_UNCHANGED}, DIFFERENCE_NONE},
    };
    EACH (i, cases) {
        Value images[] = {cases[i].before, cases[i].after};
        Event update = {.kind = EVENT_UPDATE, .before = &images[0], .after = &images[1]};
        assert_int_equal(change_column(&update, 0).difference, cases[i].difference);
    }
}

/* From "name:column type,column type", where the first column is the key. */
static Relation table(Arena *arena, const char *definition)
{
    Slice rest = slice_of(definition);
    Relation relation = {.oid = 1,
                         .schema = slice_of("public"),
                         .name = slice_split(&rest, ':'),
                         .identity = IDENTITY_DEFAULT,
                         .columns_proven = true,
                         .identity_proven = true,
                         .message = slice_of("R"),
                         .columns = arena_alloc(arena, strlen(definition) * sizeof(Column))};
    for (; rest.length; relation.column_count++) {
        Slice type = slice_split(&rest, ',');
        Slice name = slice_split(&type, ' ');
        relation.columns[relation.column_count] =
            (Column){name, type, .key = relation.column_count == 0};
    }
    return relation;
}

typedef struct Migration {
    const char *after;
    const char *summary;
    const char *subscriber;
    const char *registry;
    const char *statement; /* the first */
} Migration;

static void assert_migration(const Relation *before, const Relation *after, Migration expected)
{
    SchemaDiff diff = schema_diff(before, after);
    Buffer summary = {0};
    schema_diff_add_summary(&summary, &diff);
    assert_built(&summary, expected.summary);
    SchemaImpact impact = schema_impact(&diff);
    assert_string_equal(impact.subscriber.word, expected.subscriber);
    assert_string_equal(impact.registry.word, expected.registry);
    assert_string_equal(impact.statements.count ? impact.statements.items[0] : "",
                        expected.statement);
    schema_impact_free(&impact);
    schema_diff_free(&diff);
}

static void a_migration_is_named_with_what_it_breaks(void **state)
{
    const Migration migrations[] = {
        {"t:id integer,a text,b integer", "", "continues", "both", ""},
        {"t:id integer,a text,b integer,c date", "add column c date", "stops", "depends",
         "ALTER TABLE \"public\".\"t\" ADD COLUMN \"c\" date;"},
        {"t:id integer,b integer", "drop column a", "may stop", "depends",
         "ALTER TABLE \"public\".\"t\" DROP COLUMN \"a\";"},
        {"t:id integer,z text,b integer", "rename column a to z (inferred)", "stops", "breaking",
         ""},
        {"t:id integer,a text,b bigint", "change b from integer to bigint", "may stop", "backward",
         "ALTER TABLE \"public\".\"t\" ALTER COLUMN \"b\" TYPE bigint;"},
        {"t:id integer,a text,b text", "change b from integer to text", "may stop", "breaking",
         "ALTER TABLE \"public\".\"t\" ALTER COLUMN \"b\" TYPE text;"},
        {"u:id integer,a text,b integer", "rename table t to u", "stops", "breaking",
         "ALTER TABLE \"public\".\"t\" RENAME TO \"u\";"},
    };
    Arena arena = {0};
    Relation before = table(&arena, migrations[0].after);
    EACH (i, migrations) {
        Relation after = table(&arena, migrations[i].after);
        assert_migration(&before, &after, migrations[i]);
    }
    Relation full = before;
    full.identity = IDENTITY_FULL;
    assert_migration(
        &before, &full,
        (Migration){NULL, "replica identity from default to full", "continues", "both", ""});
    arena_free(&arena);
}

static Relation random_table(Arena *arena, uint64_t *seed)
{
    Buffer definition = {0};
    buffer_add(&definition, "t:");
    size_t start = random_below(seed, 8);
    for (size_t i = 0; i < 8; i++)
        if (random_below(seed, 2))
            buffer_printf(&definition, "c%zu %s,", (start + i) % 8,
                          random_below(seed, 2) ? "text" : "date");
    Relation relation = table(arena, arena_copy(arena, buffer_slice(&definition)).data);
    relation.oid = (uint32_t)random_below(seed, 2);
    buffer_free(&definition);
    return relation;
}

static void a_schema_diff_accounts_for_each_column_once(void **state)
{
    uint64_t seed = 2;
    Arena arena = {0};
    for (int round = 0; round < 2000; round++, arena_reset(&arena)) {
        Relation before = random_table(&arena, &seed);
        Relation after = random_table(&arena, &seed);
        SchemaDiff diff = schema_diff(&before, &after);
        unsigned old_columns = 0;
        unsigned new_columns = 0;
        for (size_t i = 0; i < diff.columns.count; i++) {
            ColumnPair pair = diff.columns.items[i];
            old_columns += pair.old_column ? 1U << 2 * (pair.old_column - before.columns) : 0;
            new_columns += pair.new_column ? 1U << 2 * (pair.new_column - after.columns) : 0;
        }
        /* Two bits count each column, so each pair of bits must be 01. */
        assert_int_equal(old_columns, ((1U << 2 * before.column_count) - 1) / 3);
        assert_int_equal(new_columns, ((1U << 2 * after.column_count) - 1) / 3);
        schema_diff_free(&diff);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_ordered_beyond_the_reach_of_a_double),
        cmocka_unit_test(a_decimal_has_many_spellings),
        cmocka_unit_test(positions_are_read_as_lsns_or_numbers),
        cmocka_unit_test(a_sequence_diff_keeps_a_longest_common_run),
        cmocka_unit_test(texts_are_compared_by_line_and_then_by_word),
        cmocka_unit_test(json_is_compared_by_path_whatever_the_order_of_keys),
        cmocka_unit_test(repeated_json_names_are_compared_in_order),
        cmocka_unit_test(an_unknown_old_value_is_never_called_a_change),
        cmocka_unit_test(a_migration_is_named_with_what_it_breaks),
        cmocka_unit_test(a_schema_diff_accounts_for_each_column_once),
    };
    return cmocka_run_group_tests_name("model", tests, NULL, NULL);
}
