/* Tells the user of names in a filter that the source never had. */
#ifndef CDCSCOPE_SOURCE_NAME_CHECK_H
#define CDCSCOPE_SOURCE_NAME_CHECK_H

#include "source/walk.h"

/* `seen` has the stream's tables, and may be NULL. `source` is asked only if they do not settle it;
 * no reader may be using it. */
void name_check_report(const char *filter, RelationSet *seen, Source *source, Observer *observer);
/* The same for a walk that owns its stream, which this halts. */
void name_check_after_walk(const char *filter, Walk *walk);

#endif
