/* A recording, read back. */
#ifndef CDCSCOPE_SOURCE_FILE_RECORDING_H
#define CDCSCOPE_SOURCE_FILE_RECORDING_H

#include "source/source.h"

Source *recording_source_open(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
