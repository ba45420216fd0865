#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "export/undo/undo.h"
#include "source/name_check.h"

static bool read_options(const Arguments *arguments, UndoOptions *options, Error *error)
{
    *options = (UndoOptions){
        .has_xid = arguments->xid, .recall = arguments->recall, .partial = arguments->partial};
    if (!arguments->xid && !(arguments->filter && slice_trim(slice_of(arguments->filter)).length))
        return USAGE(error, "undo needs --xid N or --filter EXPR");
    if (arguments->xid && !slice_to_number(slice_of(arguments->xid), &options->xid))
        return USAGE(error, "invalid number \"%s\" for --xid", arguments->xid);
    return arguments_filter(arguments, &options->filter, error);
}

static void report(const UndoCounts *counts)
{
    if (counts->later)
        console_notice("the stream has %s to the same rows afterwards; the script lists them",
                       label_plural(counts->later, "change").text);
    if (counts->recalled)
        console_notice("%s will be restored from recalled values, which may be out of date",
                       label_plural(counts->recalled, "change").text);
    if (counts->left)
        console_notice("the script leaves out %s", label_plural(counts->left, "change").text);
}

ExitStatus run_undo(Arguments *arguments, Error *error)
{
    UndoOptions options;
    StreamOptions stream_options = {.interest.in_schema = true};
    if (!arguments_stream_options(arguments, &stream_options, error) ||
        !read_options(arguments, &options, error))
        return STATUS_USAGE;
    const char *typed_filter = arguments->filter;
    arguments->source.needs_every_change = arguments->source.with_consumed = true;
    Source *source = arguments_open_source(arguments, error);
    bool done = source;
    if (source) {
        Observer observer = console_observer();
        stream_options.index_rows = options.recall || filter_needs_recall(options.filter);
        Walk walk = walk_start(source, stream_options, &observer);
        UndoCounts counts = {0};
        done = undo_write(&walk, &options, stdout, &counts, error);
        if (typed_filter && !walk.error.message)
            name_check_after_walk(typed_filter, &walk);
        done = walk_finish(&walk, error) && done;
        if (done)
            report(&counts);
    }
    filter_free(options.filter);
    return status_of(done);
}
