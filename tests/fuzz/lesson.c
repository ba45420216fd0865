/* Input: a lesson file. What is accepted must hold all that the player relies on. */
#include "learn/lesson.h"
#include "tests/support/properties.h"

static void require_sound_task(const Lesson *lesson, const Task *task)
{
    REQUIRE(task->kind <= TASK_ADVANCE_ALL && task->seat < SEAT_COUNT);
    REQUIRE(task->kind != TASK_SQL || (task->sql && *task->sql));
    REQUIRE(task->seat != SEAT_SUBSCRIBER || lesson->engine == ENGINE_POSTGRES);
}

static void require_playable(const Lesson *lesson)
{
    REQUIRE(lesson->title && *lesson->title && lesson->steps.count);
    REQUIRE(!lesson->needs_postgres || lesson->engine == ENGINE_POSTGRES);
    for (size_t i = 0; i < lesson->setup.tasks.count; i++)
        require_sound_task(lesson, &lesson->setup.tasks.items[i]);
    for (size_t i = 0; i < lesson->steps.count; i++) {
        const Step *step = &lesson->steps.items[i];
        REQUIRE(step->text && *step->text);
        REQUIRE(!step->waits ||
                (step->hints.count && step->tasks.count && (step->check.sql || step->probe)));
        REQUIRE(!step->question || step->right_choice);
        for (size_t j = 0; j < step->tasks.count; j++)
            require_sound_task(lesson, &step->tasks.items[j]);
        if (step->check.sql)
            require_sound_task(lesson, &step->check);
    }
}

static void parse_for(Engine engine, Slice text)
{
    Lesson lesson;
    Error error = {0};
    if (lesson_parse(text, engine, &lesson, &error))
        require_playable(&lesson);
    else
        REQUIRE(error.message);
    lesson_free(&lesson);
    error_clear(&error);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    parse_for(ENGINE_SQLITE, (Slice){data, size});
    parse_for(ENGINE_POSTGRES, (Slice){data, size});
    return 0;
}
