#include "base/slice.h"

#include <ctype.h>

Slice slice_split(Slice *rest, char separator)
{
    const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
    Slice head = found ? slice_head(*rest, (size_t)(found - rest->data)) : *rest;
    *rest = slice_from(*rest, head.length + 1);
    return head;
}

Slice slice_trim(Slice slice)
{
    while (slice.length && isspace((unsigned char)slice.data[0]))
        slice = slice_from(slice, 1);
    while (slice.length && isspace((unsigned char)slice.data[slice.length - 1]))
        slice.length--;
    return slice;
}

size_t slice_find(Slice haystack, Slice needle)
{
    if (needle.length == 0)
        return 0;
    if (haystack.length < needle.length)
        return SIZE_MAX;
    const char *found = memmem(haystack.data, haystack.length, needle.data, needle.length);
    return found ? (size_t)(found - haystack.data) : SIZE_MAX;
}

bool slice_take_number(Slice *rest, uint64_t *number)
{
    size_t digits = 0;
    uint64_t sum = 0;
    for (; digits < rest->length && rest->data[digits] >= '0' && rest->data[digits] <= '9';
         digits++) {
        uint64_t digit = (uint64_t)(rest->data[digits] - '0');
        if (sum >= UINT64_MAX / 10 && sum > (UINT64_MAX - digit) / 10)
            return false;
        sum = sum * 10 + digit;
    }
    *number = sum;
    *rest = slice_from(*rest, digits);
    return digits > 0;
}

bool slice_to_number(Slice slice, uint64_t *number)
{
    return slice_take_number(&slice, number) && slice.length == 0;
}

uint64_t slice_hash(Slice slice, uint64_t seed)
{
    /* FNV-1a, then a mix so that the low bits can index a table. */
    uint64_t hash = seed ^ 0xcbf29ce484222325U;
    for (size_t i = 0; i < slice.length; i++)
        hash = (hash ^ (unsigned char)slice.data[i]) * 0x100000001b3U;
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 29);
}

char *slice_dup(Slice slice)
{
    char *copy = xcalloc(slice.length + 1, 1);
    if (slice.length)
        memcpy(copy, slice.data, slice.length);
    return copy;
}
