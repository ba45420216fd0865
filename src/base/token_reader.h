/* Steps through a run of SQL's tokens. A reader borrows them, and keeps names in the arena. */
#ifndef CDCSCOPE_BASE_TOKEN_READER_H
#define CDCSCOPE_BASE_TOKEN_READER_H

#include "base/sql_tokens.h"

typedef struct TokenReader {
    Arena *arena;
    const Token *at;
    const Token *end;
} TokenReader;

/* `words` are separated by spaces. */
bool reader_sees(const TokenReader *reader, const char *words);
/* Steps over them if they come next. */
bool reader_accept(TokenReader *reader, const char *words);
/* Empty if no name comes next. */
Slice reader_take_name(TokenReader *reader);
/* Takes what comes before the next such sign that is outside brackets, and steps over both. */
TokenReader reader_split(TokenReader *reader, const char *sign);
/* Takes all that is left, as it was written. */
Slice reader_take_text(TokenReader *reader);

#endif
