#include "cli/commands.h"

ExitStatus run_view(Arguments *arguments, Error *error)
{
    return run_dump(arguments, error);
}
