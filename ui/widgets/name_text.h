/* A name that may be too long, cut where it is like its neighbours. */
#ifndef CDCSCOPE_UI_WIDGETS_NAME_TEXT_H
#define CDCSCOPE_UI_WIDGETS_NAME_TEXT_H

#include "ui/term/line.h"

/* How many bytes `name` starts with that `other` does too, or `most` if that is more. An equal name
 * counts for none. */
size_t name_likeness(Slice name, Slice other, size_t most);
/* Adds at most `width` columns, which hold what follows the first `alike` bytes. */
void name_text_add(Line *line, Style style, Slice name, size_t alike, int width);

#endif
