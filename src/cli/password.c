#include "cli/password.h"

#include "cli/console.h"

#include <fcntl.h>
#include <unistd.h>

static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

void arguments_prompt_for_password(Arguments *arguments)
{
    arguments->source.connection.password =
        arguments_keep(arguments, xstrdup(getpass("Password: ")));
    arguments->never_prompt = true;
}

bool arguments_ask_password(Arguments *arguments, Error *error)
{
    if (error->kind != ERROR_NEEDS_PASSWORD || arguments->never_prompt || !has_terminal())
        return false;
    error_clear(error);
    arguments_prompt_for_password(arguments);
    return true;
}
