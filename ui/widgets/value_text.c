#include "ui/widgets/value_text.h"

#include "base/text.h"

#include <ctype.h>

enum {
    LONGEST_WORD = 12
};

static bool in_word(Slice text, size_t at)
{
    return at < text.length && (isalnum((unsigned char)text.data[at]) || text.data[at] & 0x80);
}

/* A changed short word is easier to read whole. */
static void widen_to_words(const Slice texts[2], Span middles[2])
{
    bool starts_in_word = false;
    bool ends_in_word = false;
    for (int side = 0; side < 2; side++) {
        bool is_empty = middles[side].start == middles[side].end;
        starts_in_word |= !is_empty && in_word(texts[side], middles[side].start);
        ends_in_word |= !is_empty && in_word(texts[side], middles[side].end - 1);
    }
    uint32_t back = 0;
    uint32_t ahead = 0;
    while (starts_in_word && back <= LONGEST_WORD && back < middles[0].start &&
           in_word(texts[0], middles[0].start - back - 1))
        back++;
    while (ends_in_word && ahead <= LONGEST_WORD && in_word(texts[0], middles[0].end + ahead))
        ahead++;
    for (int side = 0; side < 2; side++) {
        middles[side].start -= back <= LONGEST_WORD ? back : 0;
        middles[side].end += ahead <= LONGEST_WORD ? ahead : 0;
    }
}

ValuePair value_pair(ColumnDiff diff)
{
    ValuePair pair = {{diff.before, diff.after}, diff.difference, .good_side = SIDE_AFTER};
    const Slice texts[2] = {diff.before.text, diff.after.text};
    if (diff.difference != DIFFERENCE_CHANGED)
        return pair;
    differing_middles(texts, pair.middles);
    widen_to_words(texts, pair.middles);
    return pair;
}

ColumnDiff event_value(const Event *event, size_t column)
{
    if (event_is_row_change(event->kind))
        return change_column(event, column);
    Slice text = event->kind == EVENT_MESSAGE ? event->message.content : event->raw;
    return (ColumnDiff){.after = {text, VALUE_SENT}, .difference = DIFFERENCE_ONE_SIDED};
}

size_t event_value_count(const Event *event)
{
    return event_is_row_change(event->kind)
               ? event->relation->column_count
               : event->kind == EVENT_MESSAGE || event->kind == EVENT_UNDECODABLE;
}

static bool needs_quotes(Value value, Value other)
{
    Slice text = value.text;
    return !value.is_json && (other.is_json || text.length == 0 || strchr(" '~", text.data[0]) ||
                              text.data[text.length - 1] == ' ' || slice_is(text, "NULL") ||
                              slice_is(text, "NULL?") || slice_starts(text, "·") ||
                              slice_starts(text, ". ") || slice_starts(text, "≈"));
}

static void add_text(Line *line, const ValuePair *pair, Side side, Style style)
{
    Slice text = pair->values[side].text;
    Span middle = pair->middles[side];
    size_t start = 0;
    int room = line->limit - line->width;
    if (middle.start && text_width(text, room + 1) > room &&
        text_width(slice_head(text, middle.start), room) > 2 * room / 3)
        start = utf8_floor(text, middle.start - MIN(middle.start, (uint32_t)room / 4));
    line_add(line, STYLE_QUIET, start ? "…" : "");
    line_add_data(line, style, slice_from(slice_head(text, middle.start), start));
    line_add_difference(line, side == pair->good_side ? STYLE_ADDED : STYLE_REMOVED,
                        slice_from(slice_head(text, middle.end), middle.start));
    line_add_data(line, style, slice_from(text, middle.end));
}

void value_text_add(Line *line, const ValuePair *pair, Side side, int width)
{
    static const struct {
        const char *text;
        Style style;
    } states[] = {[VALUE_NOT_SENT] = {"· not sent", STYLE_ABSENT},
                  [VALUE_NULL] = {"NULL", STYLE_NULL},
                  [VALUE_UNCHANGED] = {"· unchanged", STYLE_ABSENT},
                  [VALUE_PROBABLY_NULL] = {"NULL?", STYLE_ABSENT}};
    Value value = pair->values[side];
    Line part = line_start(width);
    line_add(&part, STYLE_RECALLED, value.recalled ? "≈" : "");
    if (value.state == VALUE_SENT || value.may_be_padding) {
        const char *quote = needs_quotes(value, pair->values[!side]) ? "'" : "";
        line_add(&part, STYLE_QUIET, "%s", quote);
        add_text(&part, pair, side, value.recalled ? STYLE_RECALLED : STYLE_PLAIN);
        line_add(&part, STYLE_QUIET, "%s%s", quote, value.may_be_padding ? " (or not sent)" : "");
    } else {
        line_add(&part, states[value.state].style, "%s", states[value.state].text);
    }
    line_add_line(line, &part);
    line_free(&part);
}
