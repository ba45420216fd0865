#include "ui/views/value/layout.h"

#include "base/json_text.h"
#include "base/text.h"
#include "ui/widgets/hex.h"
#include "ui/widgets/sides.h"

enum {
    GUTTER = 3
};

static Value value_of(const ValueLayout *layout, int side)
{
    return side == SIDE_BEFORE ? layout->diff.before : layout->diff.after;
}

static bool find_hex(const ValueLayout *layout, Value value, Slice *hex)
{
    *hex = value.text;
    return (layout->is_bytea && slice_skip(hex, "\\x")) || value_holds_hex(value, "hex", hex);
}

static bool is_json(Slice text)
{
    text = slice_trim(text);
    return (slice_starts(text, "{") || slice_starts(text, "[")) && json_is_valid(text);
}

static void settle_form(ValueLayout *layout)
{
    bool all_json = layout->form != FORM_TEXT && layout->form != FORM_HEX;
    bool any_binary = false;
    for (int side = 0; side < 2; side++) {
        Value value = value_of(layout, side);
        layout->has[side] = value.state == VALUE_SENT &&
                            (side == SIDE_AFTER || layout->diff.difference != DIFFERENCE_NONE);
        all_json = all_json && (!layout->has[side] || is_json(value.text));
        any_binary |= layout->has[side] && find_hex(layout, value, &(Slice){0});
    }
    if (layout->form == FORM_BEST && any_binary)
        layout->form = FORM_HEX;
    else if (layout->form == FORM_BEST || layout->form == FORM_JSON)
        layout->form = all_json && (layout->has[0] || layout->has[1]) ? FORM_JSON : FORM_TEXT;
}

static void compare(ValueLayout *layout)
{
    settle_form(layout);
    Slice texts[2];
    for (int side = 0; side < 2; side++) {
        Value value = value_of(layout, side);
        Slice hex;
        texts[side] = layout->form == FORM_JSON ? slice_trim(value.text) : value.text;
        if (layout->form == FORM_HEX && layout->has[side])
            layout->bytes[side] =
                find_hex(layout, value, &hex) ? arena_unhex(&layout->arena, hex) : value.text;
    }
    if (layout->form != FORM_HEX)
        layout->comparison = (layout->form == FORM_JSON ? compare_json : compare_text)(
            layout->has[0] ? &texts[0] : NULL, layout->has[1] ? &texts[1] : NULL);
    layout->is_compared = true;
}

static Slice text_of(const ValueLayout *layout, int side, Span span)
{
    return slice_from(slice_head(buffer_slice(&layout->comparison.texts[side]), span.end),
                      span.start);
}

int value_layout_divider(const ValueLayout *layout)
{
    return layout->width / 2;
}

static int text_room(const ValueLayout *layout)
{
    return (layout->is_split ? value_layout_divider(layout) - 1 : layout->width) - GUTTER - 1;
}

static uint32_t break_point(Slice text, int room, bool is_changed)
{
    size_t migration = text_fit(text, room, is_changed);
    for (size_t at = migration; migration < text.length && at > 2 * migration / 3; at--)
        if (text.data[at - 1] == ' ')
            return (uint32_t)at;
    return (uint32_t)migration;
}

static void wrap_pair(ValueLayout *layout, LinePair rest, bool has_partner, Wakeup *cancel)
{
    for (bool continues = false; (rest.present[0] || rest.present[1]) && !wakeup_is_raised(cancel);
         continues = true) {
        WrappedRow row = {rest, continues, has_partner};
        for (int side = 0; side < 2; side++) {
            Span *span = &rest.lines[side];
            if (rest.present[side])
                span->start +=
                    break_point(text_of(layout, side, *span), text_room(layout), rest.changed);
            row.pair.lines[side].end = span->start;
            rest.present[side] &= span->start < span->end;
        }
        ARRAY_PUSH(layout->rows, row);
    }
}

/* Short lines stay close together, so that the eye need not travel. */
static void narrow(ValueLayout *layout)
{
    size_t half = SIDE_BY_SIDE_WIDTH / 2;
    for (size_t i = 0; i < 2 * layout->comparison.pairs.count; i++) {
        Span span = layout->comparison.pairs.items[i / 2].lines[i % 2];
        half = MAX(half, (size_t)(span.end - span.start) + GUTTER + 2);
    }
    layout->width = (int)MIN((size_t)layout->width, 2 * half);
}

void value_layout_make(ValueLayout *layout, Wakeup *cancel)
{
    if (!layout->is_compared)
        compare(layout);
    layout->is_split = layout->has[0] && layout->has[1] && layout->width >= SIDE_BY_SIDE_WIDTH;
    if (layout->is_split && layout->form != FORM_HEX)
        narrow(layout);
    layout->row_length = hex_bytes_for_width(text_room(layout) - HEX_OFFSET_WIDTH);
    layout->rows.count = 0;
    for (size_t i = 0; i < layout->comparison.pairs.count; i++) {
        LinePair pair = layout->comparison.pairs.items[i];
        bool has_partner = pair.present[0] && pair.present[1];
        if (!layout->is_split && has_partner) {
            LinePair before = pair;
            before.present[SIDE_AFTER] = pair.present[SIDE_BEFORE] = false;
            if (pair.changed)
                wrap_pair(layout, before, true, cancel);
        }
        wrap_pair(layout, pair, has_partner, cancel);
    }
}

