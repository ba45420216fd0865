/* Input: two values with a form feed between them, which are read as JSON and compared. */
#include "base/json_text.h"
#include "base/text.h"
#include "diff/comparison.h"
#include "tests/support/properties.h"

static void require_string_round_trip(Slice text)
{
    Arena arena = {0};
    Buffer json = {0};
    bool kept = json_add_string(&json, text);
    REQUIRE(kept == utf8_valid(text));
    REQUIRE(is_safe_text(buffer_slice(&json)) && sqlite_accepts_json(buffer_slice(&json)));
    REQUIRE(!kept || slice_equal(json_unquote(&arena, buffer_slice(&json)), text));
    buffer_free(&json);
    arena_free(&arena);
}

static bool require_same_verdict(Slice text)
{
    bool valid = json_is_valid(text);
    REQUIRE(valid == sqlite_accepts_json(text));
    if (valid) {
        Buffer compact = {0};
        json_add_compact(&compact, text);
        REQUIRE(is_safe_text(buffer_slice(&compact)) &&
                sqlite_accepts_json(buffer_slice(&compact)));
        buffer_free(&compact);
    }
    return valid;
}

/* Gives whether any pair of lines is marked as changed, and frees the comparison. */
static bool require_spans_in_order(Comparison comparison)
{
    bool changed = false;
    for (size_t side = 0; side < 2; side++) {
        size_t length = comparison.texts[side].length;
        uint32_t end = 0;
        for (size_t i = 0; i < comparison.pairs.count; i++) {
            LinePair pair = comparison.pairs.items[i];
            changed |= pair.changed;
            REQUIRE(!pair.present[side] || (pair.lines[side].start <= pair.lines[side].end &&
                                            pair.lines[side].end <= length));
        }
        for (size_t i = 0; i < comparison.emphasis[side].count; i++) {
            Span span = comparison.emphasis[side].items[i];
            REQUIRE(end <= span.start && span.start <= span.end && span.end <= length);
            end = span.end;
        }
    }
    comparison_free(&comparison);
    return changed;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Slice after = {data, size};
    Slice before = slice_split(&after, '\f');
    require_string_round_trip(before);
    REQUIRE(require_spans_in_order(compare_text(&before, &after)) != slice_equal(before, after));
    if (require_same_verdict(before) && require_same_verdict(after)) {
        require_spans_in_order(compare_json(&before, &after));
        REQUIRE(!require_spans_in_order(compare_json(&before, &before)));
        REQUIRE(!require_spans_in_order(compare_json(NULL, &after)));
    }
    return 0;
}
