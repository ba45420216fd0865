#include "ui/term/line.h"

#include "base/text.h"

#include <wctype.h>

enum {
    MAX_COMBINING = 4 /* as many as curses keeps in one cell */
};

typedef enum Reading {
    AS_WORDS,
    AS_DATA,
    AS_DIFFERENCE
} Reading;

/* One character as it will show: itself, or an escape. */
typedef struct Glyph {
    size_t length;
    Cell cell;
    Escape escape;
} Glyph;

static char ascii_for(uint32_t code_point)
{
    static const wchar_t symbols[] = L"─│└▸▾→←↓≈·…█↪␣●○▁▂▃▄▅▆▇";
    static const char plain[] = "-|`>v><v~.>#\\_*o_.-=+*%";
    _Static_assert(COUNT_OF(symbols) == COUNT_OF(plain), "each symbol has its stand-in");
    const wchar_t *found = code_point >= 0x80 ? wcschr(symbols, (wchar_t)code_point) : NULL;
    return plain[found ? (size_t)(found - symbols) : COUNT_OF(plain) - 1];
}

static bool is_accent(uint32_t code_point)
{
    return (code_point >= 0x300 && code_point <= 0x36f) ||
           (code_point >= 0xfe00 && code_point <= 0xfe0f);
}

/* What came before a glyph. */
typedef struct Run {
    int combining; /* zero-width characters since the last that has a width */
    uint32_t previous;
} Run;

static Glyph read_glyph(Slice text, Reading reading, Run *run)
{
    uint32_t code_point = (unsigned char)text.data[0];
    Glyph glyph = {1, {.character = (wchar_t)code_point, .width = 1}};
    if (code_point >= ' ' && code_point <= '~') {
        *run = (Run){0};
        return glyph;
    }
    size_t length = utf8_decode(text, &code_point);
    glyph.length = MAX(length, 1);
    glyph.cell.character = (wchar_t)code_point;
    if (length && reading == AS_WORDS)
        glyph.cell.ascii = ascii_for(code_point);
    int width = glyph.cell.ascii ? 1 : wcwidth(glyph.cell.character);
    run->combining = width == 0 ? run->combining + 1 : 0;
    if (length == 0)
        glyph.escape = text_escape_byte(text.data[0]);
    else if (width < 0 || (text_is_hidden(code_point) && !text_joins_emoji(run->previous, text)) ||
             run->combining > MAX_COMBINING || (reading == AS_DIFFERENCE && is_accent(code_point)))
        glyph.escape = text_escape_character(code_point);
    run->previous = code_point;
    glyph.cell.width = (uint8_t)(*glyph.escape.text ? (int)strlen(glyph.escape.text) : width);
    return glyph;
}

static void push(Line *line, Cell cell)
{
    if (line->is_cut)
        return;
    if (line->width + cell.width > line->limit) {
        line->is_cut = true;
        while (line->cells.count && line->width >= line->limit)
            line->width -= line->cells.items[--line->cells.count].width;
        if (line->width >= line->limit)
            return;
        cell = (Cell){L'…', '>', 1, STYLE_QUIET};
    }
    ARRAY_PUSH(line->cells, cell);
    line->width += cell.width;
}

static void add(Line *line, Style style, Slice text, Reading reading)
{
    /* A mark at the start would land on whatever was drawn before it. */
    for (Run run = {MAX_COMBINING}; text.length && !line->is_cut;) {
        Glyph glyph = read_glyph(text, reading, &run);
        glyph.cell.style = (uint8_t)style;
        if (!*glyph.escape.text)
            push(line, glyph.cell);
        for (const char *letter = glyph.escape.text; *letter; letter++)
            push(line, (Cell){(unsigned char)*letter, 0, 1, STYLE_ESCAPE});
        text = slice_from(text, glyph.length);
    }
}

void line_add(Line *line, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    add(line, style, slice_of(text), AS_WORDS);
    free(text);
}

