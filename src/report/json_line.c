#include "report/json_line.h"

#include "base/text.h"

json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    if (utf8_valid(slice_of(text)))
        return json_string(text);
    Buffer visible = {0};
    text_add_visible(&visible, slice_of(text));
    json_t *string = json_string(buffer_string(&visible));
    buffer_free(&visible);
    return string;
}

json_t *json_of_count(bool known, uint64_t count)
{
    return known ? json_integer((json_int_t)count) : json_null();
}

void json_line_add(Buffer *out, json_t *object)
{
    /* ASCII alone cannot command a terminal. */
    char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
    if (!text)
        out_of_memory();
    buffer_printf(out, "%s\n", text);
    free(text);
    json_decref(object);
}
