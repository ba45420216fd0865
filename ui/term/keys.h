/* What comes from the keyboard and the mouse. */
#ifndef CDCSCOPE_UI_TERM_KEYS_H
#define CDCSCOPE_UI_TERM_KEYS_H

#include "base/slice.h"

/* A key is a Unicode code point or one of these. */
enum {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\r',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_DELETE,
    PRESS_UNKNOWN,
};

#define CONTROL(letter) ((letter)&0x1f)

typedef enum InputKind {
    INPUT_KEY,
    INPUT_PASTE,
    INPUT_CLICK,
    INPUT_WHEEL,
} InputKind;

typedef struct Input {
    InputKind kind;
    int key;    /* for the wheel, PRESS_UP or PRESS_DOWN */
    Slice text; /* what was pasted; borrowed until the next input is read */
    int y;
    int x;
} Input;

#endif