static bool stacks_hex(const ValueLayout *layout)
{
    return !layout->is_split && layout->has[0] && layout->has[1];
}

size_t value_layout_count(const ValueLayout *layout)
{
    if (layout->form != FORM_HEX)
        return layout->rows.count;
    size_t longest = MAX(layout->bytes[0].length, layout->bytes[1].length);
    return (longest + layout->row_length - 1) / layout->row_length << stacks_hex(layout);
}

static Slice hex_row(const ValueLayout *layout, int side, size_t row)
{
    return slice_from(layout->bytes[side], (row >> stacks_hex(layout)) * layout->row_length);
}

static size_t first_emphasis(const Comparison *comparison, int side, uint32_t offset)
{
    size_t low = 0;
    for (size_t high = comparison->emphasis[side].count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (comparison->emphasis[side].items[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool value_layout_differs(const ValueLayout *layout, size_t row)
{
    if (layout->form == FORM_HEX)
        return layout->has[0] && layout->has[1] &&
               !slice_equal(slice_head(hex_row(layout, 0, row), layout->row_length),
                            slice_head(hex_row(layout, 1, row), layout->row_length));
    const WrappedRow *wrapped = &layout->rows.items[row];
    const Comparison *comparison = &layout->comparison;
    for (int side = 0; side < 2 && wrapped->pair.changed; side++) {
        size_t next = first_emphasis(comparison, side, wrapped->pair.lines[side].start);
        if (wrapped->pair.present[side] && next < comparison->emphasis[side].count &&
            comparison->emphasis[side].items[next].start < wrapped->pair.lines[side].end)
            return true;
    }
    /* Of a long line that has words in common, only the rows with a difference count. */
    return wrapped->pair.changed && !wrapped->continues && !wrapped->has_partner;
}

bool value_layout_holds(const ValueLayout *layout, size_t row, Slice text)
{
    for (int side = 0; side < 2; side++) {
        Slice rest = hex_row(layout, side, row);
        size_t length = layout->row_length;
        if (layout->form != FORM_HEX) {
            const LinePair *pair = &layout->rows.items[row].pair;
            rest = text_of(layout, side, (Span){pair->lines[side].start, UINT32_MAX});
            length = pair->present[side] ? pair->lines[side].end - pair->lines[side].start : 0;
        }
        if (length && text_search(slice_head(rest, length + text.length - 1), text) != SIZE_MAX)
            return true;
    }
    return false;
}

static void add_gutter(Line *line, int side, bool is_changed, bool continues)
{
    Style mark_style = STYLE_INSERT;
    if (!is_changed)
        mark_style = STYLE_QUIET;
    else if (side == SIDE_BEFORE)
        mark_style = STYLE_DELETE;
    const char *mark = "+";
    if (continues)
        mark = "↪";
    else if (!is_changed)
        mark = " ";
    else if (side == SIDE_BEFORE)
        mark = "-";
    line_add(line, mark_style, " %s ", mark);
}

static void add_text_side(const ValueLayout *layout, const WrappedRow *row, int side, Line *line)
{
    const Comparison *comparison = &layout->comparison;
    Span rest = row->pair.lines[side];
    Style own = side == SIDE_BEFORE ? STYLE_DELETE : STYLE_INSERT;
    Style style = row->pair.changed && !row->has_partner ? own : STYLE_PLAIN;
    add_gutter(line, side, row->pair.changed, row->continues);
    for (size_t i = first_emphasis(comparison, side, rest.start);
         i < comparison->emphasis[side].count &&
         comparison->emphasis[side].items[i].start < rest.end;
         i++) {
        Span word = comparison->emphasis[side].items[i];
        word = (Span){MAX(word.start, rest.start), MIN(word.end, rest.end)};
        line_add_data(line, style, text_of(layout, side, (Span){rest.start, word.start}));
        line_add_difference(line, side == SIDE_BEFORE ? STYLE_REMOVED : STYLE_ADDED,
                            text_of(layout, side, word));
        rest.start = word.end;
    }
    line_add_data(line, style, text_of(layout, side, rest));
}

static void add_hex_side(const ValueLayout *layout, size_t row, int side, Line *line)
{
    Slice other = hex_row(layout, !side, row);
    add_gutter(line, side, value_layout_differs(layout, row), false);
    if (side == SIDE_BEFORE || !layout->is_split)
        line_add(line, STYLE_QUIET, "%08zx ", (row >> stacks_hex(layout)) * layout->row_length);
    hex_add(line, hex_row(layout, side, row), layout->row_length,
            layout->has[!side] ? &other : NULL, side == SIDE_BEFORE ? STYLE_REMOVED : STYLE_ADDED);
}

void value_layout_render(const ValueLayout *layout, size_t row, Line *line)
{
    for (int side = 0; side < 2; side++) {
        if (side == SIDE_AFTER && layout->is_split) {
            line_pad(line, value_layout_divider(layout));
            line_add(line, STYLE_QUIET, "│");
        }
        if (layout->form != FORM_HEX && layout->rows.items[row].pair.present[side])
            add_text_side(layout, &layout->rows.items[row], side, line);
        else if (layout->form == FORM_HEX && layout->has[side] &&
                 (!stacks_hex(layout) || (int)(row % 2) == side))
            add_hex_side(layout, row, side, line);
    }
}

void value_layout_free(ValueLayout *layout)
{
    comparison_free(&layout->comparison);
    arena_free(&layout->arena);
    free(layout->rows.items);
    *layout = (ValueLayout){0};
}
