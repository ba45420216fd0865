/* The commands, one file each. Each returns an exit status, with `error` set for 1 and 2. That of
 * run may be any that its command gave. */
#ifndef CDCSCOPE_CLI_COMMANDS_H
#define CDCSCOPE_CLI_COMMANDS_H

#include "cli/options.h"

typedef enum ExitStatus {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE,
    STATUS_PROBLEM_FOUND
} ExitStatus;

typedef struct Command {
    const char *name; /* empty for the viewer */
    const char *operands;
    const char *summary;
    unsigned groups; /* of the options that it accepts */
    size_t max_operands;
    ExitStatus (*run)(Arguments *arguments, Error *error);
    const char *job; /* set where a new group starts in the help */
} Command;

/* NULL past the last. The viewer comes first. */
const Command *command_at(size_t index);
void command_print_help(const Command *command);

ExitStatus run_view(Arguments *arguments, Error *error);
ExitStatus run_dump(Arguments *arguments, Error *error);
ExitStatus run_run(Arguments *arguments, Error *error);
ExitStatus run_undo(Arguments *arguments, Error *error);
ExitStatus run_advance(Arguments *arguments, Error *error);
ExitStatus run_record(Arguments *arguments, Error *error);
ExitStatus run_schema(Arguments *arguments, Error *error);
ExitStatus run_backlog(Arguments *arguments, Error *error);
ExitStatus run_slots(Arguments *arguments, Error *error);
ExitStatus run_doctor(Arguments *arguments, Error *error);
ExitStatus run_explain(Arguments *arguments, Error *error);
ExitStatus run_verify(Arguments *arguments, Error *error);
ExitStatus run_capture_ddl(Arguments *arguments, Error *error);
ExitStatus run_track(Arguments *arguments, Error *error);
ExitStatus run_untrack(Arguments *arguments, Error *error);
ExitStatus run_apply(Arguments *arguments, Error *error);
ExitStatus run_demo(Arguments *arguments, Error *error);
ExitStatus run_learn(Arguments *arguments, Error *error);

static inline ExitStatus status_of(bool done)
{
    return done ? STATUS_DONE : STATUS_FAILED;
}

#endif
