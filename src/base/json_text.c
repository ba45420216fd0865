#include "base/json_text.h"

#include "base/text.h"

#include <ctype.h>

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline char peek(Slice *rest)
{
    while (rest->length && is_space(rest->data[0]))
        *rest = (Slice){rest->data + 1, rest->length - 1};
    return (char)(rest->length ? rest->data[0] : '\0');
}

static inline bool skip_mark(Slice *rest, char mark)
{
    if (peek(rest) != mark)
        return false;
    *rest = (Slice){rest->data + 1, rest->length - 1};
    return true;
}

static bool parse_hex4(Slice text, uint32_t *number)
{
    *number = 0;
    for (size_t i = 0; i < 4; i++) {
        if (i >= text.length || !isxdigit((unsigned char)text.data[i]))
            return false;
        char digit = text.data[i];
        *number = *number * 16 + (uint32_t)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return true;
}

static bool skip_string(Slice *rest)
{
    for (size_t at = 1; at < rest->length; at++) {
        unsigned char byte = (unsigned char)rest->data[at];
        if (byte == '"') {
            *rest = slice_from(*rest, at + 1);
            return true;
        }
        if (byte < ' ')
            return false;
        if (byte != '\\')
            continue;
        uint32_t unit;
        if (++at == rest->length || !rest->data[at] || !strchr("\"\\/bfnrtu", rest->data[at]) ||
            (rest->data[at] == 'u' && !parse_hex4(slice_from(*rest, at + 1), &unit)))
            return false;
    }
    return false;
}

static bool skip_digits(Slice *rest)
{
    size_t count = 0;
    while (count < rest->length && rest->data[count] >= '0' && rest->data[count] <= '9')
        count++;
    *rest = slice_from(*rest, count);
    return count > 0;
}

static bool skip_number(Slice *rest)
{
    slice_skip(rest, "-");
    if (!slice_skip(rest, "0") && !skip_digits(rest))
        return false;
    if (slice_skip(rest, ".") && !skip_digits(rest))
        return false;
    if (!slice_skip(rest, "e") && !slice_skip(rest, "E"))
        return true;
    if (!slice_skip(rest, "+"))
        slice_skip(rest, "-");
    return skip_digits(rest);
}

static bool next_member(JsonMembers *members, Slice *name, Slice *value, int depth);

static bool take_value(Slice *rest, Slice *value, int depth)
{
    char first = peek(rest);
    Slice start = *rest;
    bool valid;
    if (first == '"') {
        valid = skip_string(rest);
    } else if (first == '{' || first == '[') {
        if (depth >= JSON_MAX_DEPTH)
            return false;
        JsonMembers members = json_members(*rest);
        Slice name;
        while (next_member(&members, &name, value, depth + 1))
            continue;
        *rest = members.rest;
        valid = !members.invalid;
    } else if (first >= 'a') {
        valid = slice_skip(rest, "null") || slice_skip(rest, "true") || slice_skip(rest, "false");
    } else {
        valid = skip_number(rest);
    }
    *value = slice_head(start, start.length - rest->length);
    return valid;
}

bool json_take_value(Slice *rest, Slice *value)
{
    return take_value(rest, value, 0);
}

bool json_is_valid(Slice text)
{
    Slice value;
    return json_take_value(&text, &value) && !peek(&text) && text.length == 0;
}

JsonMembers json_members(Slice container)
{
    char closer = '\0';
    if (skip_mark(&container, '{'))
        closer = '}';
    else if (skip_mark(&container, '['))
        closer = ']';

    return (JsonMembers){.rest = container, .closer = closer, .invalid = !closer};
}

static bool next_member(JsonMembers *members, Slice *name, Slice *value, int depth)
{
    Slice *rest = &members->rest;
    if (members->invalid || skip_mark(rest, members->closer))
        return false;
    *name = slice_of("");
    members->invalid =
        (members->started && !skip_mark(rest, ',')) ||
        (members->closer == '}' &&
         (peek(rest) != '"' || !take_value(rest, name, depth) || !skip_mark(rest, ':'))) ||
        !take_value(rest, value, depth);
    members->started = true;
    return !members->invalid;
}

bool json_next_member(JsonMembers *members, Slice *name, Slice *value)
{
    return next_member(members, name, value, 1);
}

size_t json_count_members(Slice container)
{
    size_t count = 0;
    JsonMembers members = json_members(container);
    for (Slice name, value; json_next_member(&members, &name, &value);)
        count++;
    return count;
}

static uint32_t take_unicode_escape(Slice *rest)
{
    uint32_t high;
    uint32_t low;
    parse_hex4(*rest, &high);
    *rest = slice_from(*rest, 4);
    if ((high & 0xfc00) != 0xd800 || !slice_starts(*rest, "\\u") ||
        !parse_hex4(slice_from(*rest, 2), &low) || (low & 0xfc00) != 0xdc00)
        return high;
    *rest = slice_from(*rest, 6);
    return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
}

Slice json_unquote(Arena *arena, Slice string)
{
    static const char letters[] = "bfnrt";
    Slice rest = {string.data + 1, string.length - 2};
    if (!memchr(rest.data, '\\', rest.length))
        return rest;
    Buffer text = {0};
    while (rest.length) {
        buffer_add_slice(&text, slice_split(&rest, '\\'));
        if (rest.length == 0)
            break;
        char escaped = rest.data[0];
        const char *letter = strchr(letters, escaped);
        rest = slice_from(rest, 1);
        if (escaped == 'u')
            utf8_encode(&text, take_unicode_escape(&rest));
        else
            buffer_add_char(&text, (char)(letter ? "\b\f\n\r\t"[letter - letters] : escaped));
    }
    Slice copy = arena_copy(arena, buffer_slice(&text));
    buffer_free(&text);
    return copy;
}

/* Adds the first character of `rest` as it may stand inside a string, and steps over it. */
static bool add_character(Buffer *out, Slice *rest)
{
    uint32_t code_point;
    size_t length = utf8_decode(*rest, &code_point);
    if (length == 0)
        buffer_add(out, "\\ufffd");
    else if (code_point == '\n' || code_point == '\r' || code_point == '\t')
        buffer_add(out, text_escape_character(code_point).text);
    else if (code_point <= 0xffff && text_is_hidden(code_point))
        buffer_printf(out, "\\u%04x", code_point);
    else
        buffer_add_bytes(out, rest->data, length);
    *rest = slice_from(*rest, MAX(length, 1));
    return length > 0;
}

static inline bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Judges eight bytes at once: each term sets the top bit of a byte that is not plain. */
static inline bool is_plain_word(const char *bytes)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t marks = word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                     ((word ^ ones * '\\') - ones);
    return !(marks & ones * 0x80);
}

