#include "source/source.h"

#include "source/changelog/changelog.h"
#include "source/file/capture.h"
#include "source/file/recording.h"
#include "source/slot/slot.h"
#include "sqlite/database.h"
#include "store/recording.h"

#include <errno.h>
#include <sys/stat.h>

static Source *open_file(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    struct stat file = {0};
    if (strcmp(options->path, "-") != 0 && stat(options->path, &file) != 0) {
        error_set(error, ERROR_FAILED, "could not open file \"%s\": %s", options->path,
                  strerror(errno));
        error_hint(error,
                   "A PostgreSQL slot is named with -d DATABASE -S SLOT. See \"cdcscope --help\".");
        return NULL;
    }
    DatabaseHeader header = {0};
    if (S_ISREG(file.st_mode)) {
        sqlite3 *database = database_open(options->path, SQLITE_OPEN_READONLY, error);
        if (!database)
            return NULL;
        header = database_header(database);
        sqlite3_close(database);
    }
    if (header.valid && header.application_id != RECORDING_APPLICATION_ID)
        return changelog_source_open(options, cancel, error);
    if (options->snapshot) {
        error_set(error, ERROR_USAGE, "cannot take a snapshot of a recording or a capture");
        return NULL;
    }
    return header.valid ? recording_source_open(options, cancel, error)
                        : capture_source_open(options, cancel, error);
}

Source *source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    return options->path ? open_file(options, cancel, error)
                         : slot_source_open(options, cancel, error);
}

void source_close(Source *source)
{
    if (!source)
        return;
    source->ops->close(source);
    stream_info_free(&source->info);
    relation_set_free(source->relations);
    source_status_clear(&source->status);
    free(source);
}

void source_status_copy(SourceStatus *to, const SourceStatus *from)
{
    source_status_clear(to);
    *to = *from;
    to->activity = xstrdup(from->activity);
    to->warning = xstrdup(from->warning);
}

void source_status_clear(SourceStatus *status)
{
    free(status->activity);
    free(status->warning);
    *status = (SourceStatus){0};
}

void *source_allocate(size_t size, const SourceOps *ops, const SourceOptions *options,
                      Wakeup *cancel)
{
    Source *source = xcalloc(1, size);
    source->ops = ops;
    source->options = *options;
    source->cancel = cancel;
    source->relations = relation_set_create();
    return source;
}

void source_set_holding(Source *source, bool is_holding)
{
    if (is_holding)
        suspension_hold(source->options.suspension, source->cancel);
    else
        suspension_release(source->options.suspension, source->cancel);
}

void source_notice(Source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    source->feed->notice(source->feed, xvformat(format, arguments));
    va_end(arguments);
}
