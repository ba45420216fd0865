/* Finding a lesson: among those compiled in, or in a teacher's file. */
#ifndef CDCSCOPE_LEARN_SYLLABUS_H
#define CDCSCOPE_LEARN_SYLLABUS_H

#include "learn/lesson.h"

/* The files of src/learn/lessons, then NULL. The build generates this. */
extern const char *const lesson_texts[];

size_t syllabus_count(void);
/* `number` counts from 1. Call lesson_free() whatever the result of these two. */
bool syllabus_load(size_t number, Engine engine, Lesson *lesson, Error *error);
bool syllabus_load_file(const char *path, Engine engine, Lesson *lesson, Error *error);

#endif
