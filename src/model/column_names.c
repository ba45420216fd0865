#include "model/column_names.h"

#include <strings.h>

/* Takes `part` from the end of `name`, with the dot before it. */
static bool take_last(Slice *name, Slice part)
{
    if (name->length < part.length || !part.length)
        return false;
    size_t start = name->length - part.length;
    if (strncasecmp(name->data + start, part.data, part.length) != 0 ||
        (start && name->data[start - 1] != '.'))
        return false;
    name->length = start - (start > 0);
    return true;
}

size_t column_names_find(const StringList *names, const Relation *relation, const Column *column)
{
    for (size_t i = 0; i < names->count; i++) {
        Slice name = slice_of(names->items[i]);
        if (!take_last(&name, column->name) && !take_last(&name, slice_of("*")))
            continue;
        if (take_last(&name, relation->name))
            take_last(&name, relation->schema);
        if (!name.length)
            return i;
    }
    return SIZE_MAX;
}
