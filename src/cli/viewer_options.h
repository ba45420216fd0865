/* What every command that opens the viewer takes from the arguments and the environment. */
#ifndef CDCSCOPE_CLI_VIEWER_OPTIONS_H
#define CDCSCOPE_CLI_VIEWER_OPTIONS_H

#include "cli/options.h"
#include "ui/viewer.h"

/* Leaves the source and the filter to the caller. */
bool viewer_options_read(const Arguments *arguments, ViewerOptions *options, Error *error);

#endif
