#include "cli/input.h"

#include "base/units.h"

#include <errno.h>
#include <stdio.h>

bool input_read(const char *path, size_t limit, Buffer *text, Error *error)
{
    enum {
        STEP = 64 << 10
    };
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return FAIL(error, "could not open file \"%s\": %s", path, strerror(errno));
    while (text->length <= limit && !feof(file) && !ferror(file)) {
        char *room = buffer_reserve(text, STEP);
        text->length += fread(room, 1, STEP, file);
    }
    bool read =
        !ferror(file) || FAIL(error, "could not read file \"%s\": %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    return read &&
           (text->length <= limit ||
            FAIL(error, "file \"%s\" is larger than %s", path, label_size(limit).text)) &&
           (!memchr(buffer_slice(text).data, 0, text->length) ||
            FAIL(error,
                 "file \"%s\" is not UTF-8 text: it has NUL bytes, as UTF-16 and compressed files "
                 "do",
                 path));
}
