/* Runs the demo's traffic or a lesson on a thread of its own, so that a screen never waits. */
#ifndef CDCSCOPE_LEARN_GUIDE_H
#define CDCSCOPE_LEARN_GUIDE_H

#include "learn/player.h"

typedef struct Guide Guide;

typedef enum GuideRequest {
    GUIDE_NEXT, /* in the demo: pause, and commit one transaction */
    GUIDE_HINT,
    GUIDE_ANSWER, /* a letter */
    GUIDE_SUBSCRIBER_SQL,
    GUIDE_PAUSE, /* or resume */
    GUIDE_SQL,
    GUIDE_APPLY,
    GUIDE_SNAPSHOT,
} GuideRequest;

/* How things stand. It starts zeroed and owns its parts. */
typedef struct GuideView {
    Report recap; /* stands above the text where there is room */
    Report text;
    Report answer; /* to the learner's last statement or command */
    size_t step;
    StepState state;
    bool shows_solution;
    bool has_objection;
    bool is_finished;
    bool is_paused;
    Seat seat; /* where GUIDE_SQL runs */
    uint64_t requests_done;
} GuideView;

/* With no lesson it runs the traffic of a lab from shop_open(). Borrows both, and raises `news`
 * whenever there is a new view. */
Guide *guide_start(Lab *lab, const Lesson *lesson, size_t first_step, Wakeup *news);
void guide_stop(Guide *guide);
/* Requests are carried out in order. `text` is copied, and may be NULL. */
void guide_ask(Guide *guide, GuideRequest request, const char *text);
/* Replaces `view` if there is a newer one. */
bool guide_take_view(Guide *guide, GuideView *view);
/* Whether `view` is from before the last request was carried out. */
bool guide_is_busy(const Guide *guide, const GuideView *view);
void guide_view_free(GuideView *view);

#endif
