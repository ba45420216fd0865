#include "base/private_file.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/viewer_options.h"
#include "export/expectation.h"
#include "source/kinds.h"
#include "source/name_check.h"
#include "source/net/net.h"

#include <errno.h>
#include <unistd.h>

typedef struct Run {
    Arguments *arguments;
    DumpOptions dump; /* with no format for a recording */
    StreamOptions stream;
    ViewerOptions viewer;
    char *folder; /* of the recording that the viewer opens */
    const char *output;
    int status; /* the command's */
    bool differs;
} Run;

static bool check_combination(const Arguments *arguments, Error *error)
{
    if (!arguments->command_length)
        return USAGE(error, "run needs a command, after \"--\"");
    if (arguments->operand_count > arguments->command_length + 1)
        return USAGE(error, "too many arguments before \"--\"");
    if (arguments->source.slot || arguments->source.changelog || arguments->source.direct)
        return USAGE(error, "run watches from now on, so it takes no slot or changelog");
    if (!arguments->expect && (arguments->update || arguments->ignore))
        return USAGE(error, "--update and --ignore need --expect FILE");
    if (arguments->expect && (arguments->format || arguments->output || arguments->views_result))
        return USAGE(error, "cannot use --expect together with --format, --output or --view");
    if (arguments->views_result && !isatty(STDOUT_FILENO))
        return USAGE(error, "--view needs a terminal");
    return true;
}

/* Whatever can be found wrong is, before the command has changed anything. */
static bool check_files(const Arguments *arguments, Error *error)
{
    if (arguments->expect && !arguments->update && access(arguments->expect, R_OK) != 0) {
        error_set(error, ERROR_FAILED, "could not read file \"%s\": %s", arguments->expect,
                  strerror(errno));
        error_hint(error, "--update writes it.");
        return false;
    }
    if (!arguments->output)
        return true;
    int descriptor = private_file_create(arguments->output, error);
    if (descriptor < 0)
        return false;
    close(descriptor);
    unlink(arguments->output);
    return true;
}

static bool read_options(Run *run, Error *error)
{
    Arguments *arguments = run->arguments;
    if (!check_combination(arguments, error) ||
        !viewer_options_read(arguments, &run->viewer, error) ||
        !arguments_filter(arguments, &run->dump.filter, error))
        return false;
    run->output = arguments->output;
    run->dump.only = OFFSET_NONE;
    run->dump.format = arguments_format(arguments, "text");
    if (run->output && !arguments->format)
        run->dump.format = export_format_for_path(run->output, run->dump.format);
    if (arguments->views_result && run->output && run->dump.format)
        return USAGE(error, "with --view, the output must be a recording, which ends in .cdc");
    if (arguments->views_result)
        run->dump.format = NULL;
    arguments->net |= arguments->expect != NULL;
    if (arguments->net && run->dump.format && run->dump.format->replays)
        return USAGE(error, "cannot print a net change as SQL, because its rows have no order");
    /* Nothing is read before the command ends, and a temporary slot cannot pause. */
    run->stream = (StreamOptions){
        run->viewer.max_store ? run->viewer.max_store : UINT64_MAX / 2,
        !arguments->net && dump_needs_recall(&run->dump),
        .interest = {.may_commit = !arguments->read_only, .in_schema = !arguments->net}};
    return check_files(arguments, error);
}

static bool make_room_for_viewer(Run *run, Error *error)
{
    char *folder = xformat("%s/cdcscope-XXXXXX", temporary_directory());
    if (!mkdtemp(folder)) {
        free(folder);
        return FAIL(error, "could not create a temporary folder: %s", strerror(errno));
    }
    run->folder = folder;
    run->output = arguments_keep(run->arguments, xformat("%s/result", folder));
    return true;
}

static bool write_result(Run *run, Walk *walk, Error *error)
{
    DumpCounts counts = {0};
    if (!run->dump.format)
        return (run->output || make_room_for_viewer(run, error)) &&
               dump_recording(walk, &run->dump, run->output, &counts, error);
    int descriptor = run->output ? private_file_create(run->output, error) : STDOUT_FILENO;
    if (descriptor < 0)
        return false;
    FILE *file = run->output ? fdopen(descriptor, "w") : stdout;
    bool written = dump_text(walk, &run->dump, file, &counts, error);
    if (run->output && fclose(file) != 0)
        written = FAIL(error, "could not write file \"%s\": %s", run->output, strerror(errno));
    return console_report_counts(&run->dump, &counts, error) && written;
}

