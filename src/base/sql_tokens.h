/* PostgreSQL's SQL, cut into tokens. A token borrows from the text. */
#ifndef CDCSCOPE_BASE_SQL_TOKENS_H
#define CDCSCOPE_BASE_SQL_TOKENS_H

#include "base/arena.h"
#include "base/buffer.h"

typedef enum TokenKind {
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_SIGN /* one byte of anything else */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Slice text;
    size_t depth; /* of the brackets around it. A bracket itself stands outside. */
} Token;

typedef ARRAY(Token) Tokens;

/* Without comments. The caller frees the items. */
Tokens sql_tokenize(Slice sql);
/* Whether it is that keyword, in any letter case, or that sign. */
bool token_is(const Token *token, Slice word);
/* The name that it stands for, in `arena`. */
Slice token_name(Arena *arena, const Token *token);
/* Adds the SQL with each statement on a line, and each item of a long one. */
void sql_lay_out(Buffer *out, Slice sql);

#endif
