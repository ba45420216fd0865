/* Asking for a password as psql does. */
#ifndef CDCSCOPE_CLI_PASSWORD_H
#define CDCSCOPE_CLI_PASSWORD_H

#include "cli/options.h"

void arguments_prompt_for_password(Arguments *arguments);
/* After a failure: true if it was for want of a password, and the user has now typed one. */
bool arguments_ask_password(Arguments *arguments, Error *error);

#endif
