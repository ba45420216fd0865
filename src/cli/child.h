/* The user's command, with the streams and signals that it would have had without us. */
#ifndef CDCSCOPE_CLI_CHILD_H
#define CDCSCOPE_CLI_CHILD_H

#include "base/error.h"

/* Waits for it, and gives its status as a shell does. That is 126 or 127, with an error, if it
 * could not be started. `words` ends in NULL. */
int child_run(char *const *words, Error *error);

#endif
