/* A recording, read back. */
#ifndef CDCSCOPE_SOURCE_RECORDING_SOURCE_H
#define CDCSCOPE_SOURCE_RECORDING_SOURCE_H

#include "source/source.h"

Source *recording_source_open(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
