#include "format/json/documents.h"

#include "base/json_text.h"

static int64_t change_in_depth(Slice text)
{
    int64_t change = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        i += in_string && byte == '\\';
        in_string ^= byte == '"';
        change += in_string ? 0 : (byte == '{') - (byte == '}');
    }
    return change;
}

/* An array may have any number of elements on a line, or end on it. */
static void take_elements(Documents *documents, Slice rest)
{
    for (Slice value; rest.length; rest = slice_trim(rest)) {
        if (slice_skip(&rest, ","))
            continue;
        if (slice_skip(&rest, "]")) {
            documents->in_array = false;
        } else if (json_take_value(&rest, &value)) {
            documents->take(documents->owner, value);
        } else if (slice_is(rest, "{")) {
            buffer_add_slice(&documents->held, rest);
            documents->depth = 1;
            return;
        } else {
            documents->take(documents->owner, rest);
            return;
        }
    }
}

static void release(Documents *documents)
{
    Buffer record = documents->held;
    documents->held = (Buffer){0};
    if (documents->in_array)
        take_elements(documents, buffer_slice(&record));
    else
        documents->take(documents->owner, buffer_slice(&record));
    buffer_free(&record);
}

static bool opens_record(Slice text)
{
    static const char chunk[] = "\"change\":[";
    return slice_is(text, "{") ||
           (slice_starts(text, "{") &&
            slice_is(slice_from(text, text.length - MIN(text.length, strlen(chunk))), chunk));
}

bool documents_take_line(Documents *documents, Slice line)
{
    Slice text = slice_trim(line);
    size_t indent = text.length ? (size_t)(text.data - line.data) : 0;
    Buffer *held = &documents->held;
    /* A record that was cut off must not swallow those that follow. */
    if (held->length && slice_starts(text, "{") && indent <= documents->indent &&
        !slice_starts(text, "{\"kind\""))
        release(documents);
    if (!held->length)
        documents->indent = indent;
    if (held->length || opens_record(text)) {
        documents->depth = (held->length ? documents->depth : 0) + change_in_depth(text);
        buffer_add_slice(held, text);
        if (documents->depth <= 0)
            release(documents);
        return true;
    }
    Slice inside = slice_trim(slice_from(text, 1));
    if (slice_starts(text, "[") && (!inside.length || slice_starts(inside, "{"))) {
        documents->in_array = true;
        text = inside;
    }
    if (!documents->in_array)
        return false;
    take_elements(documents, text);
    return true;
}
