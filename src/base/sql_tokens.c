#include "base/sql_tokens.h"

#include <ctype.h>
#include <strings.h>

enum {
    LONGEST_LINE = 72
};

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

static size_t measure_comment(Slice text)
{
    if (slice_starts(text, "--"))
        return slice_split(&text, '\n').length;
    size_t at = 0;
    for (size_t depth = 0; at < text.length;) {
        Slice rest = slice_from(text, at);
        bool opens = slice_starts(rest, "/*");
        if (!opens && !depth)
            break;
        bool closes = slice_starts(rest, "*/");
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

static size_t measure_quoted(Slice text, size_t start, bool has_escapes)
{
    char quote = text.data[start];
    for (size_t at = start + 1; at < text.length; at++) {
        bool is_quote = text.data[at] == quote;
        bool is_doubled = is_quote && at + 1 < text.length && text.data[at + 1] == quote;
        if (is_quote && !is_doubled)
            return at + 1;
        at += is_doubled || (has_escapes && text.data[at] == '\\');
    }
    return text.length;
}

/* As in $body$...$body$. 0 if the text starts with no such tag. */
static size_t measure_dollar_quoted(Slice text)
{
    size_t length = 1;
    while (length < text.length && is_word_byte(text.data[length]))
        length++;
    if (length == text.length || text.data[length++] != '$')
        return 0;
    size_t end = slice_find(slice_from(text, length), slice_head(text, length));
    return end == SIZE_MAX ? text.length : end + 2 * length;
}

static Token read_token(Slice text)
{
    char first = text.data[0];
    if (first == '"')
        return (Token){TOKEN_QUOTED_NAME, slice_head(text, measure_quoted(text, 0, false))};
    bool has_escapes = slice_starts(text, "E'") || slice_starts(text, "e'");
    if (first == '\'' || has_escapes)
        return (Token){TOKEN_STRING,
                       slice_head(text, measure_quoted(text, has_escapes, has_escapes))};
    size_t length = first == '$' ? measure_dollar_quoted(text) : 0;
    if (length)
        return (Token){TOKEN_STRING, slice_head(text, length)};
    while (length < text.length &&
           (is_word_byte(text.data[length]) || (length && text.data[length] == '$')))
        length++;
    return (Token){length ? TOKEN_WORD : TOKEN_SIGN, slice_head(text, MAX(length, 1))};
}

Tokens sql_tokenize(Slice sql)
{
    Tokens tokens = {0};
    size_t depth = 0;
    while (sql.length) {
        size_t skipped = isspace((unsigned char)sql.data[0]) ? 1 : measure_comment(sql);
        if (skipped) {
            sql = slice_from(sql, skipped);
            continue;
        }
        Token token = read_token(sql);
        depth -= depth && (slice_is(token.text, ")") || slice_is(token.text, "]"));
        token.depth = depth;
        depth += slice_is(token.text, "(") || slice_is(token.text, "[");
        ARRAY_PUSH(tokens, token);
        sql = slice_from(sql, token.text.length);
    }
    return tokens;
}

bool token_is(const Token *token, Slice word)
{
    return token->text.length == word.length &&
           strncasecmp(token->text.data, word.data, word.length) == 0;
}

Slice token_name(Arena *arena, const Token *token)
{
    Slice text = token->text;
    char *name = arena_alloc(arena, text.length + 1);
    size_t length = 0;
    if (token->kind == TOKEN_QUOTED_NAME)
        for (size_t at = 1; at + 1 < text.length; at += 1 + (text.data[at] == '"'))
            name[length++] = text.data[at];
    else
        for (; length < text.length; length++)
            name[length] =
                (char)(text.data[length] & 0x80 ? text.data[length] : tolower(text.data[length]));
    return (Slice){name, length};
}

static void add_statement(Buffer *out, const Token *tokens, size_t count)
{
    size_t width = count;
    for (size_t i = 0; i < count; i++)
        width += tokens[i].text.length;
    bool is_long = width > LONGEST_LINE;
    /* The items of a CREATE are in brackets, and those of an ALTER are not. */
    size_t list_depth = token_is(tokens, slice_of("CREATE"));
    bool has_list = false;
    for (size_t i = 0; i < count; i++)
        has_list |= tokens[i].depth == list_depth && slice_is(tokens[i].text, ",");
    for (size_t i = 0; i < count; i++) {
        const Token *last = &tokens[i ? i - 1 : 0];
        bool starts_item = slice_is(last->text, ",")
                               ? last->depth == list_depth
                               : slice_is(last->text, "(") && last->depth + 1 == list_depth;
        if (i && is_long && has_list && starts_item)
            buffer_add(out, "\n    ");
        else if (i && last->text.data + last->text.length != tokens[i].text.data)
            buffer_add_char(out, ' ');
        buffer_add_slice(out, tokens[i].text);
    }
}

void sql_lay_out(Buffer *out, Slice sql)
{
    Tokens tokens = sql_tokenize(sql);
    for (size_t start = 0, end = 0; start < tokens.count; start = end) {
        for (bool is_over = false; end < tokens.count && !is_over; end++)
            is_over = slice_is(tokens.items[end].text, ";");
        buffer_add(out, start ? "\n" : "");
        add_statement(out, tokens.items + start, end - start);
    }
    free(tokens.items);
}
