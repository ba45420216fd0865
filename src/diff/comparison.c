#include "diff/comparison.h"

#include "base/text.h"
#include "diff/sequence_diff.h"

#include <ctype.h>

enum {
    MAX_WORDS_LENGTH = 1 << 20
};

typedef struct Pieces {
    Sequence sequence;
    ARRAY(Span) spans;
} Pieces;

static Slice part_of(const Buffer *text, Span span)
{
    return slice_from(slice_head(buffer_slice(text), span.end), span.start);
}

static void add_piece(Pieces *pieces, const Buffer *text, Span span)
{
    ARRAY_PUSH(pieces->spans, span);
    ARRAY_PUSH(pieces->sequence.hashes, slice_hash(part_of(text, span), 0));
}

static void pieces_free(Pieces *pieces)
{
    sequence_free(&pieces->sequence);
    free(pieces->spans.items);
}

void differing_middles(const Slice texts[2], Span middles[2])
{
    size_t shortest = MIN(texts[0].length, texts[1].length);
    size_t start = 0;
    while (start < shortest && texts[0].data[start] == texts[1].data[start])
        start++;
    start = utf8_floor(texts[0], start);
    size_t tail = 0;
    while (start + tail < shortest &&
           texts[0].data[texts[0].length - 1 - tail] == texts[1].data[texts[1].length - 1 - tail])
        tail++;
    while (tail && (texts[0].data[texts[0].length - tail] & 0xc0) == 0x80)
        tail--;
    for (int side = 0; side < 2; side++)
        middles[side] = (Span){(uint32_t)start, (uint32_t)(texts[side].length - tail)};
}

static bool in_word(char byte)
{
    return (unsigned char)byte >= 0x80 || isalnum((unsigned char)byte);
}

/* The words of `middle`, widened to whole words within `line`. */
static Pieces split_words(const Buffer *text, Span line, Span middle)
{
    Pieces words = {0};
    Span span = {line.start + middle.start, line.start + middle.end};
    if (span.end - span.start > MAX_WORDS_LENGTH) {
        add_piece(&words, text, span);
        return words;
    }
    for (int step = 0; step < 40 && span.start > line.start && in_word(text->data[span.start - 1]);
         step++)
        span.start--;
    for (int step = 0; step < 40 && span.end < line.end && in_word(text->data[span.end]); step++)
        span.end++;
    for (uint32_t at = span.start, end; at < span.end; at = end) {
        for (end = at + 1; end < span.end && in_word(text->data[at]) && in_word(text->data[end]);)
            end++;
        add_piece(&words, text, (Span){at, end});
    }
    return words;
}

static void emphasise_words(Comparison *comparison, const LinePair *pair)
{
    Slice lines[2] = {part_of(&comparison->texts[0], pair->lines[0]),
                      part_of(&comparison->texts[1], pair->lines[1])};
    Span middles[2];
    differing_middles(lines, middles);
    Pieces words[2];
    for (int side = 0; side < 2; side++)
        words[side] = split_words(&comparison->texts[side], pair->lines[side], middles[side]);
    sequence_diff(&words[0].sequence, &words[1].sequence);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < words[side].spans.count; i++)
            if (words[side].sequence.changed[i])
                ARRAY_PUSH(comparison->emphasis[side], words[side].spans.items[i]);
        pieces_free(&words[side]);
    }
}

void comparison_add_pair(Comparison *comparison, LinePair pair)
{
    if (pair.changed && pair.present[0] && pair.present[1])
        emphasise_words(comparison, &pair);
    ARRAY_PUSH(comparison->pairs, pair);
}

static Pieces split_lines(Buffer *text, const Slice *value)
{
    Pieces lines = {0};
    if (!value)
        return lines;
    buffer_add_slice(text, *value);
    Slice rest = *value;
    for (uint32_t at = 0; at <= value->length;) {
        uint32_t end = at + (uint32_t)slice_split(&rest, '\n').length;
        add_piece(&lines, text, (Span){at, end});
        at = end + 1;
    }
    return lines;
}

Comparison compare_text(const Slice *before, const Slice *after)
{
    Comparison comparison = {0};
    Pieces lines[2] = {split_lines(&comparison.texts[0], before),
                       split_lines(&comparison.texts[1], after)};
    sequence_diff(&lines[0].sequence, &lines[1].sequence);
    size_t next[2] = {0, 0};
    while (next[0] < lines[0].spans.count || next[1] < lines[1].spans.count) {
        bool changed[2];
        for (int side = 0; side < 2; side++)
            changed[side] =
                next[side] < lines[side].spans.count && lines[side].sequence.changed[next[side]];
        LinePair pair = {.changed = before && after && (changed[0] || changed[1])};
        for (int side = 0; side < 2; side++) {
            pair.present[side] =
                next[side] < lines[side].spans.count && (changed[side] || !changed[!side]);
            if (pair.present[side])
                pair.lines[side] = lines[side].spans.items[next[side]++];
        }
        comparison_add_pair(&comparison, pair);
    }
    pieces_free(&lines[0]);
    pieces_free(&lines[1]);
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    for (int side = 0; side < 2; side++) {
        buffer_free(&comparison->texts[side]);
        free(comparison->emphasis[side].items);
    }
    free(comparison->pairs.items);
    string_list_free(&comparison->paths);
    *comparison = (Comparison){0};
}
