#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "replica/apply.h"

static bool check_arguments(const Arguments *arguments, ApplyOptions *options, Error *error)
{
    Filter *filter = NULL;
    if (!arguments->target || !*arguments->target)
        return USAGE(error, "apply needs --target FILE");
    if (arguments->consume && !arguments->yes)
        return USAGE(error,
                     "--consume needs --yes, because the source will forget what was applied");
    bool valid = arguments_stream_options(arguments, &options->stream, error) &&
                 arguments_filter(arguments, &filter, error) &&
                 (!arguments->consume || arguments_allow_writing(arguments, "consume", error));
    filter_free(filter);
    return valid;
}

ExitStatus run_apply(Arguments *arguments, Error *error)
{
    ApplyOptions options = {.target = arguments->target,
                            .typed_filter = arguments->filter,
                            .resync = arguments->resync,
                            .consume = arguments->consume};
    Source *source = check_arguments(arguments, &options, error)
                         ? arguments_open_source(arguments, error)
                         : NULL;
    if (!source)
        return STATUS_FAILED;
    /* A connector's table lists have joined the filter by now. */
    options.filter = arguments->filter;
    Observer observer = console_observer();
    ApplyOutcome outcome = {0};
    bool done = apply_run(source, &options, &observer, &outcome, error);
    source_close(source);
    if (done || outcome.transactions)
        printf("applied %s with %s%s%s\n", label_plural(outcome.transactions, "transaction").text,
               label_plural(outcome.changes, "change").text,
               *outcome.position.text ? "; the replica is at " : "", outcome.position.text);
    return status_of(done);
}
