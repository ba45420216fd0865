#include "base/token_reader.h"

bool reader_accept(TokenReader *reader, const char *words)
{
    const Token *at = reader->at;
    for (Slice rest = slice_of(words); rest.length; at++)
        if (at == reader->end || !token_is(at, slice_split(&rest, ' ')))
            return false;
    reader->at = at;
    return true;
}

bool reader_sees(const TokenReader *reader, const char *words)
{
    TokenReader trial = *reader;
    return reader_accept(&trial, words);
}

Slice reader_take_name(TokenReader *reader)
{
    if (reader->at == reader->end || reader->at->kind > TOKEN_QUOTED_NAME)
        return slice_of("");
    return token_name(reader->arena, reader->at++);
}

TokenReader reader_split(TokenReader *reader, const char *sign)
{
    TokenReader head = *reader;
    for (; reader->at != reader->end; reader->at++)
        if (reader->at->depth <= head.at->depth && slice_is(reader->at->text, sign)) {
            head.end = reader->at++;
            break;
        }
    return head;
}

Slice reader_take_text(TokenReader *reader)
{
    if (reader->at == reader->end)
        return slice_of("");
    const char *start = reader->at->text.data;
    Slice last = reader->end[-1].text;
    reader->at = reader->end;
    return (Slice){start, (size_t)(last.data + last.length - start)};
}
