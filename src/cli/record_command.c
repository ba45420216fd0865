#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "export/dump.h"
#include "source/name_check.h"

#include <sys/stat.h>

static bool check_output(const Arguments *arguments, DumpOptions *options, Error *error)
{
    struct stat output;
    struct stat input;
    if (stat(arguments->output, &output) != 0)
        return true;
    if (arguments->source.path && stat(arguments->source.path, &input) == 0 &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        return FAIL(error, "cannot record \"%s\" over itself", arguments->output);
    /* Together with --snapshot, --force has been given for another reason. */
    options->replaces =
        arguments->source.force && !arguments->source.snapshot && S_ISREG(output.st_mode);
    if (options->replaces)
        return true;
    error_set(error, ERROR_FAILED, "file \"%s\" already exists", arguments->output);
    error_hint(error, "Choose another name%s.",
               arguments->source.force ? "" : ", or pass --force to replace it");
    return false;
}

ExitStatus run_record(Arguments *arguments, Error *error)
{
    DumpOptions options = {.only = OFFSET_NONE};
    if (!arguments->output)
        return status_of(USAGE(error, "record needs -o FILE"));
    if (!arguments_mask(arguments, &options.mask, error))
        return STATUS_USAGE;
    const char *typed_filter = arguments->filter;
    Source *source = arguments_open_source(arguments, error);
    if (!source || !arguments_filter(arguments, &options.filter, error) ||
        !check_output(arguments, &options, error)) {
        source_close(source);
        filter_free(options.filter);
        return STATUS_FAILED;
    }
    Observer observer = console_observer_for(&options.mask);
    bool checks_first = source->options.follow && source->ops->list_tables;
    if (typed_filter && checks_first)
        name_check_report(typed_filter, NULL, source, &observer);
    Walk walk = walk_start(
        source,
        (StreamOptions){.index_rows = dump_needs_recall(&options), .interest.in_schema = true},
        &observer);
    DumpCounts counts = {0};
    bool done = dump_recording(&walk, &options, arguments->output, &counts, error);
    if (typed_filter && !checks_first && done)
        name_check_after_walk(typed_filter, &walk);
    done = console_report_counts(&options, &counts, error) && done;
    done = walk_finish(&walk, error) && done;
    if (done)
        console_notice("recorded %s in \"%s\"",
                       label_plural(counts.transactions, "transaction").text, arguments->output);
    filter_free(options.filter);
    return status_of(done);
}
