/* The table of source kinds, and which of them some options name. */
#ifndef CDCSCOPE_SOURCE_KINDS_H
#define CDCSCOPE_SOURCE_KINDS_H

#include "source/source.h"

/* NULL past the last. */
const SourceKind *source_kind_at(size_t index);
/* Looks into a file to tell. */
const SourceKind *source_kind_of(const SourceOptions *options, Error *error);
/* The same for a caller that does not care why a file cannot be opened. */
bool source_kind_is_server(const SourceOptions *options);
/* Checks that the source is there, and holds nothing on it yet. The strings of `options` must
 * outlive the source. */
Source *source_open(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
