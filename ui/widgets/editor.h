/* One line of typed text, with readline's keys and a history. It starts zeroed, owns its text and
 * borrows the history. */
#ifndef CDCSCOPE_UI_WIDGETS_EDITOR_H
#define CDCSCOPE_UI_WIDGETS_EDITOR_H

#include "base/buffer.h"
#include "base/string_list.h"
#include "ui/term/keys.h"
#include "ui/term/line.h"

typedef struct Editor {
    Buffer text;
    size_t cursor;
    StringList *history; /* may be NULL */
    size_t steps_back;
    char *draft; /* what was typed before going back in the history */
} Editor;

void editor_insert(Editor *editor, Slice text);
/* False for a key that edits nothing. */
bool editor_press(Editor *editor, int key);
/* Adds to a history, which may be NULL. */
void editor_remember(StringList *history, const char *text);
/* Adds the part around the cursor, and gives the cursor's column. */
int editor_render(const Editor *editor, Line *line);
void editor_free(Editor *editor);

#endif
