#include "cli/options.h"

#include <getopt.h>
#include <strings.h>

#define AT(member) offsetof(Arguments, member)

enum {
    FIRST_LONG_ONLY = 256
};

/* clang-format off */
static const Option options[] = {
    {"dbname", 'd', "DB", GROUP_CONNECTION, AT(source.connection.database), "database name, conninfo string or URI"},
    {"host", 'h', "HOST", GROUP_CONNECTION, AT(source.connection.host), "server host or socket directory"},
    {"port", 'p', "PORT", GROUP_CONNECTION, AT(source.connection.port), "server port"},
    {"username", 'U', "USER", GROUP_CONNECTION, AT(source.connection.user), "role to connect as"},
    {"no-password", 'w', NULL, GROUP_CONNECTION, AT(never_prompt), "never ask for a password"},
    {"password", 'W', NULL, GROUP_CONNECTION, AT(prompt_first), "ask for a password first"},
    {"connector", 0, "FILE", GROUP_CONNECTION, AT(connector), "take the source from a Debezium connector's settings"},
    {"subscription", 0, "NAME", GROUP_CONNECTION, AT(subscription), "take the source from this subscription of DB"},
    {"slot", 'S', "SLOT", GROUP_SOURCE, AT(source.slot), "logical replication slot"},
    {"publication", 0, "A,B", GROUP_SOURCE, AT(source.publications), "publications to read with pgoutput"},
    {"plugin", 0, "NAME", GROUP_SOURCE, AT(source.plugin), "read with this plugin", list_plugins},
    {"temporary", 0, NULL, GROUP_SOURCE, AT(source.temporary), "watch from now on, with no slot or changelog"},
    {"direct", 0, NULL, GROUP_SOURCE, AT(source.direct), "peek once at the idle slot itself, when no copy fits"},
    {"input-format", 0, "FORMAT", GROUP_SOURCE, AT(source.input_format), "what a capture holds", list_input_formats},
    {"changelog", 0, "TABLE", GROUP_SOURCE, AT(source.changelog), "the changelog table in a SQLite file"},
    {"columns", 0, "ROLE=NAME,...", GROUP_SOURCE, AT(source.columns), "its seq, op, before, after, consumed, table, row_id, txid, time"},
    {"all-tables", 0, NULL, GROUP_SOURCE, AT(source.shows_all_tables), "watch SQLite's own and FTS's tables too"},
    {"key", 0, "A,B", GROUP_SOURCE, AT(source.key), "key columns, where the source names none"},
    {"force", 0, NULL, GROUP_FORCE, AT(source.force), "go past a refusal that names this option"},
    {"read-only", 0, NULL, GROUP_EVERY, AT(read_only), "refuse to advance or change anything"},
    {"max-store", 0, "SIZE", GROUP_SOURCE, AT(max_store), "keep this much of the stream on disk (2GB)"},
    {"theme", 0, "NAME", GROUP_VIEWER, AT(theme), "the colours", list_themes},
    {"open", 0, "VIEW", GROUP_VIEWER, AT(view), "start in this view", list_views},
    {"no-mouse", 0, NULL, GROUP_VIEWER, AT(no_mouse), "leave the mouse to the terminal"},
    {"ascii", 0, NULL, GROUP_VIEWER, AT(ascii), "draw with ASCII only"},
    {"format", 0, "FORMAT", GROUP_FORMAT, AT(format), "how to print", list_formats},
    {"filter", 0, "EXPR", GROUP_FILTER, AT(filter), "only what matches, as in 'table:orders op:u'"},
    {"follow", 0, NULL, GROUP_FOLLOW, AT(source.follow), "go on with new changes"},
    {"snapshot", 0, NULL, GROUP_FOLLOW, AT(source.snapshot), "start with the rows that exist"},
    {"recall", 0, NULL, GROUP_RECALL, AT(recall), "take old values that are only remembered from the stream"},
    {"uncommitted", 0, NULL, GROUP_DUMP, AT(uncommitted), "also every row of the open transactions"},
    {"limit", 0, "TXNS", GROUP_DUMP, AT(limit), "stop after this many transactions"},
    {"mask", 0, NULL, GROUP_MASK, AT(mask), "write a pseudonym for every value"},
    {"unmask", 0, "TABLE.COLUMN,...", GROUP_MASK, AT(unmask), "but for these", .repeats = true},
    {"net", 0, NULL, GROUP_RUN, AT(net), "only the net change of each row"},
    {"expect", 0, "FILE", GROUP_RUN, AT(expect), "exit with 3 unless the result is the one in this file"},
    {"update", 0, NULL, GROUP_RUN, AT(update), "write that file"},
    {"view", 0, NULL, GROUP_RUN, AT(views_result), "open the viewer on the result"},
    {"xid", 0, "N", GROUP_UNDO, AT(xid), "take this transaction back"},
    {"partial", 0, NULL, GROUP_UNDO, AT(partial), "restore what can be, and leave the rest"},
    {"to", 0, "POSITION", GROUP_ADVANCE, AT(to), "through the transaction that ends here"},
    {"through-xid", 0, "N", GROUP_ADVANCE, AT(through_xid), "through this transaction"},
    {"all", 0, NULL, GROUP_ADVANCE, AT(all), "through everything that the preview read"},
    {"dry-run", 0, NULL, GROUP_ADVANCE, AT(dry_run), "only show the preview"},
    {"delete", 0, NULL, GROUP_ADVANCE, AT(source.deletes), "remove the rows from a changelog, and not only flag them"},
    {"save", 0, "FILE", GROUP_ADVANCE, AT(save), "first record what will be discarded"},
    {"yes", 'y', NULL, GROUP_YES, AT(yes), "do not ask"},
    {"output", 'o', "FILE", GROUP_RECORD, AT(output), "the file to create"},
    {"max-retained", 0, "SIZE", GROUP_SLOTS, AT(max_retained), "exit with 3 if a slot holds more WAL"},
    {"fail-on", 0, "WHAT", GROUP_SCHEMA, AT(fail_on), "exit with 3 at such a step", list_failures},
    {"outcome-only", 0, NULL, GROUP_DOCTOR, AT(outcome_only), "only watch whether changes arrive"},
    {"rehearse", 0, NULL, GROUP_EXPLAIN, AT(rehearse), "try the pending changes on the subscriber, and roll back"},
    {"script", 0, "NAME", GROUP_EXPLAIN, AT(script), "print only this script", list_scripts},
    {"print", 0, NULL, GROUP_PRINT, AT(print), "print the SQL and run nothing"},
    {"install", 0, NULL, GROUP_DDL, AT(install), "install the event trigger"},
    {"remove", 0, NULL, GROUP_DDL, AT(remove), "remove the event trigger"},
    {"target", 0, "TARGET", GROUP_TARGET, AT(target), "the SQLite replica; to verify, also a connection string"},
    {"map", 0, "TABLE=OTHER", GROUP_VERIFY, AT(map), "the target's name for a table", .repeats = true},
    {"ignore", 0, "COLUMN,...", GROUP_IGNORE, AT(ignore), "columns not to compare", .repeats = true},
    {"jobs", 'j', "N", GROUP_VERIFY, AT(jobs), "connections that compare on each server (1)"},
    {"resync", 0, "TABLE", GROUP_APPLY, AT(resync), "take this table afresh, and go on", .repeats = true},
    {"consume", 0, NULL, GROUP_APPLY, AT(consume), "advance the source past what was applied"},
    {"postgres", 0, NULL, GROUP_DEMO, AT(postgres), "use a throwaway PostgreSQL server"},
    {"help", '?', NULL, GROUP_EVERY, AT(help), "show this help"},
    {"version", 'V', NULL, GROUP_EVERY, AT(version), "show the version"},
};
/* clang-format on */

