/* The viewer, as the command line sees it. */
#ifndef CDCSCOPE_UI_VIEWER_H
#define CDCSCOPE_UI_VIEWER_H

#include "ui/app/options.h"

/* Takes ownership of `source`. That may be NULL where `error` asks the user to choose one.
 * Returns when the user quits, and fails if the source could never be read. */
bool viewer_run(const ViewerOptions *options, Source *source, Error *error);

#endif
