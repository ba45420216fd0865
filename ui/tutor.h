/* The viewer on a lab, with a panel for the demo's traffic or for a lesson. */
#ifndef CDCSCOPE_UI_TUTOR_H
#define CDCSCOPE_UI_TUTOR_H

#include "learn/lab.h"
#include "ui/viewer.h"

/* It borrows everything. */
typedef struct Tutorial {
    Lab *lab;
    const Lesson *lesson; /* NULL for the demo */
    size_t number;        /* of the lesson, from 1; 0 for a teacher's own */
    size_t count;
    const char *greeting; /* may be NULL */
    bool goes_on;         /* set if the learner asked for the lesson that `number` then names */
    size_t first_step;    /* likewise */
} Tutorial;

bool tutor_run(ViewerOptions options, Tutorial *tutorial, Error *error);

#endif
