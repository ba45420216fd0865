/* The terminal, from taking it over to giving it back. Keys come from /dev/tty, because standard
 * input may be the stream. */
#ifndef CDCSCOPE_UI_TERM_TERMINAL_H
#define CDCSCOPE_UI_TERM_TERMINAL_H

#include "base/error.h"
#include "base/suspension.h"
#include "ui/term/keys.h"

enum {
    MAX_PASTE = 1 << 20
};

typedef struct Terminal Terminal;

/* `wakeup` is raised by signals, and must outlive the terminal. */
Terminal *terminal_open(Wakeup *wakeup, Suspension *suspension, Error *error);
void terminal_close(Terminal *terminal);
bool terminal_has_unicode(void);

/* Sleeps until there is input, a wakeup is raised, or the time is up; -1 waits for ever. Then
 * follows a resize or a suspend. Gives the signal that asks the program to end, or 0. */
int terminal_wait(Terminal *terminal, Wakeup *also, int timeout_ms);
/* Whether a key or a signal is waiting. */
bool terminal_needs_attention(Terminal *terminal);
/* False if no input is waiting. */
bool terminal_read(Terminal *terminal, Input *input);

void terminal_use_mouse(bool wanted);
void terminal_repaint(void);
/* Asks the terminal to put `text` on the clipboard. It does not say whether it did. */
void terminal_copy(Slice text);

#endif
