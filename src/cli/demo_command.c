#include "cli/commands.h"
#include "cli/console.h"
#include "cli/viewer_options.h"
#include "export/dump.h"
#include "learn/shop.h"
#include "source/kinds.h"
#include "ui/tutor.h"

#include <unistd.h>

static bool print_opening(const Lab *lab, Error *error)
{
    SourceOptions options = lab_source(lab);
    Source *source = source_open(&options, NULL, error);
    if (!source)
        return false;
    Observer observer = console_observer();
    Walk walk = walk_start(source, (StreamOptions){.index_rows = true}, &observer);
    bool printed =
        dump_text(&walk, &(DumpOptions){export_format_named("text"), .only = OFFSET_NONE}, stdout,
                  &(DumpCounts){0}, error);
    return walk_finish(&walk, error) && printed;
}

ExitStatus run_demo(Arguments *arguments, Error *error)
{
    ViewerOptions options;
    if (!viewer_options_read(arguments, &options, error))
        return STATUS_USAGE;
    Lab *lab = shop_open(arguments->postgres ? ENGINE_POSTGRES : ENGINE_SQLITE, error);
    bool done = lab && (isatty(STDOUT_FILENO) ? tutor_run(options, &(Tutorial){lab}, error)
                                              : print_opening(lab, error));
    lab_close(lab);
    return status_of(done);
}
