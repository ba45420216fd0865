#include "learn/player.h"

#include "base/timestamp.h"

enum {
    /* A check may be about another process, such as a subscription's worker. */
    CHECK_PATIENCE_MS = 10000,
    CHECK_INTERVAL_MS = 100
};

static const Step *step_of(const Player *player)
{
    return &player->lesson->steps.items[player->index];
}

static bool perform_tasks(Lab *lab, const Step *step, Report *report, Error *error)
{
    for (size_t i = 0; i < step->tasks.count; i++)
        if (!lab_perform(lab, &step->tasks.items[i], report, error))
            return false;
    return true;
}

Lab *player_open_lab(const Lesson *lesson, Error *error)
{
    Lab *lab = lab_open(lesson->engine, error);
    if (!lab)
        return NULL;
    Report ignored = {0};
    bool ready = perform_tasks(lab, &lesson->setup, &ignored, error) && lab_capture(lab, error);
    report_free(&ignored);
    if (ready)
        return lab;
    replace_string(&error->message, xformat("could not set the lesson up: %s", error->message));
    lab_close(lab);
    return NULL;
}

static void enter_step(Player *player, size_t index)
{
    player_free(player);
    *player = (Player){player->lesson, player->lab, index};
    const Step *step = step_of(player);
    player->state = STEP_PASSED;
    if (step->waits)
        player->state = STEP_WAITING;
    else if (step->tasks.count || step->check.sql)
        player->state = STEP_READY;
}

Player player_start(const Lesson *lesson, Lab *lab)
{
    Player player = {lesson, lab};
    enter_step(&player, 0);
    return player;
}

void player_free(Player *player)
{
    report_free(&player->result);
    error_clear(&player->failure);
}

static bool check_holds(Player *player, Error *error)
{
    const Task *check = &step_of(player)->check;
    Rows rows = {0};
    bool holds = !check->sql || (lab_sql(player->lab, check->seat, check->sql, &rows, error) &&
                                 rows_say_true(&rows));
    rows_free(&rows);
    return holds;
}

static bool await_check(Player *player, Wakeup *cancel, Error *error)
{
    bool may_lag = player->lesson->engine == ENGINE_POSTGRES;
    for (int64_t deadline = clock_ms() + CHECK_PATIENCE_MS; !check_holds(player, error);) {
        if (error->message)
            return false;
        if (!may_lag || clock_ms() > deadline || wakeup_is_raised(cancel)) {
            error_set(error, ERROR_FAILED, "the result is not what this step expects");
            error_detail(error, "This is not true: %s", step_of(player)->check.sql);
            return false;
        }
        wakeup_wait(cancel, NULL, CHECK_INTERVAL_MS);
    }
    return true;
}

bool player_is_finished(const Player *player)
{
    return player->index + 1 == player->lesson->steps.count && player->state >= STEP_PASSED;
}

void player_next(Player *player, Wakeup *cancel)
{
    if (player->state == STEP_WAITING && !player->shows_hint)
        player->shows_hint = true;
    else if (player->state < STEP_PASSED)
        player->state =
            perform_tasks(player->lab, step_of(player), &player->result, &player->failure) &&
                    await_check(player, cancel, &player->failure)
                ? STEP_PASSED
                : STEP_FAILED;
    else if (!player_is_finished(player))
        enter_step(player, player->index + 1);
}

void player_poll(Player *player)
{
    /* The check may name what the learner has yet to create, and must not abort their transaction.
     */
    Error ignored = {0};
    if (player->state == STEP_WAITING && !lab_in_transaction(player->lab, player_seat(player)) &&
        check_holds(player, &ignored))
        player->state = STEP_PASSED;
    error_clear(&ignored);
}

Seat player_seat(const Player *player)
{
    const Step *step = step_of(player);
    return step->waits ? step->tasks.items[0].seat : SEAT_SOURCE;
}

static bool result_repeats_text(const Step *step)
{
    return !step->conclusion || (!step->tasks.count && !step->check.sql);
}

void player_recap(const Player *player, Report *report)
{
    const Step *step = step_of(player);
    if (player->state < STEP_PASSED || result_repeats_text(step))
        return;
    report_add(report, TONE_NOTE, "%s", step->text);
    for (size_t i = 0; !step->waits && i < step->tasks.count; i++)
        task_describe(&step->tasks.items[i], report);
    report_gap(report);
}

static void describe_result(const Player *player, Report *report)
{
    const Step *step = step_of(player);
    if (result_repeats_text(step))
        report_add(report, TONE_TEXT, "%s", step->text);
    report_add_all(report, &player->result);
    if (player->state == STEP_FAILED)
        report_add_error(report, &player->failure);
    else if (step->conclusion)
        report_add(report, TONE_GOOD, "%s", step->conclusion);
}

void player_describe(const Player *player, Report *report)
{
    const Step *step = step_of(player);
    if (player->state >= STEP_PASSED) {
        describe_result(player, report);
        return;
    }
    report_add(report, TONE_TEXT, "%s", step->text);
    if (player->shows_hint && step->hint)
        report_add(report, TONE_NOTE, "Hint: %s", step->hint);
    for (size_t i = 0; (!step->waits || player->shows_hint) && i < step->tasks.count; i++)
        task_describe(&step->tasks.items[i], report);
}

static bool rehearse_step(Player *player, Report *report, Error *error)
{
    player_poll(player);
    if (step_of(player)->waits && player->state == STEP_PASSED)
        return FAIL(error, "line %zu: the step waits for what is true already",
                    step_of(player)->line);
    player->shows_hint = true;
    report_gap(report);
    if (player->state < STEP_PASSED) {
        player_describe(player, report);
        player_next(player, NULL);
    }
    if (player->state == STEP_FAILED) {
        error_copy(error, &player->failure);
        replace_string(&error->message,
                       xformat("line %zu: %s", step_of(player)->line, error->message));
        return false;
    }
    player_describe(player, report);
    return true;
}

bool player_rehearse(const Lesson *lesson, Report *report, Error *error)
{
    Lab *lab = player_open_lab(lesson, error);
    if (!lab)
        return false;
    Player player = {lesson, lab};
    bool passed = true;
    for (size_t i = 0; passed && i < lesson->steps.count; i++) {
        enter_step(&player, i);
        passed = rehearse_step(&player, report, error);
    }
    player_free(&player);
    lab_close(lab);
    return passed;
}
