/* Java's .properties format. */
#ifndef CDCSCOPE_PG_PROPERTIES_H
#define CDCSCOPE_PG_PROPERTIES_H

#include "base/slice.h"

#include <jansson.h>

/* An object of strings, for the caller to release. NULL if no line has a key and a value. */
json_t *properties_parse(Slice text);

#endif
