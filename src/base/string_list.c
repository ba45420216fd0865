#include "base/string_list.h"

#include "base/buffer.h"

void string_list_add(StringList *list, char *text)
{
    ARRAY_PUSH(*list, text);
}

void string_list_add_all(StringList *list, const StringList *from)
{
    for (size_t i = 0; i < from->count; i++)
        string_list_add(list, xstrdup(from->items[i]));
}

void string_list_split(StringList *list, const char *text)
{
    for (Slice rest = slice_of(text); rest.length;) {
        Slice part = slice_trim(slice_split(&rest, ','));
        if (part.length)
            string_list_add(list, slice_dup(part));
    }
}

bool string_list_has(const StringList *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

char *string_list_join(const StringList *list, const char *separator)
{
    Buffer joined = {0};
    for (size_t i = 0; i < list->count; i++) {
        buffer_add(&joined, i ? separator : "");
        buffer_add(&joined, list->items[i]);
    }
    return buffer_take(&joined);
}

void string_list_free(StringList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StringList){0};
}

char *string_list_in_words(const StringList *list, const char *conjunction)
{
    Buffer text = {0};
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0 && i + 1 < list->count)
            buffer_add(&text, ", ");
        else if (i > 0)
            buffer_printf(&text, " %s ", conjunction);
        buffer_add(&text, list->items[i]);
    }
    return buffer_take(&text);
}
