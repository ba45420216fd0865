#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/viewer_options.h"
#include "learn/player.h"
#include "learn/syllabus.h"

#include "ui/tutor.h"

#include <strings.h>
#include <unistd.h>

/* Which lessons to go through. */
typedef struct Course {
    const char *path; /* of a teacher's file, which is then the only one */
    size_t number;    /* otherwise the one that is open */
    size_t last;
    Engine engine;
} Course;

static bool load(const Course *course, Lesson *lesson, Error *error)
{
    return course->path ? syllabus_load_file(course->path, course->engine, lesson, error)
                        : syllabus_load(course->number, course->engine, lesson, error);
}

static bool list_lessons(Error *error)
{
    bool sound = true;
    for (size_t number = 1; sound && number <= syllabus_count(); number++) {
        Lesson lesson = {0};
        sound = syllabus_load(number, ENGINE_SQLITE, &lesson, error);
        if (sound)
            printf("%2zu  %s%s\n", number, lesson.title,
                   lesson.needs_postgres ? " (needs PostgreSQL)" : "");
        lesson_free(&lesson);
    }
    return sound;
}

static bool rehearse_one(const Course *course, Error *error)
{
    Lesson lesson = {0};
    Report transcript = {0};
    bool passed = load(course, &lesson, error);
    if (passed) {
        report_add(&transcript, TONE_HEADING, "%s%s",
                   course->path ? "" : label_format("Lesson %zu: ", course->number).text,
                   lesson.title);
        passed = player_rehearse(&lesson, &transcript, error);
        report_gap(&transcript);
    }
    console_print_report(stdout, &transcript);
    report_free(&transcript);
    lesson_free(&lesson);
    return passed;
}

/* One lesson that cannot run does not hide how the others do. */
static bool rehearse(Course *course, Error *error)
{
    if (course->number == course->last)
        return rehearse_one(course, error);
    StringList failed = {0};
    for (; course->number <= course->last; course->number++)
        if (!rehearse_one(course, error)) {
            console_print_error(error);
            error_clear(error);
            string_list_add(&failed, xformat("%zu", course->number));
        }
    char *numbers = string_list_join(&failed, ", ");
    bool passed =
        !failed.count || FAIL(error, "these lessons did not run to their end: %s", numbers);
    free(numbers);
    string_list_free(&failed);
    return passed;
}

static bool teach_one(const Course *course, const ViewerOptions *options, Tutorial *tutorial,
                      Error *error)
{
    Lesson lesson = {0};
    tutorial->lesson = &lesson;
    tutorial->lab = load(course, &lesson, error) ? player_open_lab(&lesson, error) : NULL;
    bool taught = tutorial->lab && tutor_run(*options, tutorial, error);
    lab_close(tutorial->lab);
    lesson_free(&lesson);
    tutorial->lesson = NULL;
    return taught;
}

static bool teach(Course *course, const Arguments *arguments, Error *error)
{
    ViewerOptions options;
    Tutorial tutorial = {
        .number = course->path ? 0 : course->number, .count = syllabus_count(), .goes_on = true};
    bool taught = viewer_options_read(arguments, &options, error);
    while (taught && tutorial.goes_on) {
        course->number = tutorial.number;
        taught = teach_one(course, &options, &tutorial, error);
    }
    if (!taught && error->hint && !course->path)
        error_hint(error, "%s \"cdcscope learn list\" shows which lessons need no server.",
                   error->hint);
    return taught;
}

static bool choose_course(const char *operand, Course *course, Error *error)
{
    uint64_t number = 0;
    if (!operand)
        return true;
    if (!slice_to_number(slice_of(operand), &number))
        course->path = operand;
    else if (number < 1 || number > syllabus_count())
        return USAGE(error, "there is no lesson %s: they are numbered from 1 to %zu", operand,
                     syllabus_count());
    course->number = course->last = number;
    return true;
}

ExitStatus run_learn(Arguments *arguments, Error *error)
{
    const char *operand = arguments_first_operand(arguments);
    if (operand && strcasecmp(operand, "list") == 0)
        return status_of(list_lessons(error));
    Course course = {.number = 1,
                     .last = syllabus_count(),
                     .engine = arguments->postgres ? ENGINE_POSTGRES : ENGINE_SQLITE};
    return status_of(
        choose_course(operand, &course, error) &&
        (isatty(STDOUT_FILENO) ? teach(&course, arguments, error) : rehearse(&course, error)));
}
