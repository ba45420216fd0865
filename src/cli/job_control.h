/* Ctrl-Z outside the viewer, whatever the main thread is waiting for. */
#ifndef CDCSCOPE_CLI_JOB_CONTROL_H
#define CDCSCOPE_CLI_JOB_CONTROL_H

#include "base/suspension.h"

typedef struct JobControl JobControl;

/* Borrows `suspension`. */
JobControl *job_control_start(Suspension *suspension);
/* Accepts NULL. */
void job_control_finish(JobControl *control);

#endif
