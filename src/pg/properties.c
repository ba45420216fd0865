#include "pg/properties.h"

#include "base/text.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\f';
}

static void skip_blanks(Slice *rest)
{
    while (rest->length && is_blank(rest->data[0]))
        *rest = slice_from(*rest, 1);
}

static bool skip_line_end(Slice *rest)
{
    bool has_return = slice_skip(rest, "\r");
    return slice_skip(rest, "\n") || has_return;
}

static void take_escape(Slice *rest, Buffer *out)
{
    static const char letters[] = "tnrf";
    if (skip_line_end(rest) || !rest->length) {
        skip_blanks(rest);
        return;
    }
    char letter = rest->data[0];
    *rest = slice_from(*rest, 1);
    const char *control = letter ? strchr(letters, letter) : NULL;
    if (letter != 'u') {
        buffer_add_char(out, (char)(control ? "\t\n\r\f"[control - letters] : letter));
        return;
    }
    char *digits = slice_dup(slice_head(*rest, 4));
    utf8_encode(out, (uint32_t)strtoul(digits, NULL, 16) & 0xffff);
    *rest = slice_from(*rest, 4);
    free(digits);
}

static void take_until(Slice *rest, const char *ends, Buffer *out)
{
    buffer_clear(out);
    while (rest->length && !(rest->data[0] && strchr(ends, rest->data[0]))) {
        char byte = rest->data[0];
        *rest = slice_from(*rest, 1);
        if (byte == '\\')
            take_escape(rest, out);
        else
            buffer_add_char(out, byte);
    }
}

json_t *properties_parse(Slice text)
{
    json_t *object = json_object();
    Buffer key = {0};
    Buffer value = {0};
    bool has_pair = false;
    for (skip_blanks(&text); text.length; skip_blanks(&text)) {
        if (slice_starts(text, "#") || slice_starts(text, "!"))
            while (text.length && text.data[0] != '\n' && text.data[0] != '\r')
                text = slice_from(text, 1);
        if (skip_line_end(&text))
            continue;
        take_until(&text, "=: \t\f\r\n", &key);
        skip_blanks(&text);
        has_pair |= (slice_skip(&text, "=") || slice_skip(&text, ":")) && key.length;
        skip_blanks(&text);
        take_until(&text, "\r\n", &value);
        json_object_set_new_nocheck(object, buffer_string(&key),
                                    json_string_nocheck(buffer_string(&value)));
    }
    buffer_free(&key);
    buffer_free(&value);
    if (has_pair)
        return object;
    json_decref(object);
    return NULL;
}
