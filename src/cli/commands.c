#include "cli/commands.h"

#include "source/kinds.h"

#include <stdio.h>

enum {
    SOURCE = GROUP_CONNECTION | GROUP_SOURCE | GROUP_FORCE,
    DUMPING = GROUP_FORMAT | GROUP_FILTER | GROUP_FOLLOW | GROUP_DUMP | GROUP_RECALL | GROUP_MASK,
    VERIFYING = GROUP_TARGET | GROUP_VERIFY | GROUP_IGNORE,
};

/* clang-format off */
static const Command commands[] = {
    {"", "SOURCE", "open the viewer; dump if standard output is no terminal", SOURCE | GROUP_VIEWER | DUMPING | VERIFYING, 1, run_view, "Look"},
    {"dump", "SOURCE", "print what is pending, without consuming it", SOURCE | DUMPING, 1, run_dump},
    {"record", "SOURCE -o FILE", "save the stream as a recording", SOURCE | GROUP_RECORD | GROUP_FOLLOW | GROUP_FILTER | GROUP_MASK, 1, run_record},
    {"schema", "SOURCE", "print the schema changes and what they break", SOURCE | GROUP_FORMAT | GROUP_SCHEMA, 1, run_schema},
    {"run", "SOURCE -- COMMAND...", "run a command, and print what it wrote", SOURCE | GROUP_RUN | GROUP_FORMAT | GROUP_FILTER | GROUP_RECORD | GROUP_IGNORE | GROUP_VIEWER, SIZE_MAX, run_run, "Develop"},
    {"undo", "SOURCE", "print the SQL that takes changes back", SOURCE | GROUP_UNDO | GROUP_FILTER | GROUP_RECALL, 1, run_undo},
    {"slots", "[CONNECTION]", "show the health of every slot", GROUP_CONNECTION | GROUP_FORMAT | GROUP_SLOTS, 1, run_slots, "Debug replication"},
    {"backlog", "SOURCE", "count what is pending, and say why it is", SOURCE | GROUP_FORMAT, 1, run_backlog},
    {"doctor", "SOURCE", "find what stops changes from arriving", SOURCE | GROUP_FORMAT | GROUP_DOCTOR, 1, run_doctor},
    {"explain", "SOURCE [LOGFILE]", "show the transaction that stopped a subscriber", SOURCE | GROUP_PRINT | GROUP_EXPLAIN | GROUP_YES, 2, run_explain},
    {"verify", "SOURCE [TABLE]...", "compare the source with its target, and tell lag from damage", SOURCE | GROUP_FORMAT | VERIFYING, SIZE_MAX, run_verify},
    {"advance", "SOURCE", "consume through a transaction, after a preview", SOURCE | GROUP_ADVANCE | GROUP_YES, 1, run_advance},
    {"capture-ddl", "CONNECTION", "put the text of DDL into the stream", GROUP_CONNECTION | GROUP_PRINT | GROUP_DDL | GROUP_YES, 1, run_capture_ddl, "Capture and copy"},
    {"track", "FILE [TABLE]...", "install changelog triggers in a SQLite database", GROUP_PRINT | GROUP_FORCE, SIZE_MAX, run_track},
    {"untrack", "FILE [TABLE]...", "remove those triggers", 0, SIZE_MAX, run_untrack},
    {"apply", "SOURCE --target FILE", "keep a SQLite replica in step with the stream", SOURCE | GROUP_TARGET | GROUP_APPLY | GROUP_FOLLOW | GROUP_FILTER | GROUP_YES, 1, run_apply},
    {"demo", "[--postgres]", "watch a throwaway shop with live traffic", GROUP_DEMO | GROUP_VIEWER, 0, run_demo, "Learn"},
    {"learn", "[LESSON|incident]", "take guided lessons, or repair a broken subscription", GROUP_DEMO | GROUP_VIEWER, 2, run_learn},
};
/* clang-format on */

const Command *command_at(size_t index)
{
    return index < COUNT_OF(commands) ? &commands[index] : NULL;
}

static void print_options(unsigned groups)
{
    puts("\nOptions:");
    for (size_t i = 0; option_at(i); i++) {
        const Option *option = option_at(i);
        if (!(option->group & (groups | GROUP_EVERY)))
            continue;
        Label letter = option->letter ? label_format("-%c,", option->letter) : (Label){""};
        printf("  %-3s %-24s %s", letter.text,
               label_format("--%s %s", option->name, option->value ? option->value : "").text,
               option->help);
        /* The completions read the values from between the braces. */
        StringList choices = option_choices(option, groups);
        for (size_t j = 0; j < choices.count; j++)
            printf("%s%s", j ? "," : " {", choices.items[j]);
        puts(choices.count ? "}" : "");
        string_list_free(&choices);
    }
}

static void print_sources(void)
{
    puts("\nSOURCE is one of:");
    for (size_t i = 0; source_kind_at(i); i++)
        printf("  %-19s %s\n", source_kind_at(i)->usage, source_kind_at(i)->summary);
}

void command_print_help(const Command *command)
{
    if (*command->name) {
        printf("Usage: cdcscope %s %s [OPTION]...\n\nThis command will %s.\n", command->name,
               command->operands, command->summary);
    } else {
        puts("cdcscope shows a database's change stream without consuming it.");
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            if (commands[i].job)
                printf("\n%s:\n", commands[i].job);
            printf(
                "  cdcscope %-28s %s\n",
                label_format("%s%s%s", commands[i].name, i ? " " : "", commands[i].operands).text,
                commands[i].summary);
        }
    }
    if (command->groups & GROUP_SOURCE)
        print_sources();
    print_options(command->groups);
    if (!*command->name)
        puts("\n\"cdcscope COMMAND --help\" lists a command's options. In the viewer, ? lists the "
             "keys.");
}
