#include "diagnose/verify/endpoint.h"

enum {
    BATCH_ROWS = 2000,
    BATCH_BYTES = 1 << 20
};

Value *batch_add_row(Batch *batch, size_t column_count)
{
    size_t size = column_count * sizeof(Value);
    Value *row = arena_alloc(&batch->arena, size);
    ARRAY_PUSH(batch->rows, row);
    batch->bytes += size;
    return row;
}

bool batch_is_full(const Batch *batch)
{
    return batch->rows.count >= BATCH_ROWS || batch->bytes >= BATCH_BYTES;
}

bool batch_deliver(Batch *batch, RowSink *sink, Error *error)
{
    bool taken = !batch->rows.count ||
                 sink->take(sink, &batch->arena, batch->rows.items, batch->rows.count, error);
    batch->rows.count = batch->bytes = 0;
    arena_reset(&batch->arena);
    return taken;
}

void batch_free(Batch *batch)
{
    arena_free(&batch->arena);
    free(batch->rows.items);
}
