/* What a piece of the screen means. The theme decides how that looks. */
#ifndef CDCSCOPE_UI_TERM_STYLE_H
#define CDCSCOPE_UI_TERM_STYLE_H

typedef enum Style {
    STYLE_PLAIN,
    STYLE_QUIET,
    STYLE_TITLE,
    STYLE_NAME,
    STYLE_INSERT,
    STYLE_UPDATE,
    STYLE_DELETE,
    STYLE_SCHEMA,
    STYLE_NULL,
    STYLE_ABSENT, /* a value that is not known */
    STYLE_RECALLED,
    STYLE_ESCAPE,
    STYLE_REMOVED, /* the part of a value that differs */
    STYLE_ADDED,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_CODE,
    STYLE_MATCH,
    STYLE_CURRENT_TAB,
    STYLE_COUNT
} Style;

/* What a whole line lies on. */
typedef enum Backdrop {
    BACKDROP_NONE,
    BACKDROP_SELECTED,
    BACKDROP_RESTING, /* selected, in a pane without the focus */
    BACKDROP_BAR,
    BACKDROP_FADED,
    BACKDROP_COUNT
} Backdrop;

typedef enum Theme {
    THEME_DARK,
    THEME_LIGHT,
    THEME_MONO,
    THEME_COUNT
} Theme;

const char *theme_name(Theme theme);

#endif
