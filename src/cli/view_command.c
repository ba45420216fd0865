#include "cli/commands.h"
#include "cli/open.h"
#include "cli/viewer_options.h"

#include <unistd.h>

static bool check_for_viewer(const Arguments *arguments, Error *error)
{
    Filter *filter = NULL;
    bool is_valid = arguments_filter(arguments, &filter, error);
    filter_free(filter);
    if (!is_valid || !arguments->limit)
        return is_valid;
    error_set(error, ERROR_USAGE, "option \"--limit\" does not apply to the viewer");
    error_hint(error, "\"cdcscope dump\" takes it.");
    return false;
}

ExitStatus run_view(Arguments *arguments, Error *error)
{
    if (!isatty(STDOUT_FILENO))
        return run_dump(arguments, error);
    ViewerOptions options;
    if (!viewer_options_read(arguments, &options, error) || !check_for_viewer(arguments, error))
        return STATUS_USAGE;
    const char *operand = arguments_first_operand(arguments);
    if (operand && strcmp(operand, "-") == 0 && isatty(STDIN_FILENO))
        return status_of(USAGE(error, "\"-\" reads a capture from a pipe, and this is a terminal"));
    arguments->source.follow = !arguments->source.direct;
    arguments->source.prefers_own_plugin = true;
    Source *source = arguments_open_source(arguments, error);
    if (!source && error->kind != ERROR_NEEDS_CHOICE)
        return STATUS_FAILED;
    options.source = arguments->source;
    options.filter = arguments->filter;
    return status_of(viewer_run(&options, source, error));
}
