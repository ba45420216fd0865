#include "ui/term/screen.h"

#include <curses.h>

/* Apple's ncurses has none. */
#ifndef A_ITALIC
#define A_ITALIC A_UNDERLINE
#endif

enum {
    DEFAULT = -1,
    RICH_COLOURS = 256,
    LIGHT_TEXT = 254,
    DARK_TEXT = 234
};

typedef struct Look {
    short basic; /* one of the eight, which follow the terminal's own palette */
    short on_dark;
    short on_light;
    attr_t coloured;
    attr_t mono;
} Look;

/* clang-format off */
static const Look looks[STYLE_COUNT] = {
    [STYLE_PLAIN]       = {DEFAULT,       DEFAULT, DEFAULT, A_NORMAL,             A_NORMAL},
    [STYLE_QUIET]       = {DEFAULT,       246,     242,     A_NORMAL,             A_DIM},
    [STYLE_TITLE]       = {DEFAULT,       DEFAULT, DEFAULT, A_BOLD,               A_BOLD},
    [STYLE_NAME]        = {COLOR_CYAN,    80,      24,      A_NORMAL,             A_NORMAL},
    [STYLE_INSERT]      = {COLOR_GREEN,   114,     28,      A_NORMAL,             A_NORMAL},
    [STYLE_UPDATE]      = {COLOR_YELLOW,  221,     130,     A_NORMAL,             A_NORMAL},
    [STYLE_DELETE]      = {COLOR_RED,     210,     124,     A_NORMAL,             A_NORMAL},
    [STYLE_SCHEMA]      = {COLOR_MAGENTA, 177,     90,      A_BOLD,               A_BOLD},
    [STYLE_NULL]        = {COLOR_MAGENTA, 177,     90,      A_ITALIC,             A_ITALIC | A_BOLD},
    [STYLE_ABSENT]      = {DEFAULT,       246,     242,     A_ITALIC,             A_ITALIC | A_DIM},
    [STYLE_RECALLED]    = {COLOR_BLUE,    111,     26,      A_ITALIC,             A_ITALIC},
    [STYLE_ESCAPE]      = {COLOR_MAGENTA, 177,     90,      A_REVERSE,            A_REVERSE},
    [STYLE_REMOVED]     = {COLOR_RED,     210,     124,     A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE},
    [STYLE_ADDED]       = {COLOR_GREEN,   114,     28,      A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE},
    [STYLE_GOOD]        = {COLOR_GREEN,   114,     28,      A_BOLD,               A_BOLD},
    [STYLE_WARNING]     = {COLOR_RED,     209,     160,     A_BOLD,               A_BOLD},
    [STYLE_CODE]        = {COLOR_CYAN,    80,      24,      A_NORMAL,             A_NORMAL},
    [STYLE_MATCH]       = {COLOR_YELLOW,  221,     130,     A_REVERSE | A_BOLD,   A_REVERSE | A_BOLD},
    [STYLE_CURRENT_TAB] = {DEFAULT,       DEFAULT, DEFAULT, A_REVERSE | A_BOLD,   A_REVERSE | A_BOLD},
};

static const short backgrounds[2][BACKDROP_COUNT] = {
    [THEME_DARK]  = {DEFAULT, 24,  237, 236, DEFAULT},
    [THEME_LIGHT] = {DEFAULT, 153, 253, 254, DEFAULT},
};
/* clang-format on */

static short pair_of(int style, int backdrop)
{
    return (short)(1 + backdrop * STYLE_COUNT + style);
}

static void define_pair(const Screen *screen, int style, int backdrop)
{
    const Look *look = &looks[backdrop == BACKDROP_FADED ? STYLE_QUIET : style];
    bool is_light = screen->theme == THEME_LIGHT;
    short background = backgrounds[screen->theme][backdrop];
    int text = is_light ? look->on_light : look->on_dark;
    /* Nobody said what the background is, so on it only the terminal's own palette is safe. */
    if (!screen->has_backdrops ||
        (!is_light && background == DEFAULT && look->basic != DEFAULT && look->basic != COLOR_BLUE))
        text = look->basic;
    else if ((text == DEFAULT && background != DEFAULT) ||
             (backdrop == BACKDROP_SELECTED && look->basic == DEFAULT))
        text = is_light ? DARK_TEXT : LIGHT_TEXT;
    init_pair(pair_of(style, backdrop), (short)text, background);
}

Screen screen_start(Theme theme, bool ascii)
{
    Screen screen = {.theme = has_colors() ? theme : THEME_MONO, .ascii = ascii};
    if (screen.theme == THEME_MONO)
        return screen;
    start_color();
    use_default_colors();
    screen.has_backdrops = COLORS >= RICH_COLOURS;
    for (int backdrop = 0; backdrop < (screen.has_backdrops ? BACKDROP_COUNT : 1); backdrop++)
        for (int style = 0; style < STYLE_COUNT; style++)
            define_pair(&screen, style, backdrop);
    return screen;
}

