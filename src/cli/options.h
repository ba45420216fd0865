/* The options table, from which parsing, --help and the completions all derive. */
#ifndef CDCSCOPE_CLI_OPTIONS_H
#define CDCSCOPE_CLI_OPTIONS_H

#include "base/error.h"
#include "cli/choices.h"
#include "source/options.h"

/* A command accepts the options of some groups. */
typedef enum OptionGroup {
    GROUP_CONNECTION = 1 << 0,
    GROUP_SOURCE = 1 << 1,
    GROUP_VIEWER = 1 << 2,
    GROUP_FORMAT = 1 << 3,
    GROUP_FILTER = 1 << 4,
    GROUP_FOLLOW = 1 << 5,
    GROUP_DUMP = 1 << 6,
    GROUP_ADVANCE = 1 << 7,
    GROUP_YES = 1 << 8,
    GROUP_RECORD = 1 << 9,
    GROUP_SLOTS = 1 << 10,
    GROUP_PRINT = 1 << 11,
    GROUP_DDL = 1 << 12,
    GROUP_APPLY = 1 << 13,
    GROUP_DEMO = 1 << 14,
    GROUP_DOCTOR = 1 << 15,
    GROUP_EXPLAIN = 1 << 16,
    GROUP_TARGET = 1 << 17,
    GROUP_VERIFY = 1 << 18,
    GROUP_FORCE = 1 << 19,
    GROUP_SCHEMA = 1 << 20,
    GROUP_RUN = 1 << 21,
    GROUP_UNDO = 1 << 22,
    GROUP_MASK = 1 << 23,
    GROUP_IGNORE = 1 << 24,
    GROUP_RECALL = 1 << 25,
    GROUP_EVERY = 1 << 26,
} OptionGroup;

/* What was typed. It borrows argv, and owns `given` and `kept`. */
typedef struct Arguments {
    SourceOptions source;
    char *const *operands;
    size_t operand_count;
    size_t command_length; /* how many of those came after "--" */
    ARRAY(const struct Option *) given;
    StringList kept; /* strings that `source` borrows, such as a typed password */

    const char *connector;
    const char *subscription;
    bool may_lack_publisher; /* set by a command that can work with a subscriber alone */
    bool may_lack_slot;
    bool never_prompt;
    bool prompt_first;

    const char *max_store;
    const char *theme;
    const char *view;
    bool read_only;
    bool no_mouse;
    bool ascii;

    const char *format;
    const char *filter;
    const char *limit;
    bool recall;
    bool uncommitted;

    bool mask;
    const char *unmask;

    bool net;
    const char *expect;
    bool update;
    bool views_result;
    const char *xid;
    bool partial;

    const char *to;
    const char *through_xid;
    const char *save;
    bool all;
    bool dry_run;
    bool yes;

    const char *output;
    const char *max_retained;
    const char *fail_on;
    bool print;
    bool outcome_only;
    bool rehearse;
    const char *script;
    bool install;
    bool remove;
    const char *target;
    const char *map;
    const char *ignore;
    const char *jobs;
    const char *resync;
    bool consume;
    bool postgres;
    bool help;
    bool version;
} Arguments;

typedef struct Option {
    const char *name;
    char letter;       /* 0 for none */
    const char *value; /* its placeholder; NULL for a flag */
    OptionGroup group;
    size_t offset; /* in Arguments, of a string or a bool */
    const char *help;
    ChoiceLister *list_choices; /* NULL where any value will do */
    bool repeats;               /* its values are joined with commas */
} Option;

/* NULL past the last. */
const Option *option_at(size_t index);
/* The values that it takes in a command with these groups, for the caller to free. */
StringList option_choices(const Option *option, unsigned groups);
/* For an option that was given. Leaves its value as the list of choices spells it. */
bool option_check_value(const Option *option, unsigned groups, Arguments *arguments, Error *error);
/* Overwrites the arguments that may hold a password, which ps would show. Gives an argv of the
 * originals, which `copies` owns. */
char **options_hide_passwords(int argc, char **argv, StringList *copies);
bool options_parse(int argc, char **argv, Arguments *arguments, Error *error);
/* Takes ownership of `text`, and gives it back to be borrowed. */
const char *arguments_keep(Arguments *arguments, char *text);

#define USAGE(error, ...) (error_set(error, ERROR_USAGE, __VA_ARGS__), false)

#endif
