/* Taking the source from its consumer's configuration: --connector and --subscription. */
#ifndef CDCSCOPE_CLI_CONSUMER_H
#define CDCSCOPE_CLI_CONSUMER_H

#include "cli/options.h"

/* Fills in what the flags left open. Does nothing without those options, or a second time. */
bool arguments_follow_consumer(Arguments *arguments, Error *error);

#endif
