/* Any SQLite database, with nothing installed in it: its commits from now on, found by comparing
 * its pages with a private copy. */
#ifndef CDCSCOPE_SOURCE_WATCH_WATCH_H
#define CDCSCOPE_SOURCE_WATCH_WATCH_H

#include "source/source.h"

Source *watch_source_open(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
