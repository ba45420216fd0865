/* A file or a pipe that another program wrote a stream to. */
#ifndef CDCSCOPE_SOURCE_FILE_CAPTURE_H
#define CDCSCOPE_SOURCE_FILE_CAPTURE_H

#include "source/source.h"

Source *capture_source_open(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