void line_add_words(Line *line, Style style, Slice words)
{
    add(line, style, words, AS_WORDS);
}

void line_add_data(Line *line, Style style, Slice text)
{
    add(line, style, text, AS_DATA);
}

void line_add_difference(Line *line, Style style, Slice text)
{
    size_t blanks = 0;
    while (blanks < text.length && text.data[blanks] == ' ')
        blanks++;
    if (blanks < text.length)
        add(line, style, text, AS_DIFFERENCE);
    else
        while (blanks-- && !line->is_cut)
            add(line, style, slice_of("␣"), AS_WORDS);
}

void line_fill(Line *line, Style style, const char *symbol, int column)
{
    Cell cell = read_glyph(slice_of(symbol), AS_WORDS, &(Run){0}).cell;
    cell.style = (uint8_t)style;
    for (; line->width < MIN(column, line->limit); line->width++)
        ARRAY_PUSH(line->cells, cell);
}

void line_pad(Line *line, int column)
{
    line_fill(line, STYLE_PLAIN, " ", column);
}

void line_add_line(Line *line, const Line *part)
{
    for (size_t i = 0; i < part->cells.count; i++)
        push(line, part->cells.items[i]);
}

void line_end_with(Line *line, Line *part)
{
    if (line->width + part->width <= line->limit) {
        line_pad(line, line->limit - part->width);
        line_add_line(line, part);
    }
    line_free(part);
}

int line_open_field(Line *line, int width)
{
    int outer_limit = line->limit;
    line->limit = MIN(line->width + MAX(width, 1), outer_limit);
    return outer_limit;
}

void line_close_field(Line *line, int outer_limit)
{
    line_pad(line, line->limit);
    line->is_cut &= line->limit == outer_limit;
    line->limit = outer_limit;
}

static bool matches_at(const Line *line, size_t at, const Line *needle, bool any_case)
{
    for (size_t i = 0; i < needle->cells.count; i++) {
        wint_t found = (wint_t)line->cells.items[at + i].character;
        if ((any_case ? towlower(found) : found) != (wint_t)needle->cells.items[i].character)
            return false;
    }
    return true;
}

bool line_highlight(Line *line, const char *needle)
{
    Line wanted = line_start(line->limit);
    line_add_data(&wanted, STYLE_PLAIN, slice_of(needle));
    size_t length = wanted.cells.count;
    bool any_case = true;
    for (size_t i = 0; i < length; i++)
        any_case &= !iswupper((wint_t)wanted.cells.items[i].character);
    bool found = false;
    for (size_t at = 0; length && at + length <= line->cells.count; at++)
        if (matches_at(line, at, &wanted, any_case)) {
            found = true;
            for (size_t i = 0; i < length; i++)
                line->cells.items[at + i].style = STYLE_MATCH;
        }
    line_free(&wanted);
    return found;
}

void line_drop_columns(Line *line, int columns)
{
    Line rest = line_start(line->limit - columns);
    int column = 0;
    for (size_t i = 0; i < line->cells.count; column += line->cells.items[i++].width)
        if (column >= columns) {
            line_pad(&rest, column - columns);
            push(&rest, line->cells.items[i]);
        }
    line_free(line);
    *line = rest;
}

void line_free(Line *line)
{
    free(line->cells.items);
    *line = (Line){0};
}

int text_width(Slice text, int limit)
{
    Line line = line_start(limit);
    line_add_data(&line, STYLE_PLAIN, text);
    int width = line.is_cut ? limit : line.width;
    line_free(&line);
    return width;
}

size_t text_fit(Slice text, int width, bool as_difference)
{
    size_t taken = 0;
    for (Run run = {MAX_COMBINING}; taken < text.length;) {
        Glyph glyph =
            read_glyph(slice_from(text, taken), as_difference ? AS_DIFFERENCE : AS_DATA, &run);
        width -= glyph.cell.width;
        if (width < 0 && taken)
            break;
        taken += glyph.length;
    }
    return taken;
}