const Option *option_at(size_t index)
{
    return index < COUNT_OF(options) ? &options[index] : NULL;
}

static size_t index_for(int code)
{
    size_t index = 0;
    while (index < COUNT_OF(options) && code != options[index].letter &&
           code != FIRST_LONG_ONLY + (int)index)
        index++;
    return index;
}

static bool refuse(int code, const char *typed, Error *error)
{
    /* What follows an equals sign might be a password. */
    int length = (int)strcspn(typed, "=");
    if (code == ':')
        error_set(error, ERROR_USAGE, "option \"%.*s\" needs a value", length, typed);
    else if (optopt >= FIRST_LONG_ONLY)
        error_set(error, ERROR_USAGE, "option \"%.*s\" takes no value", length, typed);
    else if (optopt)
        error_set(error, ERROR_USAGE, "unrecognized option \"-%c\"", optopt);
    else
        error_set(error, ERROR_USAGE, "unrecognized option \"%.*s\"", length, typed);
    return false;
}

/* Whole arguments go, as only libpq knows where in a connection string the password ends. */
static bool may_hold_password(const char *argument)
{
    const char *uri = strstr(argument, "://");
    return strstr(argument, "password") || (uri && strpbrk(uri, "@%"));
}

char **options_hide_passwords(int argc, char **argv, StringList *copies)
{
    for (int i = 0; i < argc; i++) {
        string_list_add(copies, xstrdup(argv[i]));
        bool is_connection = strchr(argv[i], '=') || strstr(argv[i], "://");
        if (i > 0 && is_connection && may_hold_password(argv[i]))
            memset(argv[i], 'x', strlen(argv[i]));
    }
    string_list_add(copies, NULL);
    return copies->items;
}

