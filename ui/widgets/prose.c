#include "ui/widgets/prose.h"

enum {
    MARGIN = 1,
    CODE_INDENT = 2,
    WIDEST_TEXT = 120,
    BAR_WIDTH = 24
};

static size_t break_point(Slice text, int width, bool at_words)
{
    size_t migration = text_fit(text, MAX(width, 1), false);
    for (size_t at = migration; at_words && migration < text.length && at > migration / 3; at--)
        if (text.data[at] == ' ')
            return at;
    return migration;
}

static void wrap_line(Prose *prose, size_t index, int width)
{
    Tone tone = prose->report.items[index].tone;
    Slice rest = slice_of(prose->report.items[index].text);
    int indent = tone == TONE_CODE ? MARGIN + CODE_INDENT : MARGIN;
    bool is_prose = tone != TONE_CODE && tone != TONE_ROW;
    while (is_prose && indent < width / 2 && slice_skip(&rest, " "))
        indent++;
    int hanging = prose->report.items[index].hanging;
    do {
        int room = (is_prose ? MIN(width, WIDEST_TEXT) : width) - indent;
        size_t length = tone == TONE_ROW ? rest.length : break_point(rest, room, is_prose);
        ARRAY_PUSH(prose->rows, (ProseRow){index, slice_head(rest, length), indent});
        rest = slice_from(rest, length);
        indent += hanging;
        hanging = 0;
        while (is_prose && slice_skip(&rest, " "))
            ;
    } while (rest.length);
}

int prose_wrap(Prose *prose, int width)
{
    prose->rows.count = 0;
    for (size_t i = 0; i < prose->report.count; i++)
        wrap_line(prose, i, width);
    return (int)prose->rows.count;
}

void prose_render(const Prose *prose, size_t row, Line *line)
{
    static const Style styles[] = {
        [TONE_TEXT] = STYLE_PLAIN, [TONE_HEADING] = STYLE_TITLE,   [TONE_NOTE] = STYLE_QUIET,
        [TONE_GOOD] = STYLE_GOOD,  [TONE_WARNING] = STYLE_WARNING, [TONE_CODE] = STYLE_CODE,
        [TONE_ROW] = STYLE_PLAIN};
    const ProseRow *wrapped = &prose->rows.items[row];
    const ReportLine *source = &prose->report.items[wrapped->line];
    line_pad(line, line->width + wrapped->indent);
    line_add_words(line, styles[source->tone], wrapped->text);
    if (source->bar > 0) {
        line_pad(line, line->width + 2);
        int length = (int)(source->bar * MIN(BAR_WIDTH, line->limit - line->width));
        line_fill(line, STYLE_NAME, "█", line->width + MAX(length, 1));
    }
}

void prose_draw(Prose *prose, const Screen *screen, Rect area, Backdrop backdrop)
{
    int count = prose_wrap(prose, area.width);
    for (int row = 0; row < MIN(count, area.height); row++) {
        Line line = line_start(area.width);
        prose_render(prose, (size_t)row, &line);
        if (row == area.height - 1 && count > area.height)
            line_add(&line, STYLE_QUIET, " …");
        screen_put(screen, area, row, &line, backdrop);
    }
}

void prose_free(Prose *prose)
{
    report_free(&prose->report);
    free(prose->rows.items);
    *prose = (Prose){0};
}
