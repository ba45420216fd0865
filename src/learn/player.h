/* Goes through a lesson's steps in a lab. Its calls block; guide.h runs them beside a screen. */
#ifndef CDCSCOPE_LEARN_PLAYER_H
#define CDCSCOPE_LEARN_PLAYER_H

#include "learn/lab.h"

typedef enum StepState {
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
    bool shows_hint;
    Report result;
    Error failure;
} Player;

/* A lab in which the lesson's setup has run. */
Lab *player_open_lab(const Lesson *lesson, Error *error);
Player player_start(const Lesson *lesson, Lab *lab);
void player_free(Player *player);

/* Runs a ready step, hints at and then solves a waiting one, or leaves a finished one. */
void player_next(Player *player, Wakeup *cancel);
/* Looks whether the learner has done what a waiting step asks. */
void player_poll(Player *player);
bool player_is_finished(const Player *player);
/* Where the learner's own SQL belongs in this step. */
Seat player_seat(const Player *player);
void player_describe(const Player *player, Report *report);
/* What that leaves out once the step has run: its text and its statements. */
void player_recap(const Player *player, Report *report);

/* Plays every step, solving those that wait, and adds all that a learner would see. */
bool player_rehearse(const Lesson *lesson, Report *report, Error *error);

#endif