/* How many bytes at the start stand for themselves in a string. */
static inline size_t plain_length(Slice text)
{
    size_t length = 0;
    while (length + sizeof(uint64_t) <= text.length && is_plain_word(text.data + length))
        length += sizeof(uint64_t);
    while (length < text.length && is_plain(text.data[length]))
        length++;
    return length;
}

bool json_add_string(Buffer *out, Slice text)
{
    bool valid = true;
    buffer_add_char(out, '"');
    while (text.length) {
        size_t plain = plain_length(text);
        buffer_add_bytes(out, text.data, plain);
        if (plain == text.length)
            break;
        text = slice_from(text, plain);
        if (text.data[0] == '"' || text.data[0] == '\\') {
            buffer_add_bytes(out, (char[]){'\\', text.data[0]}, 2);
            text = slice_from(text, 1);
        } else {
            valid &= add_character(out, &text);
        }
    }
    buffer_add_char(out, '"');
    return valid;
}

bool json_add_compact(Buffer *out, Slice value)
{
    if (value.length && plain_length(value) == value.length &&
        !memchr(value.data, ' ', value.length)) {
        buffer_add_slice(out, value);
        return true;
    }
    bool valid = true;
    bool in_string = false;
    while (value.length) {
        char byte = value.data[0];
        if ((unsigned char)byte > '~') {
            valid &= add_character(out, &value);
            continue;
        }
        size_t length = byte == '\\' ? 2 : 1;
        in_string ^= byte == '"';
        if (in_string || !is_space(byte))
            buffer_add_slice(out, slice_head(value, length));
        value = slice_from(value, length);
    }
    return valid;
}
