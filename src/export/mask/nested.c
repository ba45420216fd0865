/* Pseudonyms for values that hold others. */
#include "export/mask/pseudonym.h"

#include "base/json_text.h"
#include "base/pg_text.h"

#include <ctype.h>

/* A member's name that is no identifier, such as an address or a number, is data. */
static bool is_identifier(Slice name)
{
    enum {
        LONGEST_NAME = 30,
        MOST_DIGITS = 2
    };
    size_t digits = 0;
    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        if (byte >= 0x80 || (!isalnum(byte) && byte != '_'))
            return false;
        digits += isdigit(byte) != 0;
    }
    return name.length <= LONGEST_NAME && digits <= MOST_DIGITS && digits < name.length;
}

/* With its quotes, where a backslash escapes. */
static size_t quoted_length(Slice text)
{
    size_t length = 1;
    while (length < text.length && text.data[length] != '"')
        length += text.data[length] == '\\' ? 2 : 1;
    return MIN(length + 1, text.length);
}

static size_t bare_length(Slice text, const char *ends)
{
    size_t length = 0;
    while (length < text.length && !(text.data[length] && strchr(ends, text.data[length])))
        length++;
    return length;
}

static void add_json_string(Buffer *out, const MaskKey *key, Slice string, bool is_name)
{
    Arena arena = {0};
    Buffer masked = {0};
    Slice text = json_is_valid(string) ? json_unquote(&arena, string) : string;
    if (is_name && is_identifier(text))
        buffer_add_slice(&masked, text);
    else
        pseudonym_text(&masked, key, text);
    json_add_string(out, buffer_slice(&masked));
    buffer_free(&masked);
    arena_free(&arena);
}

static void add_json_word(Buffer *out, const MaskKey *key, Slice word)
{
    if (slice_is(word, "null"))
        buffer_add_slice(out, word);
    else if (slice_is(word, "true") || slice_is(word, "false"))
        buffer_add(out, cipher_permute(key, slice_is(word, "true"), 2) ? "true" : "false");
    else if (bare_length(word, ".eE") == word.length)
        pseudonym_integer(out, key, word);
    else
        pseudonym_double(out, key, word);
}

/* Token by token, since a value may be nested more deeply than a parser follows. */
void pseudonym_json(Buffer *out, const MaskKey *key, Slice value)
{
    while (value.length) {
        size_t length =
            value.data[0] == '"' ? quoted_length(value) : bare_length(value, "{}[],: \t\r\n\"");
        Slice token = slice_head(value, MAX(length, 1));
        value = slice_from(value, token.length);
        if (!length)
            buffer_add_slice(out, token);
        else if (token.data[0] == '"')
            add_json_string(out, key, token, slice_starts(slice_trim(slice_head(value, 16)), ":"));
        else
            add_json_word(out, key, token);
    }
}

void pseudonym_array(Buffer *out, const MaskKey *key, Slice value, Pseudonym *element)
{
    Buffer text = {0};
    Buffer masked = {0};
    for (char part; (part = pg_text_take_array_part(&value, &text));) {
        if (part == 'E') {
            buffer_clear(&masked);
            element(&masked, key, buffer_slice(&text));
            pg_text_add_element(out, buffer_slice(&masked));
        } else if (part == 'N') {
            buffer_add(out, "NULL");
        } else {
            buffer_add_char(out, part);
        }
    }
    buffer_free(&masked);
    buffer_free(&text);
}
