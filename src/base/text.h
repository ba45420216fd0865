/* UTF-8 that may be invalid or hostile, whatever the locale. */
#ifndef CDCSCOPE_BASE_TEXT_H
#define CDCSCOPE_BASE_TEXT_H

#include "base/buffer.h"

/* The length of the first character of a text that is not empty; 0 if it is no valid UTF-8. */
size_t utf8_decode(Slice text, uint32_t *code_point);
void utf8_encode(Buffer *out, uint32_t code_point);
bool utf8_valid(Slice text);
/* The start of the character that holds byte `offset`. */
size_t utf8_floor(Slice text, size_t offset);

/* At most `length` bytes, and no part of a character. */
static inline Slice utf8_head(Slice text, size_t length)
{
    return slice_head(text, utf8_floor(text, length));
}

/* Whether a character would command a terminal, reorder the line, or not show at all. */
bool text_is_hidden(uint32_t code_point);
/* Whether `rest` starts with a U+200D that makes one emoji of `previous` and what follows. */
bool text_joins_emoji(uint32_t previous, Slice rest);

typedef struct Escape {
    char text[sizeof "\\U0010ffff"];
} Escape;

/* \n, \x1b, \u202e and so on. */
Escape text_escape_character(uint32_t code_point);
Escape text_escape_byte(char byte);
/* Adds `text` with hidden characters and invalid bytes escaped. */
void text_add_visible(Buffer *out, Slice text);
/* As above, but line breaks stay. */
void text_add_visible_lines(Buffer *out, Slice text);

/* Adds `text` with each run of white space as one blank. */
void text_add_on_one_line(Buffer *out, Slice text);

/* Where `needle` first occurs, or SIZE_MAX. A needle without capitals matches any letter case. */
size_t text_search(Slice haystack, Slice needle);
/* Quoted only where a shell needs it. The caller frees the result. */
NEVER_NULL char *shell_word(const char *text);

#endif
