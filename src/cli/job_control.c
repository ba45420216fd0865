#include "cli/job_control.h"

#include "base/signals.h"
#include "base/thread.h"

#include <signal.h>

struct JobControl {
    Suspension *suspension;
    Wakeup signalled;
    Signals *signals;
    Thread *thread;
};

static void stop_when_told(void *argument, Wakeup *cancel)
{
    JobControl *control = argument;
    while (!wakeup_is_raised(cancel)) {
        wakeup_wait(cancel, &control->signalled, -1);
        wakeup_lower(&control->signalled);
        if (signals_take(control->signals, SIGTSTP))
            suspension_stop_process(control->suspension);
    }
}

JobControl *job_control_start(Suspension *suspension)
{
    static const int watched[] = {SIGTSTP, 0};
    JobControl *control = xcalloc(1, sizeof *control);
    control->suspension = suspension;
    wakeup_init(&control->signalled);
    control->signals = signals_watch(watched, &control->signalled);
    control->thread = thread_start(stop_when_told, control, NULL);
    return control;
}

void job_control_finish(JobControl *control)
{
    if (!control)
        return;
    thread_finish(control->thread);
    signals_release(control->signals);
    wakeup_destroy(&control->signalled);
    free(control);
}
