#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "export/dump.h"
#include "source/kinds.h"
#include "source/name_check.h"

static bool read_options(const Arguments *arguments, DumpOptions *options, Error *error)
{
    *options = (DumpOptions){
        .recall = arguments->recall, .has_limit = arguments->limit, .only = OFFSET_NONE};
    options->format = arguments_format(arguments, "text");
    if (arguments->limit && !slice_to_number(slice_of(arguments->limit), &options->limit))
        return USAGE(error, "invalid number \"%s\" for --limit", arguments->limit);
    if (arguments->uncommitted && !options->format->shows_undecided)
        return USAGE(
            error,
            "cannot use --uncommitted with --format %s, which could pass its rows off as committed",
            options->format->name);
    if (arguments->uncommitted && arguments->source.follow)
        return USAGE(error,
                     "cannot use --uncommitted together with --follow, except in the viewer");
    return arguments_mask(arguments, &options->mask, error);
}

/* Takes ownership of `source`. */
static bool print_stream(Source *source, DumpOptions *options, StreamOptions stream_options,
                         const char *typed_filter, Error *error)
{
    Observer observer = console_observer_for(&options->mask);
    SourceOptions source_options = source->options;
    bool checks_first = source_options.follow && source->ops->list_tables;
    if (typed_filter && checks_first)
        name_check_report(typed_filter, NULL, source, &observer);
    Source *asked = NULL;
    if (!stream_options.interest.in_schema && source->kind->has_tables) {
        asked = source;
        options->guard = sql_guard_create(asked, options->filter, &observer, error);
        source_options.notes_partitions = true;
        source = options->guard ? source_open(&source_options, NULL, error) : NULL;
    }
    bool done = false;
    if (source) {
        stream_options.index_rows = dump_needs_recall(options);
        Walk walk = walk_start(source, stream_options, &observer);
        walk.takes_undecided = stream_options.interest.in_open;
        DumpCounts counts = {0};
        done = dump_text(&walk, options, stdout, &counts, error);
        if (typed_filter && !checks_first && done)
            name_check_after_walk(typed_filter, &walk);
        done = walk_finish(&walk, error) && done;
        done = console_report_counts(options, &counts, error) && done;
    }
    sql_guard_free(options->guard);
    source_close(asked);
    return done;
}

ExitStatus run_dump(Arguments *arguments, Error *error)
{
    DumpOptions options = {0};
    StreamOptions stream_options = {0};
    if (!read_options(arguments, &options, error) ||
        !arguments_stream_options(arguments, &stream_options, error) ||
        !arguments_filter(arguments, &options.filter, error))
        return STATUS_USAGE;
    if (arguments->uncommitted)
        stream_options.interest = (Interest){true, true, true, !arguments->read_only};
    /* SQL has a guard of its own against DDL, which writes what no mask sees. */
    stream_options.interest.in_schema = !options.format->replays || options.mask.is_on;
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
    bool done = source && print_stream(source, &options, stream_options, typed_filter, error);
    filter_free(options.filter);
    return status_of(done);
}