static void use_style(const Screen *screen, int style, Backdrop backdrop)
{
    const Look *look = &looks[style];
    if (screen->has_backdrops) {
        attr_set(look->coloured, pair_of(style, backdrop), NULL);
    } else if (backdrop == BACKDROP_SELECTED || backdrop == BACKDROP_BAR) {
        attr_set((look->mono & ~A_DIM) ^ A_REVERSE, 0, NULL);
    } else {
        attr_t extra = A_NORMAL;
        if (backdrop == BACKDROP_RESTING)
            extra = A_BOLD;
        else if (backdrop == BACKDROP_FADED)
            extra = A_DIM;
        attr_set(look->mono | extra, (short)(screen->theme == THEME_MONO ? 0 : pair_of(style, 0)),
                 NULL);
    }
}

Rect screen_begin_frame(void)
{
    attr_set(A_NORMAL, 0, NULL);
    erase();
    return (Rect){0, 0, LINES, COLS};
}

/* A character with the marks that combine with it. Gives the number of cells taken. */
static size_t put_cells(const Screen *screen, const Cell *cells, size_t count)
{
    wchar_t characters[CCHARW_MAX + 1] = {
        screen->ascii && cells->ascii ? (unsigned char)cells->ascii : cells->character};
    size_t taken = 1;
    for (; taken < MIN(count, CCHARW_MAX) && cells[taken].width == 0; taken++)
        characters[taken] = cells[taken].character;
    cchar_t cell;
    setcchar(&cell, characters, A_NORMAL, 0, NULL);
    add_wch(&cell);
    return taken;
}

void screen_put(const Screen *screen, Rect area, int row, Line *line, Backdrop backdrop)
{
    line->limit = area.width;
    if (screen->highlight && backdrop != BACKDROP_BAR)
        line_highlight(line, screen->highlight);
    line_pad(line, area.width);
    bool is_inside = row >= 0 && row < area.height && move(area.y + row, area.x) == OK;
    int style = -1;
    int room = area.width;
    for (size_t i = 0; is_inside && i < line->cells.count;) {
        const Cell *cell = &line->cells.items[i];
        room -= cell->width;
        if (room < 0)
            break;
        if (cell->style != style)
            use_style(screen, style = cell->style, backdrop);
        i += put_cells(screen, cell, line->cells.count - i);
    }
    line_free(line);
}

void screen_put_title(const Screen *screen, Rect area, Line *title, const char *location,
                      bool has_focus)
{
    Style rule = has_focus ? STYLE_NAME : STYLE_QUIET;
    Line end = line_start(area.width / 2);
    if (*location)
        line_add(&end, rule, " %s ──", location);
    Line line = line_start(area.width - end.width);
    line_add(&line, rule, "─── ");
    line_add_line(&line, title);
    line_pad(&line, line.width + 1);
    line_fill(&line, rule, "─", line.limit);
    line.limit = area.width;
    line.is_cut = false;
    line_end_with(&line, &end);
    line_free(title);
    screen_put(screen, area, 0, &line, BACKDROP_NONE);
}

static bool holds_joiner(const cchar_t *cells, int count)
{
    enum {
        JOINER = 0x200d
    };
    wchar_t characters[CCHARW_MAX + 1] = {0};
    for (int i = 0; i < count; i++)
        if (getcchar(&cells[i], characters, &(attr_t){0}, &(short){0}, NULL) == OK &&
            wcschr(characters, JOINER))
            return true;
    return false;
}

/* Terminals do not agree on its width, so curses cannot know where to put a change. */
static bool changes_joined_emoji(void)
{
    size_t length = (size_t)COLS + 1;
    cchar_t *rows = xcalloc(2 * length, sizeof *rows);
    bool found = false;
    for (int y = 0; !found && y < LINES; y++) {
        memset(rows, 0, 2 * length * sizeof *rows);
        mvwin_wchnstr(curscr, y, 0, rows, COLS);
        mvwin_wchnstr(stdscr, y, 0, rows + length, COLS);
        found =
            memcmp((const char *)rows, (const char *)(rows + length), length * sizeof *rows) != 0 &&
            holds_joiner(rows, 2 * COLS + 1);
    }
    free(rows);
    return found;
}

void screen_end_frame(int cursor_y, int cursor_x)
{
    if (changes_joined_emoji())
        clearok(stdscr, TRUE);
    curs_set(cursor_y >= 0);
    move(MAX(cursor_y, 0), cursor_x);
    refresh();
}

Rect rect_take_top(Rect *area, int rows)
{
    Rect top = *area;
    top.height = MAX(MIN(rows, area->height), 0);
    area->y += top.height;
    area->height -= top.height;
    return top;
}

Rect rect_take_bottom(Rect *area, int rows)
{
    Rect bottom = *area;
    *area = rect_take_top(&bottom, area->height - rows);
    return bottom;
}

bool rect_holds(Rect area, int y, int x)
{
    return y >= area.y && y < area.y + area.height && x >= area.x && x < area.x + area.width;
}
