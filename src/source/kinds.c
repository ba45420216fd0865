#include "source/kinds.h"

#include "source/changelog/changelog.h"
#include "source/file/capture.h"
#include "source/file/recording.h"
#include "source/slot/slot.h"
#include "sqlite/database.h"

#include <errno.h>
#include <sys/stat.h>

/* What the options name. */
typedef struct Probe {
    const SourceOptions *options;
    bool is_file;
    bool is_regular;
    DatabaseHeader header;
} Probe;

static bool is_slot(const Probe *probe)
{
    return !probe->is_file && !probe->options->temporary;
}

static bool is_temporary_slot(const Probe *probe)
{
    return !probe->is_file;
}

static bool is_changelog(const Probe *probe)
{
    return probe->header.valid && probe->header.application_id != RECORDING_APPLICATION_ID;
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
      .is_server = true, .has_tables = true, .can_reread = true,
      .no_advance_reason = "A temporary slot has no other consumer, and goes away on exit."}},
    {is_changelog,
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

static bool probe_file(const char *path, Probe *probe, Error *error)
{
    struct stat file;
    probe->is_file = true;
    if (strcmp(path, "-") == 0)
        return true;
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
    Source *source = kind->open(options, cancel, error);
    if (!source)
        return NULL;
    source->kind = kind;
    source->info.is_archive = !kind->has_tables;
    if (kind->no_advance_reason)
        source->info.no_advance_reason = xstrdup(kind->no_advance_reason);
    return source;
}
