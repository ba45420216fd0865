#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "ops/dump.h"

static bool read_options(const Arguments *arguments, DumpOptions *options, Error *error)
{
    *options = (DumpOptions){
        .recall = arguments->recall, .has_limit = arguments->limit, .only = PLACE_NONE};
    if (!arguments_format(arguments, "text", &options->format, error))
        return false;
    if (arguments->limit && !slice_to_number(slice_of(arguments->limit), &options->limit))
        return USAGE(error, "invalid number \"%s\" for --limit", arguments->limit);
    return true;
}

static void report_counts(const DumpOptions *options, const DumpCounts *counts)
{
    if (counts->unjudged)
        console_notice(
            "the filter could not judge %s, whose old values were neither sent nor recalled",
            label_plural(counts->unjudged, "row").text);
    if (counts->unreplayable)
        console_notice("left out %s for which the stream does not say which row, or whose names "
                       "SQL cannot spell",
                       label_plural(counts->unreplayable, "change").text);
    if (counts->holes && options->format->write != export_json &&
        options->format->write != export_text)
        console_notice(
            "the stream has %s that this format cannot express; --format json shows where",
            label_plural(counts->holes, "hole").text);
}

ExitStatus run_dump(Arguments *arguments, Error *error)
{
    DumpOptions options = {0};
    StreamOptions stream_options = {0};
    if (!read_options(arguments, &options, error) ||
        !arguments_stream_options(arguments, &stream_options, error) ||
        !arguments_filter(arguments, &options.filter, error))
        return STATUS_USAGE;
    const char *typed_filter = arguments->filter;
    Source *source = arguments_open_source(arguments, error);
    /* A connector's table lists join the filter. */
    if (source && arguments->filter != typed_filter) {
        filter_free(options.filter);
        if (!arguments_filter(arguments, &options.filter, error)) {
            source_close(source);
            source = NULL;
        }
    }
    bool done = false;
    if (source) {
        stream_options.index_rows = dump_needs_recall(&options);
        Observer observer = console_observer();
        Walk walk = walk_start(source, stream_options, &observer);
        DumpCounts counts = {0};
        done = dump_text(&walk, &options, stdout, &counts, error);
        done = walk_finish(&walk, error) && done;
        report_counts(&options, &counts);
    }
    filter_free(options.filter);
    return status_of(done);
}
