#include "cli/commands.h"
#include "cli/console.h"
#include "cli/job_control.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

static const Command *take_command(Arguments *arguments)
{
    for (size_t i = 1; arguments->operand_count && command_at(i); i++)
        if (strcmp(arguments->operands[0], command_at(i)->name) == 0) {
            arguments->operands++;
            arguments->operand_count--;
            return command_at(i);
        }
    return command_at(0);
}

static bool check_option(const Command *command, const Option *option, Arguments *arguments,
                         Error *error)
{
    if (option->group & (command->groups | GROUP_EVERY))
        return option_check_value(option, command->groups, arguments, error);
    error_set(error, ERROR_USAGE, "option \"--%s\" does not apply to %s", option->name,
              *command->name ? command->name : "the viewer");
    return false;
}

static bool check_usage(const Command *command, Arguments *arguments, Error *error)
{
    for (size_t i = 0; i < arguments->given.count; i++)
        if (!check_option(command, arguments->given.items[i], arguments, error))
            return false;
    if (arguments->operand_count > command->max_operands)
        error_set(error, ERROR_USAGE,
                  *command->name ? "too many arguments"
                                 : "unrecognized command, or too many arguments");
    return !error->message;
}

static ExitStatus run_command(const Command *command, Arguments *arguments, Error *error)
{
    bool has_viewer =
        command->groups & GROUP_RUN ? arguments->views_result : command->groups & GROUP_VIEWER;
    bool opens_viewer = has_viewer && isatty(STDOUT_FILENO);
    /* What is written while the screen is up would be wiped with it. */
    if (opens_viewer)
        setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    Suspension *suspension = suspension_create();
    bool reads_source = command->groups & GROUP_SOURCE;
    JobControl *control = reads_source && !opens_viewer ? job_control_start(suspension) : NULL;
    arguments->source.suspension = suspension;
    ExitStatus status = command->run(arguments, error);
    job_control_finish(control);
    suspension_free(suspension);
    return status;
}

int main(int argc, char **argv)
{
    StringList typed = {0};
    argv = options_hide_passwords(argc, argv, &typed);
    setlocale(LC_CTYPE, "");
    Arguments arguments = {0};
    Error error = {0};
    bool parsed = options_parse(argc, argv, &arguments, &error);
    const Command *command = parsed ? take_command(&arguments) : command_at(0);
    ExitStatus status = STATUS_DONE;
    if (parsed && arguments.help)
        command_print_help(command);
    else if (parsed && arguments.version)
        puts("cdcscope " PACKAGE_VERSION);
    else if (parsed && check_usage(command, &arguments, &error))
        status = run_command(command, &arguments, &error);
    else
        status = STATUS_USAGE;

    bool has_answered = status == STATUS_DONE || status == STATUS_PROBLEM_FOUND;
    if (has_answered && !console_flush(&error))
        status = STATUS_FAILED;
    if (status == STATUS_FAILED && error.kind == ERROR_USAGE)
        status = STATUS_USAGE;
    if (status == STATUS_USAGE && error.message && !error.hint)
        error_hint(&error, "Try \"cdcscope %s%s--help\".", command->name,
                   *command->name ? " " : "");
    if (status != STATUS_DONE && status != STATUS_PROBLEM_FOUND && error.message)
        console_print_error(&error);
    error_clear(&error);
    free(arguments.given.items);
    string_list_free(&arguments.kept);
    string_list_free(&typed);
    return status;
}