static bool check_sight(const Run *run, Source *source, Error *error)
{
    RelationSet *blind = relation_set_create();
    bool sees_all = source->ops->list_blind_tables(source, blind, error);
    for (uint32_t id = 1; sees_all && id <= relation_set_count(blind); id++) {
        const Relation *table = relation_set_get(blind, id);
        if (!filter_admits_table(run->dump.filter, table->schema, table->name))
            continue;
        char *name = relation_name(table);
        char *term = filter_term_for_table(table);
        sees_all =
            FAIL(error, "cannot check the result, because changes to table \"%s\" do not all show",
                 name);
        error_detail(error, source->kind->is_server
                                ? "It is unlogged, or the publication leaves some out."
                                : "It is a virtual table.");
        error_hint(error, "Leave it out with --filter '!%s'.", term);
        free(term);
        free(name);
    }
    relation_set_free(blind);
    return sees_all;
}

static bool check_result(Run *run, Walk *net, Walk *watched, Error *error)
{
    const Arguments *arguments = run->arguments;
    Expectation *expectation = expectation_take(net, run->dump.filter, arguments->ignore, error);
    uint64_t differences = 0;
    bool done = expectation && check_sight(run, stream_halt(watched->stream), error);
    if (done && !arguments->update)
        done = expectation_compare(expectation, arguments->expect, stdout, &differences, error);
    else if (done && run->status)
        console_notice("the command failed, so file \"%s\" is left as it was", arguments->expect);
    else if (done)
        done = expectation_store(expectation, arguments->expect, error);
    if (differences)
        console_notice("the result differs in %s; --update accepts it",
                       label_plural(differences, "line").text);
    run->differs = differences;
    expectation_free(expectation);
    return done;
}

static bool conclude(Run *run, Walk *watched, const CatalogEntries *start, Error *error)
{
    if (!run->arguments->net)
        return write_result(run, watched, error);
    Observer observer = console_observer();
    Walk net = walk_start(net_source_create(watched, start), (StreamOptions){0}, &observer);
    bool done = run->arguments->expect ? check_result(run, &net, watched, error)
                                       : write_result(run, &net, error);
    return walk_finish(&net, error) && done;
}

static bool watch_command(Run *run, Error *error)
{
    Arguments *arguments = run->arguments;
    arguments->operand_count -= arguments->command_length;
    arguments->source.temporary = arguments->source.follow = arguments->source.awaits_command =
        true;
    Source *source = arguments_open_source(arguments, error);
    CatalogEntries start = {0};
    if (source && arguments->net && source->ops->define_all)
        source->ops->define_all(source, &start, error);
    if (error->message) {
        source_close(source);
        return false;
    }
    Observer observer = console_observer();
    Walk walk = walk_start(source, run->stream, &observer);
    if (walk_wait_until_live(&walk))
        run->status = child_run(arguments->operands + arguments->operand_count, error);
    stream_finish(walk.stream);
    bool done = !error->message && !walk.error.message && conclude(run, &walk, &start, error);
    if (done && arguments->filter)
        name_check_after_walk(arguments->filter, &walk);
    entries_free(&start);
    return walk_finish(&walk, error) && done;
}

static bool view_result(Run *run, bool is_written, Error *error)
{
    run->viewer.source =
        (SourceOptions){.path = run->output, .suspension = run->arguments->source.suspension};
    run->viewer.follows = false;
    Source *source = is_written ? source_open(&run->viewer.source, NULL, error) : NULL;
    if (run->folder) {
        unlink(run->output);
        rmdir(run->folder);
    }
    return source && viewer_run(&run->viewer, source, error);
}

ExitStatus run_run(Arguments *arguments, Error *error)
{
    Run run = {arguments};
    bool done = read_options(&run, error) && watch_command(&run, error);
    if (arguments->views_result)
        done = view_result(&run, done, error);
    filter_free(run.dump.filter);
    free(run.folder);
    if (run.status && error->message) {
        console_print_error(error);
        error_clear(error);
    }
    if (run.status)
        return (ExitStatus)run.status;
    return done && run.differs ? STATUS_PROBLEM_FOUND : status_of(done);
}
