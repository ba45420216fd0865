/* A PostgreSQL logical slot, read through a temporary copy so that the slot itself is untouched. */
#ifndef CDCSCOPE_SOURCE_SLOT_SLOT_H
#define CDCSCOPE_SOURCE_SLOT_SLOT_H

#include "source/source.h"

Source *slot_source_open(const SourceOptions *options, Wakeup *cancel, Error *error);
/* To the database of the slot that the options name, whatever state the slot is in. */
struct Connection *slot_source_connect(const SourceOptions *options, Wakeup *cancel, Error *error);

#endif
