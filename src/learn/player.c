#include "learn/player.h"

#include "base/timestamp.h"

enum {
    /* A check may be about another process, such as a subscription's worker. */
    CHECK_PATIENCE_MS = 10000,
    PROBE_PATIENCE_MS = 3000,
    CHECK_INTERVAL_MS = 100
};

static const Step *step_of(const Player *player)
{
    return &player->lesson->steps.items[player->index];
}

static bool perform_tasks(Lab *lab, const Tasks *tasks, Report *report, Error *error)
{
    Report unseen = {0};
    bool done = true;
    for (size_t i = 0; done && i < tasks->count; i++) {
        task_describe(&tasks->items[i], report ? report : &unseen);
        done = lab_perform(lab, &tasks->items[i], report ? report : &unseen, error);
    }
    report_free(&unseen);
    return done;
}

Lab *player_open_lab(const Lesson *lesson, Error *error)
{
    Lab *lab = lab_open(lesson->engine, error);
    if (!lab)
        return NULL;
    if (perform_tasks(lab, &lesson->setup.tasks, NULL, error) && lab_capture(lab, error))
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
    if (!perform_tasks(player->lab, &step->faults, NULL, &player->failure))
        player->state = STEP_FAILED;
    else if (step->waits)
        player->state = STEP_WAITING;
    else if (step->question)
        player->state = STEP_ASKING;
    else if (step->tasks.count || step->check.sql)
        player->state = STEP_READY;
}

void player_free(Player *player)
{
    report_free(&player->result);
    error_clear(&player->failure);
    replace_string(&player->objection, NULL);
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

/* Writes on the publisher, and sees whether the subscriber comes to agree. */
static bool probe_passes(Player *player, int patience_ms, Wakeup *cancel)
{
    Error error = {0};
    bool has_written = lab_sql(player->lab, SEAT_SECOND, step_of(player)->probe, NULL, &error);
    bool agrees = false;
    for (int64_t deadline = clock_ms() + patience_ms;
         has_written && !agrees && clock_ms() < deadline && !wakeup_is_raised(cancel);) {
        wakeup_wait(cancel, NULL, 3 * CHECK_INTERVAL_MS);
        error_clear(&error);
        agrees = lab_verify(player->lab, &error);
    }
    replace_string(&player->objection,
                   error.message
                       ? xformat("Not yet: %s%s.",
                                 has_written ? "" : "the application cannot write: ", error.message)
                       : NULL);
    error_clear(&error);
    return agrees;
}

static void run_step(Player *player, Wakeup *cancel)
{
    const Step *step = step_of(player);
    replace_string(&player->objection, NULL);
    bool passed = perform_tasks(player->lab, &step->tasks, &player->result, &player->failure) &&
                  await_check(player, cancel, &player->failure) &&
                  (!step->probe || probe_passes(player, CHECK_PATIENCE_MS, cancel) ||
                   FAIL(&player->failure, "the solution does not work"));
    player->state = passed ? STEP_PASSED : STEP_FAILED;
}

Player player_start(const Lesson *lesson, Lab *lab, size_t first, Wakeup *cancel)
{
    Player player = {lesson, lab};
    for (enter_step(&player, 0); player.index < first && !wakeup_is_raised(cancel);
         enter_step(&player, player.index + 1))
        if (player.state < STEP_PASSED)
            run_step(&player, cancel);
    return player;
}

void player_hint(Player *player)
{
    player->hints_shown = MIN(player->hints_shown, step_of(player)->hints.count) + 1;
}

void player_answer(Player *player, size_t choice, Wakeup *cancel)
{
    const Step *step = step_of(player);
    if (player->state != STEP_ASKING || choice >= step->choices.count)
        return;
    if (step->choices.items[choice] != step->right_choice) {
        replace_string(&player->objection,
                       xformat("It is not %c. Think again.", (char)('a' + choice)));
        return;
    }
    player->is_answered = true;
    run_step(player, cancel);
}

void player_next(Player *player, Wakeup *cancel)
{
    const Step *step = step_of(player);
    if (player->state == STEP_WAITING && step->probe)
        player->state =
            probe_passes(player, PROBE_PATIENCE_MS, cancel) ? STEP_PASSED : STEP_WAITING;
    else if (player->state == STEP_WAITING && player->hints_shown <= step->hints.count)
        player_hint(player);
    else if (player->state == STEP_WAITING || player->state == STEP_READY)
        run_step(player, cancel);
    else if (player->state >= STEP_PASSED && !player_is_finished(player))
        enter_step(player, player->index + 1);
}

static char *find_miss(Player *player)
{
    const Tasks *misses = &step_of(player)->misses;
    char *found = NULL;
    for (size_t i = 0; !found && i < misses->count; i++) {
        Rows rows = {0};
        Error ignored = {0};
        if (lab_sql(player->lab, misses->items[i].seat, misses->items[i].sql, &rows, &ignored) &&
            rows.cells.count && rows.cells.items[0])
            found = xformat("%s Press , to start again.", rows.cells.items[0]);
        error_clear(&ignored);
        rows_free(&rows);
    }
    return found;
}

void player_poll(Player *player)
{
    /* A check may name what the learner has yet to create, and must not abort their transaction. */
    if (player->state != STEP_WAITING || step_of(player)->probe ||
        lab_in_transaction(player->lab, player_seat(player)))
        return;
    Error ignored = {0};
    /* The learner may act between the two, so what could refute the check comes second. */
    bool holds = check_holds(player, &ignored);
    replace_string(&player->objection, find_miss(player));
    if (holds && !player->objection)
        player->state = STEP_PASSED;
    error_clear(&ignored);
}

Seat player_seat(const Player *player)
{
    const Step *step = step_of(player);
    return step->waits && !step->probe ? step->tasks.items[0].seat : SEAT_SOURCE;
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
    if (step->question)
        report_add(report, TONE_NOTE, "%s %s", step->question, step->right_choice);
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
        report_add(report, TONE_GOOD, "%s%s", player->is_answered ? "Right. " : "",
                   step->conclusion);
}

void player_describe(const Player *player, Report *report)
{
    const Step *step = step_of(player);
    if (player->state >= STEP_PASSED) {
        describe_result(player, report);
        return;
    }
    report_add(report, TONE_TEXT, "%s", step->text);
    bool shows_solution = player->hints_shown > step->hints.count;
    for (size_t i = 0; i < MIN(player->hints_shown, step->hints.count); i++)
        report_add(report, TONE_NOTE, "Hint: %s", step->hints.items[i]);
    for (size_t i = 0; (!step->waits || shows_solution) && i < step->tasks.count; i++)
        task_describe(&step->tasks.items[i], report);
    if (step->question)
        report_add(report, TONE_HEADING, "%s", step->question);
    for (size_t i = 0; i < step->choices.count; i++)
        report_add(report, TONE_TEXT, "  %c) %s", (char)('a' + i), step->choices.items[i]);
    if (player->objection)
        report_add(report, TONE_WARNING, "%s", player->objection);
}

static bool rehearse_step(Player *player, Report *report, Error *error)
{
    const Step *step = step_of(player);
    player_poll(player);
    if (step->waits && player->state == STEP_PASSED)
        return FAIL(error, "line %zu: the step waits for what is true already", step->line);
    report_gap(report);
    if (player->state < STEP_PASSED) {
        if (!result_repeats_text(step))
            report_add(report, TONE_TEXT, "%s", step->text);
        if (step->question)
            report_add(report, TONE_TEXT, "%s %s", step->question, step->right_choice);
        run_step(player, NULL);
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
