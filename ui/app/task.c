#include "ui/app/task.h"

static void run(void *argument, Wakeup *cancel)
{
    ViewTask *task = argument;
    task->observer = (Observer){.cancel = cancel};
    task->succeeded = task->work(task);
}

void task_start(ViewTask *task, bool (*work)(ViewTask *task), Wakeup *done)
{
    task_cancel(task);
    *task = (ViewTask){.work = work, .started = clock_ms()};
    task->thread = thread_start(run, task, done);
}

bool task_collect(ViewTask *task)
{
    if (!task->thread || !thread_is_done(task->thread))
        return false;
    thread_finish(task->thread);
    task->thread = NULL;
    return true;
}

void task_interrupt(ViewTask *task)
{
    thread_finish(task->thread);
    task->thread = NULL;
}

void task_cancel(ViewTask *task)
{
    task_interrupt(task);
    error_clear(&task->error);
}
