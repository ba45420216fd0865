/* A changelog table in a SQLite database, opened read-only. */
#ifndef CDCSCOPE_SOURCE_CHANGELOG_CHANGELOG_H
#define CDCSCOPE_SOURCE_CHANGELOG_CHANGELOG_H

#include "source/source.h"

Source *changelog_source_open(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
