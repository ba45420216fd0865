#include "diagnose/verify/converter.h"

#include "diagnose/verify/address.h"

#include <pthread.h>

struct Converter {
    pthread_mutex_t lock;
    const Address *target;
    const char *publisher_zone;
    Wakeup *cancel;
    Endpoint *endpoint;
};

Converter *converter_create(const Address *target, const char *publisher_zone, Wakeup *cancel)
{
    Converter *converter = xcalloc(1, sizeof *converter);
    *converter = (Converter){.target = target, .publisher_zone = publisher_zone, .cancel = cancel};
    pthread_mutex_init(&converter->lock, NULL);
    return converter;
}

void converter_free(Converter *converter)
{
    if (!converter)
        return;
    endpoint_close(converter->endpoint);
    pthread_mutex_destroy(&converter->lock);
    free(converter);
}

static bool convert_columns(Converter *converter, const TablePair *pair, Arena *arena,
                            SourceRow *rows, size_t count, Error *error)
{
    if (!converter->endpoint)
        converter->endpoint = endpoint_open(converter->target, converter->cancel, error);
    Endpoint *endpoint = converter->endpoint;
    if (!endpoint)
        return false;
    endpoint->publisher_zone = converter->publisher_zone;
    Value **values = arena_alloc(arena, count * sizeof(Value *));
    for (size_t column = 0; column < pair->column_count; column++) {
        size_t found = 0;
        for (size_t i = 0; pair->converts[column] && i < count; i++)
            if (rows[i].as_read && rows[i].as_read[column].state == VALUE_SENT)
                values[found++] = &rows[i].as_read[column];
        if (found && !endpoint->ops->convert(endpoint, pair, column, arena, values, found, error))
            return false;
    }
    return true;
}

bool converter_read(Converter *converter, const TablePair *pair, Arena *arena, SourceRow *rows,
                    size_t count, Error *error)
{
    size_t size = pair->column_count * sizeof(Value);
    for (size_t i = 0; i < count; i++) {
        rows[i].as_read = rows[i].values;
        if (pair->has_conversions && rows[i].values)
            rows[i].as_read = memcpy(arena_alloc(arena, size), rows[i].values, size);
    }
    if (!pair->has_conversions)
        return true;
    pthread_mutex_lock(&converter->lock);
    bool converted = convert_columns(converter, pair, arena, rows, count, error);
    pthread_mutex_unlock(&converter->lock);
    return converted;
}
