#include "learn/syllabus.h"

#include "base/buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static size_t count_texts(const char *const *texts)
{
    size_t count = 0;
    while (texts[count])
        count++;
    return count;
}

size_t syllabus_count(void)
{
    return count_texts(lesson_texts);
}

/* The first text is how each of them starts. */
bool syllabus_load_incident(uint64_t seed, Lesson *lesson, Error *error)
{
    size_t count = MAX(count_texts(incident_texts + 1), 1);
    char *text = xformat("title: Seed %" PRIu64 "\n%s%s", seed, incident_texts[0],
                         incident_texts[1 + seed % count]);
    bool loaded = lesson_parse(slice_of(text), ENGINE_POSTGRES, lesson, error);
    free(text);
    return loaded;
}

bool syllabus_load(size_t number, Engine engine, Lesson *lesson, Error *error)
{
    return lesson_parse(slice_of(lesson_texts[number - 1]), engine, lesson, error);
}

bool syllabus_load_file(const char *path, Engine engine, Lesson *lesson, Error *error)
{
    FILE *file = fopen(path, "r");
    Buffer text = {0};
    char *room = buffer_reserve(&text, MAX_LESSON_SIZE + 1);
    text.length = file ? fread(room, 1, MAX_LESSON_SIZE + 1, file) : 0;
    bool loaded = file && !ferror(file);
    if (!loaded) {
        error_set(error, ERROR_FAILED, "could not read lesson \"%s\": %s", path, strerror(errno));
        error_hint(error, "\"cdcscope learn list\" shows the lessons that are built in.");
    } else if (!lesson_parse(buffer_slice(&text), engine, lesson, error)) {
        replace_string(&error->message, xformat("invalid lesson \"%s\": %s", path, error->message));
        loaded = false;
    }
    if (file)
        fclose(file);
    buffer_free(&text);
    return loaded;
}
