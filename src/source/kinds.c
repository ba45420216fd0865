#include "source/kinds.h"

#include "source/changelog/changelog.h"
#include "source/file/capture.h"
#include "source/file/recording.h"
#include "source/slot/slot.h"
#include "source/watch/watch.h"
#include "sqlite/layout.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    SMALLEST_PAGE = 512
};

/* What the options name. */
typedef struct Probe {
    const SourceOptions *options;
    bool is_file;
    bool is_regular;
    DatabaseHeader header;
    bool passes_for_database; /* by its name and size, as a new or an encrypted one does */
} Probe;

static bool is_slot(const Probe *probe)
{
    return !probe->is_file && !probe->options->temporary;
}

static bool is_temporary_slot(const Probe *probe)
{
    return !probe->is_file;
}

static bool is_database(const Probe *probe)
{
    return probe->header.valid && probe->header.application_id != RECORDING_APPLICATION_ID;
}

static bool lacks_changelog(const SourceOptions *options)
{
    enum {
        ATTEMPTS = 10
    };
    bool is_absent = false;
    bool has_failed = true;
    for (int attempt = 0; has_failed && attempt < ATTEMPTS; attempt++) {
        Error error = {0};
        Layout layout = {0};
        sqlite3 *database = database_open_to_glance(options->path, &error);
        if (database)
            layout_find(database, &(LayoutHints){options->path}, &layout, &error);
        is_absent = layout_is_absent(&error);
        has_failed = error.kind == ERROR_FAILED && error.message && !is_absent;
        sqlite3_close(database);
        layout_free(&layout);
        error_clear(&error);
    }
    return is_absent;
}

static bool is_watched(const Probe *probe)
{
    const SourceOptions *options = probe->options;
    if (!is_database(probe))
        return !probe->header.valid && probe->is_regular &&
               (probe->passes_for_database || options->temporary);
    return options->temporary ||
           (!options->changelog && !options->columns && lacks_changelog(options));
}

static bool is_recording(const Probe *probe)
{
    return probe->header.valid;
}

static bool is_capture(const Probe *probe)
{
    return probe->is_regular;
}

static bool is_pipe(const Probe *probe)
{
    return probe->is_file;
}

/* The first that claims a source has it. */
static const struct {
    bool (*claims)(const Probe *probe);
    SourceKind kind;
} kinds[] = {
    {is_slot,
     {"-d DB -S SLOT", "a PostgreSQL logical slot", "a slot", slot_source_open, .is_server = true,
      .has_tables = true, .can_reread = true}},
    {is_temporary_slot,
     {"-d DB --temporary", "a database that has no slot yet", "a temporary slot", slot_source_open,
      .is_server = true, .has_tables = true, .can_reread = true, .starts_now = true,
      .no_advance_reason = "A temporary slot has no other consumer, and goes away on exit."}},
    {is_watched,
     {"FILE", "a SQLite database, from now on", "a watched database", watch_source_open,
      .has_tables = true, .starts_now = true, .has_schema_events = true,
      .no_advance_reason = "A watched database has no backlog and no consumer. For a log that "
                           "lasts, run \"cdcscope track FILE\"."}},
    {is_database,
     {"FILE", "a SQLite database with a changelog", "a changelog", changelog_source_open,
      .has_tables = true, .can_reread = true}},
    {is_recording,
     {"FILE", "a recording", "a recording", recording_source_open, .can_reread = true,
      .has_schema_events = true,
      .no_advance_reason = "A recording has no consumer and no position."}},
    {is_capture,
     {"FILE", "a capture", "a capture", capture_source_open, .can_reread = true,
      .no_advance_reason = "A capture has no consumer and no position."}},
    {is_pipe,
     {"-", "a capture on standard input", "a capture", capture_source_open,
      .no_advance_reason = "A capture has no consumer and no position."}},
};

const SourceKind *source_kind_at(size_t index)
{
    return index < COUNT_OF(kinds) ? &kinds[index].kind : NULL;
}

static bool is_named_like_database(const char *path)
{
    static const char *const patterns[] = {"%.db", "%.db3", "%.sqlite", "%.sqlite3"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (sqlite3_strlike(patterns[i], path, 0) == 0)
            return true;
    return false;
}

static bool probe_file(const char *path, Probe *probe, Error *error)
{
    struct stat file;
    probe->is_file = true;
    if (strcmp(path, "-") == 0)
        return true;
    if (probe->options->awaits_command && stat(path, &file) != 0 && errno == ENOENT) {
        probe->is_regular = true;
        return true;
    }
    if (stat(path, &file) != 0) {
        error_set(error, ERROR_FAILED, "could not open file \"%s\": %s", path, strerror(errno));
        error_hint(error,
                   "A PostgreSQL slot is named with -d DATABASE -S SLOT. See \"cdcscope --help\".");
        return false;
    }
    probe->is_regular = S_ISREG(file.st_mode);
    if (!probe->is_regular || probe->options->input_format)
        return true;
    sqlite3 *database = database_open(path, SQLITE_OPEN_READONLY, error);
    if (!database)
        return false;
    probe->header = database_header(database);
    sqlite3_close(database);
    probe->passes_for_database = is_named_like_database(path) && file.st_size % SMALLEST_PAGE == 0;
    return true;
}

const SourceKind *source_kind_of(const SourceOptions *options, Error *error)
{
    Probe probe = {options};
    if (options->path && !probe_file(options->path, &probe, error))
        return NULL;
    size_t index = 0;
    while (!kinds[index].claims(&probe))
        index++;
    return &kinds[index].kind;
}

bool source_kind_is_server(const SourceOptions *options)
{
    Error ignored = {0};
    const SourceKind *kind = source_kind_of(options, &ignored);
    error_clear(&ignored);
    return kind && kind->is_server;
}

Source *source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    const SourceKind *kind = source_kind_of(options, error);
    if (!kind)
        return NULL;
    if (options->snapshot && !kind->has_tables) {
        error_set(error, ERROR_USAGE, "cannot take a snapshot of %s", kind->noun);
        return NULL;
    }
    if (options->temporary && !kind->starts_now) {
        error_set(error, ERROR_USAGE, "option \"--temporary\" does not apply to %s", kind->noun);
        return NULL;
    }
    Source *source = kind->open(options, cancel, error);
    if (!source)
        return NULL;
    source->kind = kind;
    source->info.is_archive = !kind->has_tables;
    if (kind->no_advance_reason)
        source->info.no_advance_reason = xstrdup(kind->no_advance_reason);
    return source;
}
