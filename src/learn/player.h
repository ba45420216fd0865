/* Goes through a lesson's steps in a lab. Its calls block; guide.h runs them beside a screen. */
#ifndef CDCSCOPE_LEARN_PLAYER_H
#define CDCSCOPE_LEARN_PLAYER_H

#include "learn/lab.h"

typedef enum StepState {
    STEP_ASKING,  /* its question comes first */
    STEP_READY,   /* shown, and not run yet */
    STEP_WAITING, /* for the learner */
    STEP_PASSED,
    STEP_FAILED,
} StepState;

/* It borrows the lesson and the lab. */
typedef struct Player {
    const Lesson *lesson;
    Lab *lab;
    size_t index;
    StepState state;
    size_t hints_shown; /* one more than there are shows the solution */
    char *objection;    /* to the learner's last try; may be NULL */
    bool is_answered;
    Report result;
    Error failure;
} Player;

/* A lab in which the lesson's setup has run. */
Lab *player_open_lab(const Lesson *lesson, Error *error);
/* Plays the steps before `first`. */
Player player_start(const Lesson *lesson, Lab *lab, size_t first, Wakeup *cancel);
void player_free(Player *player);

/* Runs a ready step, or leaves a finished one. One that waits it hints at and then solves, or if
 * that has a probe, judges. */
void player_next(Player *player, Wakeup *cancel);
void player_hint(Player *player);
/* `choice` counts from 0. The right one runs the step. */
void player_answer(Player *player, size_t choice, Wakeup *cancel);
/* Looks whether the learner has done what a waiting step asks. */
void player_poll(Player *player);
bool player_is_finished(const Player *player);
/* Where the learner's own SQL belongs in this step. */
Seat player_seat(const Player *player);
void player_describe(const Player *player, Report *report);
/* What that leaves out once the step has run: its text and its question. */
void player_recap(const Player *player, Report *report);

/* Plays every step, solving those that wait, and adds all that a learner would see. */
bool player_rehearse(const Lesson *lesson, Report *report, Error *error);

#endif
