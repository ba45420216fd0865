#include "cli/open.h"

#include "cli/consumer.h"
#include "cli/password.h"
#include "source/kinds.h"

#include <fcntl.h>
#include <unistd.h>

static bool check_file_options(const SourceOptions *source, Error *error)
{
    const ConnectionOptions *connection = &source->connection;
    if (connection->database || connection->host || connection->port || connection->user ||
        source->slot || source->direct || source->publications || source->plugin)
        return USAGE(error, "cannot read both a file and a PostgreSQL server");
    if (source->temporary && (source->changelog || source->columns || source->input_format))
        return USAGE(
            error, "cannot use --temporary together with --changelog, --columns or --input-format");
    return true;
}

static bool check_server_options(const SourceOptions *source, Error *error)
{
    if (source->changelog || source->columns || source->key || source->shows_all_tables ||
        source->input_format)
        return USAGE(error,
                     "--changelog, --columns, --key, --all-tables and --input-format need a FILE");
    if (source->slot && source->temporary)
        return USAGE(error, "cannot use --temporary together with a slot");
    return true;
}

static bool settle_source(Arguments *arguments, const char *file, Error *error)
{
    SourceOptions *source = &arguments->source;
    /* psql takes a connection string in this place too. Treated as a path, it would be echoed. */
    bool is_connection =
        file && (strstr(file, "://") || strstr(file, "password=")) && access(file, F_OK) != 0;
    if (is_connection && !source->connection.database)
        source->connection.database = file;
    else
        source->path = file;
    if (!(source->path ? check_file_options(source, error) : check_server_options(source, error)))
        return false;
    if (arguments->prompt_first && !source->path)
        arguments_prompt_for_password(arguments);
    bool settled = arguments_follow_consumer(arguments, error);
    arguments->prompt_first = false;
    return settled;
}

bool arguments_settle_connection(Arguments *arguments, Error *error)
{
    const char **database = &arguments->source.connection.database;
    if (*database && arguments->operand_count)
        return USAGE(error, "too many arguments");
    if (!*database)
        *database = arguments_first_operand(arguments);
    return settle_source(arguments, NULL, error);
}

static bool names_anything(const Arguments *arguments)
{
    const SourceOptions *source = &arguments->source;
    const ConnectionOptions *connection = &source->connection;
    return source->path || source->slot || source->temporary || connection->database ||
           connection->host || connection->port || connection->user || getenv("PGHOST") ||
           getenv("PGDATABASE") || getenv("PGSERVICE") || getenv("PGPORT");
}

bool arguments_require_source(Arguments *arguments, const char *file, Error *error)
{
    if (!settle_source(arguments, file, error))
        return false;
    if (names_anything(arguments))
        return true;
    error_set(error, ERROR_USAGE, "no source was given");
    error_hint(error, "Name a slot with -d DATABASE -S SLOT, or a file. \"cdcscope demo\" "
                      "needs neither; \"cdcscope --help\" has more.");
    return false;
}

Source *arguments_open_source(Arguments *arguments, Error *error)
{
    if (!arguments_require_source(arguments, arguments_first_operand(arguments), error))
        return NULL;
    Source *source = source_open(&arguments->source, NULL, error);
    return source || !arguments_ask_password(arguments, error)
               ? source
               : source_open(&arguments->source, NULL, error);
}

bool arguments_stream_options(const Arguments *arguments, StreamOptions *options, Error *error)
{
    if (!arguments->max_store ||
        (parse_size(arguments->max_store, &options->max_store) && options->max_store))
        return true;
    return USAGE(error, "invalid size \"%s\" for --max-store: write it as 500MB or 2GB",
                 arguments->max_store);
}

bool arguments_verify_options(const Arguments *arguments, VerifyOptions *options, Error *error)
{
    enum {
        MAX_JOBS = 64
    };
    uint64_t jobs = 1;
    if (arguments->jobs &&
        !(slice_to_number(slice_of(arguments->jobs), &jobs) && jobs >= 1 && jobs <= MAX_JOBS))
        return USAGE(error, "invalid value \"%s\" for --jobs: it must be from 1 to %d",
                     arguments->jobs, MAX_JOBS);
    if (arguments->target && arguments->subscription)
        return USAGE(
            error,
            "cannot use --target together with --subscription, whose target is the subscriber");
    options->source = &arguments->source;
    options->target = arguments->target;
    options->map = arguments->map;
    options->ignore = arguments->ignore;
    options->jobs = jobs;
    return arguments_stream_options(arguments, &options->stream, error);
}

bool arguments_mask(const Arguments *arguments, MaskOptions *options, Error *error)
{
    if (arguments->mask)
        *options = (MaskOptions){true, mask_key_create(), arguments->unmask};
    return arguments->mask || !arguments->unmask || USAGE(error, "--unmask needs --mask");
}

bool arguments_filter(const Arguments *arguments, Filter **filter, Error *error)
{
    enum {
        LONGEST_SHOWN = 200
    };
    size_t mistake = 0;
    *filter = arguments->filter ? filter_parse(arguments->filter, &mistake, error) : NULL;
    if (*filter || !arguments->filter)
        return true;
    int column = 0;
    for (size_t i = 0; i < mistake; i++)
        column += (arguments->filter[i] & 0xc0) != 0x80;
    error->kind = ERROR_USAGE;
    if (strlen(arguments->filter) <= LONGEST_SHOWN)
        error_detail(error, "At character %d of the filter:\n    %s\n    %*s^", column + 1,
                     arguments->filter, column, "");
    return false;
}

const ExportFormat *arguments_format(const Arguments *arguments, const char *usual)
{
    return export_format_named(arguments->format ? arguments->format : usual);
}

bool arguments_want_json(const Arguments *arguments)
{
    return arguments->format && strcmp(arguments->format, "json") == 0;
}

bool arguments_allow_writing(const Arguments *arguments, const char *action, Error *error)
{
    return !arguments->read_only || FAIL(error, "cannot %s, because --read-only was given", action);
}
