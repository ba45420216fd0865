/* Ctrl-Z, put off until whoever holds something on a source has let go of it. Any thread may
 * use a suspension, and every function accepts NULL. */
#ifndef CDCSCOPE_BASE_SUSPENSION_H
#define CDCSCOPE_BASE_SUSPENSION_H

#include "base/wakeup.h"

typedef struct Suspension Suspension;

Suspension *suspension_create(void);
void suspension_free(Suspension *suspension);

/* Until it is released, a stop first raises `interrupt` and waits. Both may be repeated. */
void suspension_hold(Suspension *suspension, Wakeup *interrupt);
void suspension_release(Suspension *suspension, Wakeup *interrupt);
/* For one that was interrupted and has let go: returns once the process has been continued. */
void suspension_sit_out(Suspension *suspension);
/* Stops the process as Ctrl-Z does, and returns when it is continued. SIGTSTP must be blocked. */
void suspension_stop_process(Suspension *suspension);

#endif
