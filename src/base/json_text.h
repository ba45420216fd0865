/* JSON handled as text. Row data cannot go through jansson, which rounds numbers to a double and
 * rejects the invalid UTF-8 that SQLite lets through. */
#ifndef CDCSCOPE_BASE_JSON_TEXT_H
#define CDCSCOPE_BASE_JSON_TEXT_H

#include "base/arena.h"
#include "base/buffer.h"

enum {
    JSON_MAX_DEPTH = 2000
}; /* the most that any SQLite allows */

/* Takes one valid value, with no space around it, from the front of `rest`. */
bool json_take_value(Slice *rest, Slice *value);
/* Whether `text` is exactly one valid value. */
bool json_is_valid(Slice text);

/* Steps through the members of an object or the elements of an array. */
typedef struct JsonMembers {
    Slice rest;
    char closer;
    bool started;
    bool invalid;
} JsonMembers;

JsonMembers json_members(Slice container);
/* `name` is a string with its quotes, or empty in an array. At the end, check `invalid`. */
bool json_next_member(JsonMembers *members, Slice *name, Slice *value);
size_t json_count_members(Slice container);
/* The text of a valid string. It lives in `arena` or in `string`. */
Slice json_unquote(Arena *arena, Slice string);

/* Adds a string. An invalid byte becomes U+FFFD and makes the result false. */
bool json_add_string(Buffer *out, Slice text);
/* Adds a valid value on one line, safe for a terminal. The result is as above. */
bool json_add_compact(Buffer *out, Slice value);

#endif
