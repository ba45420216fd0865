#include "ui/task.h"

static void run(void *argument, Wakeup *cancel)
{
    Errand *errand = argument;
    errand->observer = (Observer){.cancel = cancel};
    errand->succeeded = errand->work(errand);
}

void errand_start(Errand *errand, bool (*work)(Errand *errand), Wakeup *done)
{
    errand_cancel(errand);
    *errand = (Errand){.work = work, .started = clock_ms()};
    errand->job = job_start(run, errand, done);
}

bool errand_collect(Errand *errand)
{
    if (!errand->job || !job_is_done(errand->job))
        return false;
    job_finish(errand->job);
    errand->job = NULL;
    return true;
}

void errand_interrupt(Errand *errand)
{
    job_finish(errand->job);
    errand->job = NULL;
}

void errand_cancel(Errand *errand)
{
    errand_interrupt(errand);
    error_clear(&errand->error);
}
