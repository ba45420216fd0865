#include "source/source.h"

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

void logging_free(Logging *logging)
{
    free(logging->tables.items);
    arena_free(&logging->arena);
}

void source_status_copy(SourceStatus *to, const SourceStatus *from)
{
    source_status_clear(to);
    *to = *from;
    to->activity = xstrdup(from->activity);
    to->warning = xstrdup(from->warning);
    to->open = (OpenTransactions){0};
    open_transactions_copy(&to->open, &from->open);
}

void source_status_clear(SourceStatus *status)
{
    free(status->activity);
    free(status->warning);
    open_transactions_free(&status->open);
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
