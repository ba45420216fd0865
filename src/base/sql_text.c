#include "base/sql_text.h"

#include "base/text.h"

static bool is_printable(Slice text)
{
    while (text.length) {
        uint32_t code_point;
        size_t length = utf8_decode(text, &code_point);
        if (length == 0 || text_is_hidden(code_point))
            return false;
        text = slice_from(text, length);
    }
    return true;
}

/* The two escaped forms differ in their quote and in how they spell a code point. */
static void add_escaped(Buffer *out, Slice text, char quote)
{
    buffer_add_char(out, quote);
    while (text.length) {
        uint32_t code_point;
        size_t length = utf8_decode(text, &code_point);
        if (length == 0 && quote == '\'')
            buffer_add(out, text_escape_byte(text.data[0]).text);
        else if (length && text_is_hidden(code_point) && quote == '\'')
            buffer_add(out, text_escape_character(code_point).text);
        else if (length && text_is_hidden(code_point))
            buffer_printf(out, "\\+%06X", code_point);
        else if (text.data[0] == quote || text.data[0] == '\\')
            buffer_printf(out, "%c%c", text.data[0], text.data[0]);
        else
            buffer_add_bytes(out, text.data, MAX(length, 1));
        text = slice_from(text, MAX(length, 1));
    }
    buffer_add_char(out, quote);
}

void sql_add_name(Buffer *out, Slice name)
{
    if (is_printable(name) || !utf8_valid(name)) {
        buffer_add_quoted(out, name, '"');
        return;
    }
    buffer_add(out, "U&");
    add_escaped(out, name, '"');
}

void sql_add_literal(Buffer *out, Slice text)
{
    if (!is_printable(text) || slice_find(text, slice_of("\\")) != SIZE_MAX)
        buffer_add_char(out, 'E');
    add_escaped(out, text, '\'');
}

void sql_add_table(Buffer *out, Slice schema, Slice name)
{
    if (schema.length) {
        sql_add_name(out, schema);
        buffer_add_char(out, '.');
    }
    sql_add_name(out, name);
}

char *sql_name(const char *name)
{
    return sql_table(slice_of(""), slice_of(name));
}

char *sql_literal(const char *text)
{
    Buffer out = {0};
    sql_add_literal(&out, slice_of(text));
    return buffer_take(&out);
}

char *sql_table(Slice schema, Slice name)
{
    Buffer out = {0};
    sql_add_table(&out, schema, name);
    return buffer_take(&out);
}

/* By halves, because an expression may nest only so deep. `text` is valid UTF-8. */
static void add_pieces(Buffer *out, Slice text)
{
    uint32_t code_point = 0;
    if (is_printable(text)) {
        buffer_add_quoted(out, text, '\'');
        return;
    }
    size_t first_length = utf8_decode(text, &code_point);
    if (first_length == text.length) {
        buffer_printf(out, "char(%u)", code_point);
        return;
    }
    Slice head = utf8_head(text, MAX(text.length / 2, first_length));
    buffer_add_char(out, '(');
    add_pieces(out, head);
    buffer_add(out, " || ");
    add_pieces(out, slice_from(text, head.length));
    buffer_add_char(out, ')');
}

void sqlite_add_literal(Buffer *out, Slice text)
{
    /* A cast would read the bytes in the database's encoding, which may be UTF-16. */
    if (utf8_valid(text)) {
        add_pieces(out, text);
        return;
    }
    buffer_add(out, "CAST(X'");
    buffer_add_hex(out, text);
    buffer_add(out, "' AS TEXT)");
}
