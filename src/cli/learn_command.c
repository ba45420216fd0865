#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/viewer_options.h"
#include "learn/player.h"
#include "learn/syllabus.h"

#include "base/timestamp.h"
#include "ui/tutor.h"

#include <strings.h>
#include <unistd.h>

/* Which lessons to go through. */
typedef struct Course {
    const char *path; /* of a teacher's file, which is then the only one */
    size_t number;    /* otherwise the one that is open */
    size_t last;
    Engine engine;
    bool is_incident;
    uint64_t seed;
} Course;

static bool load(const Course *course, Lesson *lesson, Error *error)
{
    if (course->is_incident)
        return syllabus_load_incident(course->seed, lesson, error);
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
                   !course->number ? "" : label_format("Lesson %zu: ", course->number).text,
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

/* Past a lesson that cannot start, in the direction that the learner was going, or else back. */
static void skip_lesson(Tutorial *tutorial, size_t last_taught, char **greeting, Error *error)
{
    replace_string(greeting, xformat("Skipped to here: %s. %s", error->message,
                                     error->hint ? error->hint : ""));
    error_clear(error);
    tutorial->number += tutorial->number > last_taught ? 1 : SIZE_MAX;
    if (tutorial->number < 1 || tutorial->number > tutorial->count)
        tutorial->number = last_taught;
}

static bool teach(Course *course, const Arguments *arguments, Error *error)
{
    ViewerOptions options;
    Tutorial tutorial = {.number = course->number, .count = syllabus_count(), .goes_on = true};
    char *greeting = NULL;
    size_t last_taught = tutorial.number;
    bool is_sound = viewer_options_read(arguments, &options, error);
    while (is_sound && tutorial.goes_on) {
        Lesson lesson = {0};
        course->number = tutorial.number;
        Lab *lab = load(course, &lesson, error) ? player_open_lab(&lesson, error) : NULL;
        if (!lab && tutorial.number != last_taught) {
            skip_lesson(&tutorial, last_taught, &greeting, error);
        } else {
            last_taught = tutorial.number;
            tutorial = (Tutorial){lab,
                                  &lesson,
                                  tutorial.number,
                                  tutorial.count,
                                  greeting,
                                  .first_step = tutorial.first_step};
            is_sound = lab && tutor_run(options, &tutorial, error);
            replace_string(&greeting, NULL);
        }
        lab_close(lab);
        lesson_free(&lesson);
    }
    return is_sound;
}

static bool choose_course(const Arguments *arguments, Course *course, Error *error)
{
    enum {
        SEEDS = 10000
    };
    const char *operand = arguments_first_operand(arguments);
    const char *seed = arguments->operand_count > 1 ? arguments->operands[1] : NULL;
    uint64_t number = 0;
    if (!operand)
        return true;
    course->is_incident = strcasecmp(operand, "incident") == 0;
    course->seed = (uint64_t)timestamp_now() % SEEDS;
    if (seed && !course->is_incident)
        return USAGE(error, "too many arguments");
    if (seed && !slice_to_number(slice_of(seed), &course->seed))
        return USAGE(error, "invalid seed \"%s\": it must be a number", seed);
    if (course->is_incident)
        number = 0;
    else if (!slice_to_number(slice_of(operand), &number))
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
        choose_course(arguments, &course, error) &&
        (isatty(STDOUT_FILENO) ? teach(&course, arguments, error) : rehearse(&course, error)));
}