bool options_parse(int argc, char **argv, Arguments *arguments, Error *error)
{
    struct option long_options[COUNT_OF(options) + 1] = {{0}};
    Buffer letters = {0};
    buffer_add_char(&letters, ':');
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        long_options[i] =
            (struct option){options[i].name, options[i].value ? required_argument : no_argument,
                            NULL, FIRST_LONG_ONLY + (int)i};
        if (options[i].letter && options[i].letter != '?')
            buffer_printf(&letters, "%c%s", options[i].letter, options[i].value ? ":" : "");
    }
    for (int i = argc - 1; i > 0; i--)
        if (strcmp(argv[i], "--") == 0)
            arguments->command_length = (size_t)(argc - i - 1);
    bool valid = true;
    for (int code; valid && (code = getopt_long(argc, argv, buffer_string(&letters), long_options,
                                                NULL)) != -1;) {
        size_t index = index_for(code);
        if (index == COUNT_OF(options) || (code == '?' && optopt != '?')) {
            valid = refuse(code, argv[optind - 1], error);
            continue;
        }
        void *member = (char *)arguments + options[index].offset;
        if (options[index].repeats && *(const char **)member)
            *(const char **)member =
                arguments_keep(arguments, xformat("%s,%s", *(const char **)member, optarg));
        else if (options[index].value)
            *(const char **)member = optarg;
        else
            *(bool *)member = true;
        ARRAY_PUSH(arguments->given, &options[index]);
    }
    buffer_free(&letters);
    arguments->operands = argv + optind;
    arguments->operand_count = (size_t)(argc - optind);
    return valid;
}

static Output output_of(unsigned groups)
{
    if (groups & (GROUP_DUMP | GROUP_RUN))
        return OUTPUT_STREAM;
    return groups & GROUP_VERIFY ? OUTPUT_VERIFICATION : OUTPUT_REPORT;
}

StringList option_choices(const Option *option, unsigned groups)
{
    StringList values = {0};
    if (option->list_choices)
        option->list_choices(&values, output_of(groups));
    return values;
}

bool option_check_value(const Option *option, unsigned groups, Arguments *arguments, Error *error)
{
    if (!option->list_choices)
        return true;
    const char **value = (const char **)((char *)arguments + option->offset);
    StringList choices = option_choices(option, groups);
    size_t index = 0;
    while (index < choices.count && strcasecmp(choices.items[index], *value) != 0)
        index++;
    bool is_valid = index < choices.count;
    if (is_valid) {
        *value = arguments_keep(arguments, xstrdup(choices.items[index]));
    } else {
        char *names = string_list_in_words(&choices, "and");
        error_set(error, ERROR_USAGE, "unrecognized value \"%s\" for --%s", *value, option->name);
        error_hint(error, "The values are %s.", names);
        free(names);
    }
    string_list_free(&choices);
    return is_valid;
}

const char *arguments_keep(Arguments *arguments, char *text)
{
    if (text)
        string_list_add(&arguments->kept, text);
    return text;
}
