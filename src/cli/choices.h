/* The values that some options take, each from the table that has them. */
#ifndef CDCSCOPE_CLI_CHOICES_H
#define CDCSCOPE_CLI_CHOICES_H

#include "base/string_list.h"

/* What a command prints. */
typedef enum Output {
    OUTPUT_REPORT,
    OUTPUT_STREAM,
    OUTPUT_VERIFICATION
} Output;

/* Adds the values. */
typedef void ChoiceLister(StringList *values, Output output);

ChoiceLister list_failures;
ChoiceLister list_formats;
ChoiceLister list_input_formats;
ChoiceLister list_plugins;
ChoiceLister list_themes;
ChoiceLister list_scripts;
ChoiceLister list_views;

#endif
