/* The values that some options take, each from the table that has them. */
#ifndef CDCSCOPE_CLI_CHOICES_H
#define CDCSCOPE_CLI_CHOICES_H

#include "base/string_list.h"

/* Adds the values. `can_dump` tells that the command prints a stream, and not a report. */
typedef void ChoiceLister(StringList *values, bool can_dump);

ChoiceLister list_formats;
ChoiceLister list_input_formats;
ChoiceLister list_plugins;
ChoiceLister list_themes;
ChoiceLister list_scripts;
ChoiceLister list_views;

#endif
