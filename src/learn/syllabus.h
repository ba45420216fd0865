/* Finding a lesson: among those compiled in, or in a teacher's file. */
#ifndef CDCSCOPE_LEARN_SYLLABUS_H
#define CDCSCOPE_LEARN_SYLLABUS_H

#include "learn/lesson.h"

/* The files of src/learn/lessons and src/learn/incidents, then NULL. The build generates these. */
extern const char *const lesson_texts[];
extern const char *const incident_texts[];

size_t syllabus_count(void);
/* `number` counts from 1. Call lesson_free() whatever the result of these three. */
bool syllabus_load(size_t number, Engine engine, Lesson *lesson, Error *error);
bool syllabus_load_incident(uint64_t seed, Lesson *lesson, Error *error);
bool syllabus_load_file(const char *path, Engine engine, Lesson *lesson, Error *error);

#endif
